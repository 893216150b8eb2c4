//! What of a tenant is shared between threads.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use parking_lot::{Mutex, RwLock};
use tickcell_engine::Account;
use tickcell_model::{
    Name, Pace, PoolDef, Refusal, RunId, Stop, TenantDef, TenantState, Timestamp, api::Status,
};
use tickcell_sandbox::{LiveRun, Sandbox, Share};
use tokio::sync::{Notify, Semaphore};

use crate::{door::Door, mailbox::unavailable, pool::Ledger};

/// Past this, callers wait for a place. Reports need none, because `max_running` bounds them.
const MAX_QUEUED_COMMANDS: usize = 1024;
const MAX_READINGS: usize = 2;

/// A tenant that is created again, or comes back from another node, has a new one. So nothing that
/// holds the old one can reach it.
pub(crate) struct Resident {
    pub(crate) name: Name,
    /// As it is on disk.
    pub(crate) account: RwLock<Account>,
    /// As its last commit left it.
    pub(crate) status: Mutex<Status>,
    pub(crate) share: Arc<Share>,
    /// Every run from its start until its outcome and its log are stored.
    pub(crate) live: Mutex<HashMap<RunId, Arc<LiveRun>>>,
    /// Told whenever some have left `live`.
    pub(crate) runs_stored: Notify,
    pub(crate) ledger: Ledger,
    pub(crate) command_places: Arc<Semaphore>,
    pub(crate) upload_turn: Arc<Semaphore>,
    /// Of its history, from a database.
    pub(crate) readings: Arc<Semaphore>,
    pub(crate) guest_calls: Mutex<Pace>,
    /// What the last trimming left, and what has come since.
    pub(crate) history_bytes: AtomicU64,
    /// It has come from another node, so that figure is not known yet.
    pub(crate) is_unmeasured: AtomicBool,
    pub(crate) door: Door,
}

impl Resident {
    pub(crate) fn new(tenant: TenantDef, sandbox: &Sandbox) -> Arc<Self> {
        Arc::new(Self {
            name: tenant.name.clone(),
            share: Arc::new(sandbox.new_share()),
            account: RwLock::new(Account { tenant: Arc::new(tenant), ..Account::default() }),
            status: Mutex::default(),
            live: Mutex::default(),
            runs_stored: Notify::new(),
            ledger: Ledger::default(),
            command_places: Arc::new(Semaphore::new(MAX_QUEUED_COMMANDS)),
            upload_turn: Arc::new(Semaphore::new(1)),
            readings: Arc::new(Semaphore::new(MAX_READINGS)),
            guest_calls: Mutex::default(),
            history_bytes: AtomicU64::new(0),
            is_unmeasured: AtomicBool::new(false),
            door: Door::default(),
        })
    }

    /// Stands for a tenant that is with another node.
    pub(crate) fn absent(name: Name, sandbox: &Sandbox) -> Arc<Self> {
        let resident = Self::new(TenantDef::new(name, Timestamp::MIN), sandbox);
        resident.door.leave();
        resident
    }

    pub(crate) fn check_here(&self) -> Result<(), Refusal> {
        match self.door.has_left() {
            true => Err(unavailable(format!("the tenant {} is with another node", self.name))),
            false => Ok(()),
        }
    }

    pub(crate) fn shared_pools(&self) -> BTreeMap<Name, Arc<PoolDef>> {
        let mut pools = BTreeMap::clone(&self.account.read().pools);
        pools.retain(|_, pool| pool.info.shared);
        pools
    }

    pub(crate) fn stop_runs(&self, sandbox: &Sandbox, why: Stop, which: impl Fn(RunId) -> bool) {
        for (_, live) in self.live.lock().iter().filter(|(run, _)| which(**run)) {
            sandbox.stop(live, why);
        }
    }

    pub(crate) fn tenant(&self) -> Arc<TenantDef> {
        self.account.read().tenant.clone()
    }

    pub(crate) fn status(&self) -> Status {
        self.status.lock().clone()
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.account.read().tenant.state == TenantState::Deleting
    }

    pub(crate) fn live_run(&self, run: RunId) -> Option<Arc<LiveRun>> {
        self.live.lock().get(&run).cloned()
    }

    /// Resolves when the run's outcome is on disk.
    pub(crate) async fn wait_until_stored(&self, run: RunId) -> Result<(), Refusal> {
        loop {
            let stored = self.runs_stored.notified();
            if self.live_run(run).is_none() {
                return Ok(());
            }
            tokio::select! {
                () = stored => {}
                () = self.door.left() => return self.check_here(),
            }
        }
    }

    pub(crate) fn has_too_much_history(&self) -> bool {
        self.history_bytes.load(Ordering::Relaxed)
            > self.account.read().tenant.settings.quotas.history.0
    }
}
