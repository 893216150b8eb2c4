//! From a request to its report: finding its guest, which may have to be compiled, and running it.

use std::sync::Arc;

use tickcell_model::{CodeHash, Outcome, RunReport, RunRequest};
use tokio::sync::Semaphore;

use crate::{Guest, Keep, LiveRun, ModuleError, RunHost, Sandbox, Share, blocking, loaded::Loaded};

/// Each tenant has one at a time, so it takes this many tenants to make another wait.
const MAX_COMPILERS: usize = 4;

pub struct Runner {
    sandbox: Arc<Sandbox>,
    guests: Arc<Loaded>,
    compilers: Arc<Semaphore>,
}

impl Runner {
    pub fn new(sandbox: Sandbox) -> Self {
        let (sandbox, compilers) = (Arc::new(sandbox), Arc::new(Semaphore::new(MAX_COMPILERS)));
        Self { guests: Arc::new(Loaded::new(sandbox.clone())), sandbox, compilers }
    }

    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.sandbox
    }

    /// Checks that a binary can run, and compiles it now so that no firing has to.
    pub async fn prepare(
        &self,
        tenant: &Share,
        hash: CodeHash,
        keep: Keep,
        read: impl Future<Output = Result<Vec<u8>, String>>,
    ) -> Result<Guest, ModuleError> {
        let own_turn = tenant.compile_turn.clone().acquire_owned().await;
        // A thousand runs may have waited for the one that was compiling it.
        if let Some(guest) = self.guests.get(hash) {
            return Ok(guest);
        }
        let compiler = self.compilers.clone().acquire_owned().await;
        let code = read.await.map_err(ModuleError::Unavailable)?;
        let (sandbox, guests) = (self.sandbox.clone(), self.guests.clone());
        // This goes on to its end, with its turns, though the caller may give up.
        blocking(move || {
            let guest = sandbox.load(&code, keep)?;
            if keep == Keep::Yes {
                guests.insert(hash, guest.clone());
            }
            drop((own_turn, compiler));
            Ok(guest)
        })
        .await
    }

    /// This blocks.
    pub fn forget(&self, hash: CodeHash) {
        self.guests.remove(hash);
        self.sandbox.forget(hash);
    }

    /// The run's log and progress go to `live` as they come.
    pub async fn execute(&self, request: &Arc<RunRequest>, live: &Arc<LiveRun>) -> RunReport {
        let fail = |error| RunReport::new(Outcome::Failed, Some(error), live.now());
        let Some(module) = &request.firing.module else {
            return fail(
                "a handler needs a pool of xxl-job's executors, and this one has Wasm workers"
                    .into(),
            );
        };
        let guest = match self.guests.at_hand(module.hash) {
            Some(guest) => Ok(guest),
            None => tokio::select! {
                biased;
                guest = Box::pin(self.load(&*live.host, module.hash)) => guest,
                why = live.must_stop() => return live.stopped(why),
            },
        };
        match guest {
            Ok(guest) => self.sandbox.run(&guest, request, live).await,
            Err(why) => fail(format!("the module {} cannot be loaded: {why}", module.to_ref())),
        }
    }

    async fn load(&self, host: &dyn RunHost, hash: CodeHash) -> Result<Guest, ModuleError> {
        match self.guests.read(hash).await {
            Some(guest) => Ok(guest),
            None => self.prepare(host.share(), hash, Keep::Yes, host.code(hash)).await,
        }
    }
}
