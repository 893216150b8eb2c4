//! What all of a worker's sessions have in common.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tickcell_model::{Name, TenantDef};
use tickcell_sandbox::{Runner, Sandbox, Share};
use tokio::sync::Semaphore;

use crate::Worker;

pub(crate) struct Shop {
    pub(crate) worker: Worker,
    pub(crate) runner: Runner,
    /// A run that names this worker is sent even when it is full, and so is another node's.
    pub(crate) slots: Semaphore,
    shares: Mutex<HashMap<Name, Arc<Share>>>,
}

impl Shop {
    pub(crate) fn new(worker: Worker, sandbox: Sandbox) -> Self {
        let slots = Semaphore::new(worker.join.slots.get() as usize);
        Self { worker, runner: Runner::new(sandbox), slots, shares: Mutex::default() }
    }

    pub(crate) fn share_of(&self, tenant: &Name) -> Arc<Share> {
        let mut shares = self.shares.lock();
        if !shares.contains_key(tenant) {
            shares.retain(|_, share| Arc::strong_count(share) > 1);
            shares.values().for_each(|share| share.set_alone(false));
            let share = self.runner.sandbox().new_share();
            share.set_alone(shares.is_empty());
            shares.insert(tenant.clone(), Arc::new(share));
        }
        shares[tenant].clone()
    }

    /// With this machine's folders and networks.
    pub(crate) fn at_home(&self, mut tenant: Arc<TenantDef>) -> Arc<TenantDef> {
        let settings = &mut Arc::make_mut(&mut tenant).settings;
        settings.allow_networks.extend(&self.worker.allow_networks);
        for (name, mount) in
            settings.mounts.iter_mut().filter(|(_, it)| it.path.as_os_str().is_empty())
        {
            if let Some(own) = self.worker.mounts.get(name) {
                (mount.path, mount.writable) = (own.path.clone(), own.writable && mount.writable);
            }
        }
        tenant
    }
}
