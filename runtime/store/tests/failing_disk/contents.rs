//! What a store holds, as plain maps.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use tickcell_model::{Change, Name};
use tickcell_store::Store;

use crate::workload::{LEAVING, STAYING, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Contents {
    listed: BTreeSet<String>,
    /// By their tenants and their names.
    secrets: BTreeMap<(String, Name), Sealed>,
}

#[derive(Clone, PartialEq)]
struct Sealed(Vec<u8>);

impl fmt::Debug for Sealed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} bytes from {:x?}", self.0.len(), &self.0[..4])
    }
}

impl Contents {
    pub(crate) fn of(store: &Store) -> Self {
        let mut contents = Self::default();
        for tenant in store.tenants().unwrap() {
            contents.listed.insert(tenant.name.to_string());
        }
        for tenant in [STAYING, LEAVING] {
            store.load(&tenant.parse().unwrap(), |change| contents.add(tenant, &change)).unwrap();
        }
        contents
    }

    pub(crate) fn after(&self, step: &Step) -> Self {
        let mut after = self.clone();
        match step {
            Step::Commit(changes) => changes.iter().for_each(|(tenant, it)| after.add(tenant, it)),
            Step::Fold => {}
            Step::Purge => after.secrets.retain(|(tenant, _), _| tenant != LEAVING),
            Step::Forget => drop(after.listed.remove(LEAVING)),
        }
        after
    }

    /// Whether a step that was cut short may leave `found`. It is whole or absent, but for a purge,
    /// which goes bit by bit while its tenant stays listed.
    pub(crate) fn may_become(&self, found: &Self, step: &Step) -> bool {
        match step {
            Step::Purge => found.after(step) == self.after(step),
            _ => found == self || *found == self.after(step),
        }
    }

    fn add(&mut self, tenant: &str, change: &Change) {
        match change {
            Change::Tenant(_) => drop(self.listed.insert(tenant.into())),
            Change::Secret(name, Some(secret)) => {
                self.secrets.insert((tenant.into(), name.clone()), Sealed(secret.sealed.clone()));
            }
            Change::Secret(name, None) => drop(self.secrets.remove(&(tenant.into(), name.clone()))),
            other => panic!("{other:?} was never stored"),
        }
    }
}
