//! Runs in this process's own sandbox.

use std::sync::Arc;

use async_trait::async_trait;
use quick_cache::{
    OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};
use tickcell_model::{CodeHash, Outcome, RunReport, RunRequest, Size, Stop};
use tickcell_sandbox::{Guest, Keep, LiveRun, ModuleError, Sandbox};
use tickcell_store::Store;
use tokio::sync::Semaphore;

use super::Executor;
use crate::{resident::Resident, scheduler::blocking};

/// For the guests that are loaded. Any other is read from the disk again when it runs.
const MAX_LOADED_SIZE: Size = Size::mib(2048);
/// Each takes a few of the process's 65,530 mappings.
const MAX_LOADED_GUESTS: u64 = 4096;
/// Each tenant has one at a time, so it takes this many tenants to make another wait.
const MAX_COMPILERS: usize = 4;

pub(crate) struct Local {
    sandbox: Arc<Sandbox>,
    store: Arc<Store>,
    guests: Arc<Cache<CodeHash, Guest, BySize>>,
    compilers: Arc<Semaphore>,
}

#[derive(Clone)]
struct BySize {
    least: u64,
}

impl Weighter<CodeHash, Guest> for BySize {
    fn weight(&self, _: &CodeHash, guest: &Guest) -> u64 {
        (guest.size() as u64).max(self.least)
    }
}

/// Each holds a file descriptor, of which a process may have as few as 1,024.
fn max_loaded_guests() -> u64 {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return (files / 2).clamp(1, MAX_LOADED_GUESTS);
    }
    MAX_LOADED_GUESTS
}

impl Local {
    pub(crate) fn new(sandbox: Sandbox, store: Arc<Store>) -> Self {
        // A shard has only its part of the room, and the largest guest must fit.
        let mut options = OptionsBuilder::new();
        options
            .shards(1)
            .estimated_items_capacity(MAX_LOADED_GUESTS as usize)
            .weight_capacity(MAX_LOADED_SIZE.0);
        let options = options.build().expect("all options are set");
        let by_size = BySize { least: MAX_LOADED_SIZE.0 / max_loaded_guests() };
        let guests =
            Cache::with_options(options, by_size, Default::default(), DefaultLifecycle::default());
        Self {
            sandbox: Arc::new(sandbox),
            store,
            guests: Arc::new(guests),
            compilers: Arc::new(Semaphore::new(MAX_COMPILERS)),
        }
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
        if let Some(guest) = self.guests.get(&hash) {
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
        self.guests.remove(&hash);
        self.sandbox.forget(hash);
    }

    async fn guest(&self, tenant: &Resident, hash: CodeHash) -> Result<Guest, ModuleError> {
        let from_disk = async {
            let sandbox = self.sandbox.clone();
            blocking(move || sandbox.load_cached(hash)).await.ok_or(())
        };
        if let Ok(guest) = self.guests.get_or_insert_async(&hash, from_disk).await {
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
        request: &RunRequest,
        live: &Arc<LiveRun>,
    ) -> RunReport {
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

#[cfg(test)]
mod tests {
    use tickcell_sandbox::Setup;

    use super::*;

    #[test]
    fn only_so_many_guests_stay_loaded() {
        let sandbox = Sandbox::new(Setup::new(1)).unwrap();
        let code = wat::parse_str("(module (func (export \"_start\")))").unwrap();
        let guest = sandbox.load(&code, Keep::No).unwrap();
        let local = Local::new(sandbox, Arc::new(Store::in_memory().unwrap()));
        for index in 0..2 * MAX_LOADED_GUESTS {
            local.guests.insert(CodeHash::of(&index.to_le_bytes()), guest.clone());
        }
        assert!((1..=max_loaded_guests()).contains(&(local.guests.len() as u64)));
    }
}
