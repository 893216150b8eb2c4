use std::{io, num::NonZeroU32, path::PathBuf, sync::Arc, thread, time::Duration};

use parking_lot::Mutex;
use tickcell_sandbox::{Sandbox, SetupError};
use tickcell_store::{Store, StoreError};
use tokio::sync::watch;

use crate::{
    Clock, Plugin, PluginError, Scheduler,
    driver::{Driver, LiveRuns},
    executor::Local,
    mailbox::Mailbox,
    scheduler::{Inner, Shared, blocking},
};

/// Settings for a [`Scheduler`]. With none, it keeps everything in memory.
pub struct Builder {
    data_dir: Option<PathBuf>,
    store: Option<Store>,
    compiled_dir: Option<PathBuf>,
    max_running: NonZeroU32,
    shutdown_grace: Duration,
    clock: Clock,
    plugins: Vec<Arc<dyn Plugin>>,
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
            data_dir: None,
            store: None,
            compiled_dir: None,
            max_running: Self::DEFAULT_MAX_RUNNING,
            shutdown_grace: Self::DEFAULT_SHUTDOWN_GRACE,
            clock: Clock::System,
            plugins: Vec::new(),
        }
    }
}

impl Builder {
    /// Most runs spend their time waiting, so this is far above the number of processors.
    pub const DEFAULT_MAX_RUNNING: NonZeroU32 = NonZeroU32::new(1000).unwrap();
    pub const DEFAULT_SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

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

    pub fn plugin(mut self, plugin: impl Plugin + 'static) -> Self {
        self.plugins.push(Arc::new(plugin));
        self
    }

    /// Opens the store, recovers what was unfinished, and initializes and starts the plugins.
    /// Nothing fires until [`Scheduler::start`].
    pub async fn build(mut self) -> Result<Scheduler, StartError> {
        let plugins = std::mem::take(&mut self.plugins);
        let scheduler = blocking(|| self.open()).await?;
        if let Err(error) = start_plugins(&scheduler, &plugins).await {
            scheduler.shut_down().await?;
            return Err(error);
        }
        Ok(scheduler)
    }

    fn open(self) -> Result<Scheduler, StartError> {
        let store = Arc::new(match (self.store, &self.data_dir) {
            (Some(store), _) => store,
            (None, Some(folder)) => Store::open(folder)?,
            (None, None) => Store::in_memory()?,
        });
        let compiled_dir =
            self.compiled_dir.or(self.data_dir.map(|folder| folder.join("compiled")));
        let local = Local::new(Sandbox::new(self.max_running.get(), compiled_dir)?, store.clone());
        let (mailbox, inputs) = Mailbox::new();
        self.clock.wake_on_change(&mailbox);
        let live = LiveRuns::default();
        let shared = Arc::new(Shared { mailbox, clock: self.clock, store, local, live });

        let guests = tokio::runtime::Builder::new_multi_thread()
            .thread_name("tickcell-guests")
            // New runs go before those that have used up a slice.
            .global_queue_interval(1)
            .enable_all()
            .build()?;
        let max_running = self.max_running.get() as usize;
        let driver = Driver::new(shared.clone(), guests.handle().clone(), max_running)?;
        let (alive, driver_alive) = watch::channel(());
        thread::Builder::new().name("tickcell-driver".into()).spawn(move || {
            driver.run(&inputs);
            guests.shutdown_background();
            drop((inputs, alive));
        })?;

        let (shutdown_grace, plugins) = (self.shutdown_grace, Mutex::default());
        Ok(Scheduler(Arc::new(Inner { shared, shutdown_grace, plugins, driver_alive })))
    }
}

async fn start_plugins(
    scheduler: &Scheduler,
    plugins: &[Arc<dyn Plugin>],
) -> Result<(), StartError> {
    let blame =
        |plugin: &dyn Plugin, error| StartError::Plugin { name: plugin.name().into(), error };
    for plugin in plugins {
        plugin.initialize(scheduler).await.map_err(|error| blame(&**plugin, error))?;
        scheduler.0.plugins.lock().push(plugin.clone());
    }
    for plugin in plugins {
        plugin.start(scheduler).await.map_err(|error| blame(&**plugin, error))?;
    }
    Ok(())
}
