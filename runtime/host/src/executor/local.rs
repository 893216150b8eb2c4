//! Runs in this process's own sandbox.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use quick_cache::sync::Cache;
use tickcell_model::{CodeHash, Name, Outcome, RunReport, RunRequest, Stop};
use tickcell_sandbox::{Guest, LiveRun, ModuleError, Sandbox};
use tickcell_store::Store;

use super::Executor;
use crate::scheduler::blocking;

/// Each holds a file descriptor, and a process usually gets 1,024 of those.
const MAX_LOADED_GUESTS: usize = 512;

pub(crate) struct Local {
    sandbox: Arc<Sandbox>,
    store: Arc<Store>,
    guests: Cache<CodeHash, Guest>,
}

impl Local {
    pub(crate) fn new(sandbox: Sandbox, store: Arc<Store>) -> Self {
        Self { sandbox: Arc::new(sandbox), store, guests: Cache::new(MAX_LOADED_GUESTS) }
    }

    pub(crate) fn sandbox(&self) -> Arc<Sandbox> {
        self.sandbox.clone()
    }

    /// Checks that a binary can run, and compiles it now so that no firing has to.
    pub(crate) async fn prepare(&self, hash: CodeHash, code: Bytes) -> Result<(), ModuleError> {
        let sandbox = self.sandbox.clone();
        self.guests
            .get_or_insert_async(&hash, blocking(move || sandbox.load(&code)))
            .await
            .map(drop)
    }

    async fn guest(&self, tenant: &Name, hash: CodeHash) -> Result<Guest, String> {
        let load = async {
            let (sandbox, store, tenant) =
                (self.sandbox.clone(), self.store.clone(), tenant.clone());
            let from_store = move |sandbox: &Sandbox| {
                let code = store.code(&tenant, hash).map_err(|error| error.to_string())?;
                let code = code.ok_or("its code is missing from the store; upload it again")?;
                sandbox.load(&code).map_err(|error| error.to_string())
            };
            blocking(move || sandbox.load_cached(hash).map_or_else(|| from_store(&sandbox), Ok))
                .await
        };
        self.guests.get_or_insert_async(&hash, load).await
    }
}

#[async_trait]
impl Executor for Local {
    async fn execute(&self, tenant: &Name, request: &RunRequest, live: &Arc<LiveRun>) -> RunReport {
        let module = &request.firing.module;
        let guest = tokio::select! {
            biased;
            guest = self.guest(tenant, module.hash) => guest,
            why = live.must_stop() => return live.stopped(why),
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
