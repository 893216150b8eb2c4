//! Runs in this process's own sandbox.

use std::sync::Arc;

use async_trait::async_trait;
use tickcell_model::{CodeHash, Outcome, RunReport, RunRequest, Stop};
use tickcell_sandbox::{Guest, Keep, LiveRun, ModuleError, Sandbox};
use tickcell_store::Store;
use tokio::sync::Semaphore;

use super::{Executor, loaded::Loaded};
use crate::{resident::Resident, scheduler::blocking};

/// Each tenant has one at a time, so it takes this many tenants to make another wait.
const MAX_COMPILERS: usize = 4;

pub(crate) struct Local {
    sandbox: Arc<Sandbox>,
    store: Arc<Store>,
    guests: Arc<Loaded>,
    compilers: Arc<Semaphore>,
}

impl Local {
    pub(crate) fn new(sandbox: Sandbox, store: Arc<Store>) -> Self {
        let (sandbox, compilers) = (Arc::new(sandbox), Arc::new(Semaphore::new(MAX_COMPILERS)));
        Self { guests: Arc::new(Loaded::new(sandbox.clone())), sandbox, store, compilers }
    }

    pub(crate) fn sandbox(&self) -> Arc<Sandbox> {
        self.sandbox.clone()
    }

    /// Checks that a binary can run, and compiles it now so that no firing has to.
    pub(crate) async fn prepare(
        &self,
        tenant: &Resident,
        hash: CodeHash,
        keep: Keep,
        read: impl FnOnce() -> Result<Vec<u8>, String> + Send + 'static,
    ) -> Result<Guest, ModuleError> {
        let own_turn = tenant.compile_turn.clone().acquire_owned().await;
        // A thousand runs may have waited for the one that was compiling it.
        if let Some(guest) = self.guests.get(hash) {
            return Ok(guest);
        }
        let (compiler, sandbox) =
            (self.compilers.clone().acquire_owned().await, self.sandbox.clone());
        let guests = self.guests.clone();
        // This goes on to its end, with its turns, though the caller may give up.
        blocking(move || {
            let guest = sandbox.load(&read().map_err(ModuleError::Unavailable)?, keep)?;
            if keep == Keep::Yes {
                guests.insert(hash, guest.clone());
            }
            drop((own_turn, compiler));
            Ok(guest)
        })
        .await
    }

    /// This blocks.
    pub(crate) fn forget(&self, hash: CodeHash) {
        self.guests.remove(hash);
        self.sandbox.forget(hash);
    }

    async fn load(&self, tenant: &Resident, hash: CodeHash) -> Result<Guest, ModuleError> {
        if let Some(guest) = self.guests.read(hash).await {
            return Ok(guest);
        }
        let (store, name) = (self.store.clone(), tenant.name.clone());
        let from_store = move || {
            let code = store.code(&name, hash).map_err(|error| error.to_string())?;
            code.ok_or_else(|| "its code is missing from the store; upload it again".into())
        };
        self.prepare(tenant, hash, Keep::Yes, from_store).await
    }
}

#[async_trait]
impl Executor for Local {
    async fn execute(
        &self,
        tenant: &Arc<Resident>,
        request: &Arc<RunRequest>,
        live: &Arc<LiveRun>,
    ) -> RunReport {
        let module = &request.firing.module;
        let guest = match self.guests.at_hand(module.hash) {
            Some(guest) => Ok(guest),
            None => tokio::select! {
                biased;
                guest = Box::pin(self.load(tenant, module.hash)) => guest,
                why = live.must_stop() => return live.stopped(why),
            },
        };
        match guest {
            Ok(guest) => self.sandbox.run(&guest, request, live).await,
            Err(why) => {
                let error = format!("the module {} cannot be loaded: {why}", module.to_ref());
                RunReport::new(Outcome::Failed, Some(error), live.now())
            }
        }
    }

    fn stop(&self, live: &LiveRun, why: Stop) {
        self.sandbox.stop(live, why);
    }
}
