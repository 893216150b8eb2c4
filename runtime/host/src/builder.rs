use std::{io, num::NonZeroU32, path::PathBuf, sync::Arc, thread, time::Duration};

use serde_json::{Map, Value};
use tickcell_egress::Egress;
use tickcell_model::{EventFilter, Name, Refusal, Size};
use tickcell_sandbox::{
    ChildCompiler, Linkers, Runner, Sandbox, Setup, SetupError, guests_runtime, wasmtime,
};
use tickcell_store::{Store, StoreError};
use tokio::sync::Notify;

use tickcell_sandbox::blocking;

use crate::{
    Clock, NodeSettings, Plugin, PluginError, Scheduler, SecretsKey,
    cluster::{Cluster, Presets},
    driver::Driver,
    folding::Folding,
    janitor,
    mailbox::Mailbox,
    metrics::Metrics,
    plugin_set::Filtered,
    read_or_make_key_file,
    scheduler::{Inner, Shared},
};

type Define = Box<dyn FnOnce(&mut Linkers) -> wasmtime::Result<()> + Send>;

/// Settings for a [`Scheduler`]. With none, it keeps everything in memory.
pub struct Builder {
    name: String,
    data_dir: Option<PathBuf>,
    store: Option<Store>,
    sandbox: Setup,
    secrets_key: Option<SecretsKey>,
    node: NodeSettings,
    presets: Presets,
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
    #[error("the key for secrets cannot be used: {0}")]
    SecretsKey(String),
    #[error(
        "this database's secrets are under another key; give every node the same \
         TICKCELL_SECRETS_KEY, or a copy of the first one's secrets.key. If the first had the \
         wrong key, stop all nodes and run: UPDATE tickcell_cluster SET key_check = NULL"
    )]
    OtherKey,
    #[error(
        "the node {0} has another token for the operator; give every node the same \
         TICKCELL_OPERATOR_TOKEN, or a copy of the first one's operator.token"
    )]
    OtherToken(String),
    #[error("this node cannot take its tenants: {0}")]
    Cluster(Refusal),
    #[error("the tenant {name}: {refusal}")]
    Tenant { name: Name, refusal: Refusal },
    #[error("the plugin {name} cannot start:\n{error}")]
    Plugin { name: String, error: PluginError },
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            name: Self::DEFAULT_NAME.into(),
            data_dir: None,
            store: None,
            sandbox: Setup::new(0),
            secrets_key: None,
            node: NodeSettings::default(),
            presets: Presets::default(),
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
    pub const DEFAULT_MAX_MEMORY: Size = Setup::DEFAULT_MAX_MEMORY;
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
    pub fn compiled_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sandbox.cache_folder = Some(folder.into());
        self
    }

    /// Has a child process compile, under limits. Without one, this process does, under none, so
    /// only people whom you trust may upload.
    pub fn compiler(mut self, compiler: ChildCompiler) -> Self {
        self.sandbox.compiler = Some(compiler);
        self
    }

    /// For all live runs together.
    pub fn max_memory(mut self, max_memory: Size) -> Self {
        self.sandbox.max_memory = max_memory;
        self
    }

    /// The client for jobs' requests, which a test can put over a network of its own.
    pub fn egress(mut self, egress: Egress) -> Self {
        self.sandbox.egress = Arc::new(egress);
        self
    }

    /// In place of `secrets.key` in the data folder, or with no such folder, of a new key.
    pub fn secrets_key(self, key: SecretsKey) -> Self {
        Self { secrets_key: Some(key), ..self }
    }

    /// Creates a tenant, or changes these of its settings, before any plugin starts.
    pub fn tenant(mut self, name: Name, settings: Map<String, Value>) -> Self {
        self.presets.settings.push((name, settings));
        self
    }

    /// Sets keys of the context map of the tenant `default`, before any plugin starts.
    pub fn context(mut self, entries: impl IntoIterator<Item = (String, Value)>) -> Self {
        self.presets.context.extend(entries);
        self
    }

    pub fn node(self, node: NodeSettings) -> Self {
        Self { node, ..self }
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
        let (plugins, presets) = (self.plugins.clone(), self.presets.clone());
        let scheduler = blocking(|| self.open()).await?;
        let start = async {
            if let Some(cluster) = &scheduler.0.shared.cluster {
                cluster.catch_up(&scheduler.0.shared).await.map_err(StartError::Cluster)?;
            }
            presets.apply(&scheduler).await?;
            scheduler.0.plugins.start(&scheduler, plugins).await
        };
        if let Err(error) = start.await {
            scheduler.shut_down().await?;
            return Err(error);
        }
        presets.welcome_arrivals(&scheduler).await;
        Ok(scheduler)
    }

    fn open(self) -> Result<Scheduler, StartError> {
        let Self { name, max_running, shutdown_grace, clock, .. } = self;
        let store = Arc::new(match (self.store, &self.data_dir) {
            (Some(store), _) => store,
            (None, Some(folder)) => Store::open(folder)?,
            (None, None) => Store::in_memory()?,
        });
        let data_dir = self.data_dir;
        let secrets_key =
            match (self.secrets_key, data_dir.as_ref().map(|folder| folder.join("secrets.key"))) {
                (Some(key), _) => Ok(key),
                (None, Some(path)) => read_or_make_key_file(&path)
                    .map_err(|error| format!("{}: {error}", path.display())),
                (None, None) => SecretsKey::generate().map_err(|error| error.to_string()),
            };
        let cache_folder = self
            .sandbox
            .cache_folder
            .clone()
            .or(data_dir.as_ref().map(|folder| folder.join("compiled")));
        // A Wasm plugin keeps its instance.
        let slots = max_running.get().saturating_add(self.plugins.len() as u32);
        let egress = self.sandbox.egress.clone();
        let mut sandbox = Sandbox::new(Setup { slots, cache_folder, ..self.sandbox })?;
        for define in self.host_functions {
            sandbox.link_more(define)?;
        }
        let secrets_key = secrets_key.map_err(StartError::SecretsKey)?;
        let joined = store.cluster().map(|it| Cluster::join(it, &self.node, &secrets_key));
        let (cluster, pulse) = joined.transpose()?.unzip();
        let clock = match (clock, &cluster) {
            (Clock::System, Some(cluster)) => Clock::Shared(cluster.clock()),
            (clock, _) => clock,
        };
        let (mailbox, inputs) = Mailbox::new();
        clock.wake_on_change(&mailbox);
        let (up_since, local) = (clock.now(), Runner::new(sandbox));
        let (residents, listeners, vetoers, needs_trimming, tidying) = Default::default();
        let shared = Arc::new(Shared {
            mailbox,
            clock,
            folding: Folding::start(&store)?,
            store,
            cluster,
            local,
            pools: Default::default(),
            creating_pools: Default::default(),
            residents,
            secrets_key,
            data_dir,
            needs_trimming,
            tidying,
            listeners,
            vetoers,
            alerted: Notify::new(),
            egress,
            metrics: Metrics::default(),
        });

        let guests = guests_runtime()?;
        let driver =
            Driver::new(shared.clone(), guests.handle().clone(), max_running.get() as usize)?;
        let mode = driver.watch_mode();
        pulse.map(|pulse| Cluster::start(&shared, pulse, &mode)).transpose()?;
        guests.spawn(janitor::keep_tidy(Arc::downgrade(&shared), shared.needs_trimming.clone()));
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
