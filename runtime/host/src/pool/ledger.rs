//! The runs that a tenant's executors have, by the ids that those know them as.
//!
//! An executor queues, kills and answers by the job's id, not by the run's. So each live run on an
//! executor has an id of its own there, which is the job's usual one unless that is taken.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use tickcell_model::{CodeHash, Key, Name, Placement, RunId, TenantDef, xxl_job::Callback};
use tokio::sync::oneshot;

/// It is the tenant's, so that a run outlasts a pool that is deleted and created again.
#[derive(Clone, Default)]
pub(crate) struct Ledger(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    /// Each with its pool, and with no sender once it has had its callback.
    waiting: HashMap<RunId, (Name, Option<oneshot::Sender<Callback>>)>,
    /// With their executors' addresses.
    job_ids: HashSet<(String, i32)>,
}

/// Holds a run's job id on its executor, and gets its callback.
pub(crate) struct Expected {
    pub(super) placement: Arc<Placement>,
    pub(super) callback: oneshot::Receiver<Callback>,
    run: RunId,
    ledger: Ledger,
}

impl Ledger {
    /// With the first job id from the placement's on that is free.
    pub(crate) fn expect(&self, run: RunId, mut placement: Placement) -> Expected {
        let ((sender, callback), mut entries) = (oneshot::channel(), self.0.lock());
        while !entries.job_ids.insert((placement.address.clone(), placement.job_id)) {
            placement.job_id = placement.job_id % i32::MAX + 1;
        }
        entries.waiting.insert(run, (placement.pool.clone(), Some(sender)));
        Expected { placement: Arc::new(placement), run, callback, ledger: self.clone() }
    }

    pub(crate) fn has(&self, run: RunId) -> bool {
        self.0.lock().waiting.contains_key(&run)
    }

    /// `None` unless the run's outcome is for a callback to decide. Otherwise, whether this one
    /// was taken, as it is if it may speak for the run's pool.
    pub(super) fn answer(
        &self,
        run: RunId,
        callback: Callback,
        may_speak_for: impl Fn(&Name) -> bool,
    ) -> Option<bool> {
        let mut entries = self.0.lock();
        let (pool, sender) = entries.waiting.get_mut(&run)?;
        sender.take_if(|_| may_speak_for(pool)).map(|sender| sender.send(callback));
        Some(may_speak_for(pool))
    }
}

impl Expected {
    pub(super) fn ignore_callbacks(&self) {
        self.ledger.0.lock().waiting.remove(&self.run);
    }
}

impl Drop for Expected {
    fn drop(&mut self) {
        self.ignore_callbacks();
        self.ledger
            .0
            .lock()
            .job_ids
            .remove(&(self.placement.address.clone(), self.placement.job_id));
    }
}

/// Above any that an executor's earlier admin may have used.
pub(super) fn usual_id(job: &Key) -> i32 {
    let [a, b, c, d, ..] = CodeHash::of(job.as_str().as_bytes()).0;
    i32::from_be_bytes([a & 0x3f | 0x40, b, c, d])
}

/// Far from any that an earlier admin or an earlier store has used, whose callbacks may still come.
pub(super) fn log_id(run: RunId, tenant: &TenantDef) -> i64 {
    tenant.created_at.micros() + run.0.cast_signed()
}

pub(super) fn run_of(log_id: i64, tenant: &TenantDef) -> Option<RunId> {
    log_id.checked_sub(tenant.created_at.micros())?.try_into().ok().map(RunId)
}
