use std::{io, num::NonZeroU32, path::PathBuf, sync::Arc, thread, time::Duration};

use tickcell_model::EventFilter;
use tickcell_sandbox::{Linkers, Sandbox, SetupError, wasmtime};
use tickcell_store::{Store, StoreError};

use crate::{
    Clock, Plugin, PluginError, Scheduler,
    driver::Driver,
    executor::Local,
    mailbox::Mailbox,
    plugin_set::Filtered,
    scheduler::{Inner, Shared, blocking},
};

type Define = Box<dyn FnOnce(&mut Linkers) -> wasmtime::Result<()> + Send>;

/// Settings for a [`Scheduler`]. With none, it keeps everything in memory.
pub struct Builder {
    name: String,
    data_dir: Option<PathBuf>,
    store: Option<Store>,
    compiled_dir: Option<PathBuf>,
    max_running: NonZeroU32,
    shutdown_grace: Duration,
    clock: Clock,
    plugins: Vec<Filtered>,
    host_functions: Vec<Define>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Sandbox(#[from] SetupError),
    #[error("the scheduler's threads cannot be started: {0}")]
    Threads(#[from] io::Error),
    #[error("the plugin {name} cannot start:\n{error}")]
    Plugin { name: String, error: PluginError },
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            name: Self::DEFAULT_NAME.into(),
            data_dir: None,
            store: None,
            compiled_dir: None,
            max_running: Self::DEFAULT_MAX_RUNNING,
            shutdown_grace: Self::DEFAULT_SHUTDOWN_GRACE,
            clock: Clock::System,
            plugins: Vec::new(),
            host_functions: Vec::new(),
        }
    }
}

impl Builder {
    pub const DEFAULT_NAME: &str = "tickcell";
    /// Most runs spend their time waiting, so this is far above the number of processors.
    pub const DEFAULT_MAX_RUNNING: NonZeroU32 = NonZeroU32::new(1000).unwrap();
    pub const DEFAULT_SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

    /// What [`Scheduler::info`] calls it.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The folder for the redb store and for compiled code. It is created if need be.
    pub fn data_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { data_dir: Some(folder.into()), ..self }
    }

    /// A store to use in place of the data folder's.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Where to keep compiled code, in place of the data folder. It is run as it is found, so
    /// nobody else may be able to write there.
    pub fn compiled_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { compiled_dir: Some(folder.into()), ..self }
    }

    pub fn max_running(self, max_running: NonZeroU32) -> Self {
        Self { max_running, ..self }
    }

    /// How long a shutdown waits for live runs.
    pub fn shutdown_grace(self, shutdown_grace: Duration) -> Self {
        Self { shutdown_grace, ..self }
    }

    pub fn clock(self, clock: impl Into<Clock>) -> Self {
        Self { clock: clock.into(), ..self }
    }

    pub fn plugin(self, plugin: impl Plugin + 'static) -> Self {
        self.plugin_matching(plugin, EventFilter::default())
    }

    /// Adds a plugin that hears only of what matches, and is asked only about such runs.
    pub fn plugin_matching(mut self, plugin: impl Plugin + 'static, filter: EventFilter) -> Self {
        self.plugins.push((Arc::new(plugin), filter));
        self
    }

    /// Lets jobs import functions of your own. They run outside the sandbox, for any job of any
    /// tenant: [`GuestState`](crate::GuestState) tells which is calling. Neither a timeout nor an
    /// interrupt stops one that blocks, so make those `async`.
    pub fn host_functions(
        mut self,
        define: impl FnOnce(&mut Linkers) -> wasmtime::Result<()> + Send + 'static,
    ) -> Self {
        self.host_functions.push(Box::new(define));
        self
    }

    /// Opens the store, recovers what was unfinished, and initializes and starts the plugins.
    /// Nothing fires until [`Scheduler::start`].
    pub async fn build(self) -> Result<Scheduler, StartError> {
        let plugins = self.plugins.clone();
        let scheduler = blocking(|| self.open()).await?;
        if let Err(error) = scheduler.0.plugins.start(&scheduler, plugins).await {
            scheduler.shut_down().await?;
            return Err(error);
        }
        Ok(scheduler)
    }

    fn open(self) -> Result<Scheduler, StartError> {
        let Self { name, max_running, shutdown_grace, clock, .. } = self;
        let store = Arc::new(match (self.store, &self.data_dir) {
            (Some(store), _) => store,
            (None, Some(folder)) => Store::open(folder)?,
            (None, None) => Store::in_memory()?,
        });
        let compiled_dir =
            self.compiled_dir.or(self.data_dir.map(|folder| folder.join("compiled")));
        // A Wasm plugin keeps its instance.
        let slots = max_running.get().saturating_add(self.plugins.len() as u32);
        let mut sandbox = Sandbox::new(slots, compiled_dir)?;
        for define in self.host_functions {
            sandbox.link_more(define)?;
        }
        let (mailbox, inputs) = Mailbox::new();
        clock.wake_on_change(&mailbox);
        let (up_since, local) = (clock.now(), Local::new(sandbox, store.clone()));
        let (live, listeners, vetoers) = Default::default();
        let shared = Arc::new(Shared { mailbox, clock, store, local, live, listeners, vetoers });

        let guests = tokio::runtime::Builder::new_multi_thread()
            .thread_name("tickcell-guests")
            // New runs go before those that have used up a slice.
            .global_queue_interval(1)
            .enable_all()
            .build()?;
        let driver =
            Driver::new(shared.clone(), guests.handle().clone(), max_running.get() as usize)?;
        let mode = driver.watch_mode();
        thread::Builder::new().name("tickcell-driver".into()).spawn(move || {
            driver.run(inputs);
            guests.shutdown_background();
        })?;

        let (plugins, shut_down) = Default::default();
        let inner =
            Inner { shared, name, up_since, max_running, shutdown_grace, plugins, mode, shut_down };
        Ok(Scheduler(Arc::new(inner)))
    }
}
