//! The adapter that makes a component of the world `plugin` a [`Plugin`].

mod admin;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use admin::Admin;
use async_trait::async_trait;
use serde::Deserialize;
use tickcell_model::{
    Event, EventFilter, FieldPath, JobDataMap, Limits, Name, Run, TimeSpan, read_module,
};
use tickcell_sandbox::{Hook, HookError, PluginGuest, PluginInstance, PluginInterests, Sandbox};
use tokio::sync::Mutex;

use tickcell_sandbox::blocking;

use crate::{Interests, Plugin, PluginError, Scheduler, Tenant};

/// A veto may have to wait behind an event, and both must fit into the veto's deadline.
const LONGEST_QUESTION: TimeSpan = TimeSpan::from_secs(2);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WasmPluginConfig {
    pub module: PathBuf,
    #[serde(default)]
    pub config: JobDataMap,
    /// The tenant that its calls go to. It hears of all.
    #[serde(default = "default_tenant")]
    pub tenant: Name,
    /// Fuel and time are for each call, and memory is for the instance.
    #[serde(default)]
    pub limits: Limits,
}

impl WasmPluginConfig {
    pub fn new(module: impl Into<PathBuf>) -> Self {
        let (config, limits) = Default::default();
        Self { module: module.into(), config, tenant: default_tenant(), limits }
    }
}

fn default_tenant() -> Name {
    Name::DEFAULT_TENANT
}

/// A plugin that runs in the sandbox. One instance takes all calls, one at a time.
pub struct WasmPlugin {
    name: String,
    config: WasmPluginConfig,
    interests: OnceLock<Interests>,
    /// From `initialize` to `shut_down`.
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    sandbox: Arc<Sandbox>,
    guest: PluginGuest,
    host: Arc<Admin>,
    /// `None` during a call, so that one which is cut short leaves no instance behind.
    instance: Option<PluginInstance>,
}

impl WasmPlugin {
    pub fn new(config: WasmPluginConfig) -> Self {
        let name = config.module.file_stem().unwrap_or_default().to_string_lossy().into();
        Self { name, config, interests: OnceLock::new(), loaded: Mutex::default() }
    }

    /// Checks that it loads, and takes its config.
    pub async fn check(self, tenant: &Tenant) -> Result<(), PluginError> {
        self.load(tenant.clone()).await
    }

    fn acting_in(&self, tenant: Tenant) -> Tenant {
        tenant.acting_as(format!("plugin {}", self.name))
    }

    async fn load(&self, tenant: Tenant) -> Result<(), PluginError> {
        self.config
            .limits
            .check()
            .map_err(|problem| problem.within(&FieldPath::of("limits")).to_string())?;
        let (sandbox, path) = (tenant.sandbox(), self.config.module.clone());
        let blame = |why: String| format!("{}: {why}", self.config.module.display());
        let host = Arc::new(Admin { tenant: tenant.into(), path: path.clone() });
        let loader = sandbox.clone();
        let guest = blocking(move || {
            let code = read_module(&path).map_err(|error| format!("cannot be read: {error}"))?;
            loader.load_plugin(&code).map_err(|why| why.to_string())
        });
        let mut loaded =
            Loaded { sandbox, guest: guest.await.map_err(blame)?, host, instance: None };
        let (instance, PluginInterests { events, vetoes }) =
            self.instantiate(&mut loaded, self.config.limits).await.map_err(blame)?;
        let events = EventFilter { events, ..EventFilter::default() };
        self.interests.get_or_init(|| Interests { events, vetoes });
        *self.loaded.lock().await = Some(Loaded { instance: Some(instance), ..loaded });
        Ok(())
    }

    async fn instantiate(
        &self,
        Loaded { sandbox, guest, host, .. }: &mut Loaded,
        limits: Limits,
    ) -> Result<(PluginInstance, PluginInterests), String> {
        let config = &self.config.config;
        PluginInstance::new(sandbox.clone(), guest, &self.name, host.clone(), config, limits).await
    }

    async fn call(&self, hook: Hook<'_>) -> Result<Option<String>, PluginError> {
        let mut limits = self.config.limits;
        let is_asked_for_vetoes = self.interests.get().is_some_and(|interests| interests.vetoes);
        if is_asked_for_vetoes && matches!(hook, Hook::Event(_) | Hook::Veto(..)) {
            limits.timeout = limits.timeout.min(LONGEST_QUESTION);
        }
        let mut loaded = self.loaded.lock().await;
        let loaded = loaded.as_mut().ok_or("it has shut down")?;
        let mut instance = match loaded.instance.take() {
            Some(instance) => instance,
            None => self.instantiate(loaded, limits).await?.0,
        };
        let result = instance.call(hook, limits).await;
        loaded.instance = (!matches!(result, Err(HookError::Broke(_)))).then_some(instance);
        Ok(result.map_err(|error| error.to_string())?)
    }
}

#[async_trait]
impl Plugin for WasmPlugin {
    fn name(&self) -> &str {
        &self.name
    }

    async fn initialize(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        self.load(self.acting_in(scheduler.find_tenant(&self.config.tenant).await?)).await
    }

    fn interests(&self) -> Interests {
        self.interests.get().cloned().unwrap_or_else(Interests::none)
    }

    async fn start(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        self.on_arrival(&scheduler.find_tenant(&self.config.tenant).await?).await
    }

    /// Its `start` is for its own tenant, so it is called only where that is.
    async fn on_arrival(&self, tenant: &Tenant) -> Result<(), PluginError> {
        if *tenant.name() != self.config.tenant || !tenant.is_here() {
            return Ok(());
        }
        if let Some(loaded) = &*self.loaded.lock().await {
            *loaded.host.tenant.lock() = self.acting_in(tenant.clone());
        }
        self.call(Hook::Start).await.map(drop)
    }

    async fn on_event(&self, event: &Event) -> Result<(), PluginError> {
        self.call(Hook::Event(event)).await.map(drop)
    }

    async fn veto(&self, tenant: &Name, run: &Run) -> Result<Option<String>, PluginError> {
        self.call(Hook::Veto(tenant, run)).await
    }

    async fn shut_down(&self) -> Result<(), PluginError> {
        let result = self.call(Hook::ShutDown).await;
        *self.loaded.lock().await = None;
        result.map(drop)
    }
}
