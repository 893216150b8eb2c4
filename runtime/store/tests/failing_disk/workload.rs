//! A short life of a store with two tenants, which takes every kind of commit to both its files.

use std::{ops::Range, sync::Arc};

use tickcell_model::{Change, Name, Secret, SecretInfo, TenantDef, Timestamp};
use tickcell_store::{Batch, Store, StoreError};

pub(crate) const STAYING: &str = "staying";
pub(crate) const LEAVING: &str = "leaving";

pub(crate) enum Step {
    Commit(Vec<(&'static str, Change)>),
    Fold,
    Purge,
    Forget,
}

impl Step {
    /// Taking one twice is the same as taking it once.
    pub(crate) fn take(&self, store: &Store) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        match self {
            Self::Fold => return store.fold(),
            Self::Purge => return store.purge(&name(LEAVING)),
            Self::Forget => batch.forget_tenant(&name(LEAVING)),
            Self::Commit(changes) => {
                changes.iter().for_each(|(tenant, change)| batch.add(&name(tenant), change))
            }
        }
        store.commit(batch)
    }
}

pub(crate) fn workload() -> Vec<Step> {
    let mut random = fastrand::Rng::with_seed(1);
    let tenants = [STAYING, LEAVING];
    // Secrets are rows of any size that do not compress. Every fourth is a deletion.
    let mut commit = |tenants: &[&'static str], numbers: Range<u32>, size: usize| {
        let rows = tenants.iter().flat_map(|tenant| numbers.clone().map(move |it| (*tenant, it)));
        let changes = rows.map(|(tenant, number)| {
            let (name, mut sealed) = (name(&format!("S{number}")), vec![0; size]);
            random.fill(&mut sealed);
            let info = SecretInfo { name: name.clone(), updated_at: Timestamp::MIN };
            let secret = (random.u8(..4) > 0).then(|| Arc::new(Secret { info, sealed }));
            (tenant, Change::Secret(name, secret))
        });
        Step::Commit(changes.collect())
    };
    let listing = |tenant| Change::Tenant(TenantDef::new(name(tenant), Timestamp::MIN).into());
    vec![
        Step::Commit(tenants.map(|tenant| (tenant, listing(tenant))).into()),
        commit(&tenants, 0..6, 100),
        commit(&tenants, 3..9, 3000),
        Step::Fold,
        // It is several blocks, and takes several commits to fold.
        commit(&[STAYING], 2..14, 20_000),
        commit(&tenants, 0..8, 10),
        commit(&[STAYING], 10..24, 20_000),
        Step::Fold,
        commit(&tenants, 4..24, 50),
        Step::Purge,
        Step::Forget,
        Step::Fold,
        commit(&[STAYING], 0..4, 100),
    ]
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}
