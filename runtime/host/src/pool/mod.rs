//! Runs that take place on workers.
//!
//! [`Pools`] has each [`Pool`], with its room and its [`Member`]s. A run is routed to one of them,
//! and then handed over in that kind's way: to a Wasm worker's [`session`], or to an [`executor`].

mod admin;
mod executor;
mod ledger;
mod member;
mod remote;
mod roster;
mod route;
mod session;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

pub use admin::XxlJobAdmin;
pub(crate) use ledger::Ledger;
use member::Member;
use parking_lot::RwLock;
pub(crate) use remote::{Assignment, Remote};
pub(crate) use roster::{Place, Pool};
pub use session::WorkerSession;
use tickcell_model::{CodeHash, Name, PoolDef};
use tokio::runtime;

use crate::{resident::Resident, scheduler::Shared};

/// Those of all tenants, as they are on disk.
#[derive(Default)]
pub(crate) struct Pools(RwLock<Index>);

#[derive(Default)]
struct Index {
    by_owner: HashMap<Name, BTreeMap<Name, Arc<Pool>>>,
    /// All apps of an xxl-job installation have the same token, so one tenant's pools may too.
    by_token: HashMap<CodeHash, Vec<Arc<Pool>>>,
}

/// What one tenant's engine is offered in a round.
pub(crate) struct Offer<'a> {
    pub(crate) pools: &'a Pools,
    pub(crate) tenant: &'a Name,
    pub(crate) places: &'a mut VecDeque<Place>,
}

impl tickcell_engine::Pools for Offer<'_> {
    fn has_room(&self, pool: &Name) -> bool {
        self.pools.has_room(self.tenant, pool)
    }

    fn workers(&self, pool: &Name) -> Vec<Arc<str>> {
        let ready = self.pools.find(self.tenant, pool).map(|pool| pool.ready()).unwrap_or_default();
        ready.iter().map(|member| member.name.clone()).collect()
    }

    fn take(&mut self, pool: &Name) {
        self.places.extend(self.pools.take(self.tenant, pool));
    }
}

impl Pools {
    /// The tenant's own, or else the one that the operator shares.
    pub(crate) fn find(&self, tenant: &Name, name: &Name) -> Option<Arc<Pool>> {
        let index = self.0.read();
        let of = |owner: &Name| index.by_owner.get(owner)?.get(name);
        of(tenant).or_else(|| of(&Name::DEFAULT_TENANT).filter(|pool| pool.info.shared)).cloned()
    }

    /// All that [`find`](Self::find) gives, in the order of their names.
    pub(crate) fn usable_by(&self, tenant: &Name) -> Vec<Arc<Pool>> {
        let (index, operator) = (self.0.read(), Name::DEFAULT_TENANT);
        let of = |owner| index.by_owner.get(owner).into_iter().flatten();
        let shared = of(&operator).filter(|(_, pool)| pool.info.shared);
        BTreeMap::from_iter(shared.chain(of(tenant))).into_values().cloned().collect()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Pool>> {
        self.0.read().by_token.values().flatten().cloned().collect()
    }

    pub(crate) fn with_token(&self, token: &str) -> Vec<Arc<Pool>> {
        self.0.read().by_token.get(&CodeHash::of(token.as_bytes())).cloned().unwrap_or_default()
    }

    pub(crate) fn has_room(&self, tenant: &Name, name: &Name) -> bool {
        self.find(tenant, name).is_some_and(|pool| pool.has_room_for(tenant))
    }

    pub(crate) fn take(&self, tenant: &Name, name: &Name) -> Option<Place> {
        self.find(tenant, name).map(|pool| pool.take(tenant))
    }

    /// Makes these all of a tenant's.
    pub(crate) fn follow(
        &self,
        shared: &Arc<Shared>,
        owner: &Arc<Resident>,
        stored: &BTreeMap<Name, Arc<PoolDef>>,
        tasks: &runtime::Handle,
    ) {
        let mut index = self.0.write();
        let mut pools = index.by_owner.remove(&owner.name).unwrap_or_default();
        for (_, gone) in pools
            .extract_if(.., |name, pool| stored.get(name).is_none_or(|it| it.info != pool.info))
        {
            gone.close();
            let others = index.by_token.entry(gone.token_hash).or_default();
            others.retain(|other| !Arc::ptr_eq(other, &gone));
            if others.is_empty() {
                index.by_token.remove(&gone.token_hash);
            }
        }
        for (name, def) in stored {
            pools.entry(name.clone()).or_insert_with(|| {
                let (pool, _tasks) = (Pool::new(shared, owner, def), tasks.enter());
                def.executors.iter().for_each(|address| drop(pool.register(address)));
                index.by_token.entry(def.token_hash).or_default().push(pool.clone());
                pool
            });
        }
        if !pools.is_empty() {
            index.by_owner.insert(owner.name.clone(), pools);
        }
    }
}
