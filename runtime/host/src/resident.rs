//! What of a tenant is shared between threads.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::{Mutex, RwLock};
use tickcell_engine::Account;
use tickcell_model::{Name, Pace, RunId, TenantDef, TenantState, api::Status};
use tickcell_sandbox::{LiveRun, Sandbox, Share};
use tokio::sync::{Notify, Semaphore};

use crate::pool::Ledger;

/// Past this, callers wait for a place. Reports need none, because `max_running` bounds them.
const MAX_QUEUED_COMMANDS: usize = 1024;

/// A tenant that is deleted and created again has a new one, so nothing that holds the old one
/// can reach it.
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
    pub(crate) guest_calls: Mutex<Pace>,
    /// What the last trimming left, and what has come since.
    pub(crate) history_bytes: AtomicU64,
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
            guest_calls: Mutex::default(),
            history_bytes: AtomicU64::new(0),
        })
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
    pub(crate) async fn wait_until_stored(&self, run: RunId) {
        loop {
            let stored = self.runs_stored.notified();
            if self.live_run(run).is_none() {
                return;
            }
            stored.await;
        }
    }

    pub(crate) fn has_too_much_history(&self) -> bool {
        self.history_bytes.load(Ordering::Relaxed)
            > self.account.read().tenant.settings.quotas.history.0
    }
}
