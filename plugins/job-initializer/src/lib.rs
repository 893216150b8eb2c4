//! Applies manifests and Quartz's job XML when the scheduler starts, and again whenever one of
//! them, or a Wasm file that it names, has changed. A missing or broken file changes nothing.
//! In a cluster, that is done by the node that has the tenant, from when it takes it.
//!
//! Make a [`JobInitializer`] from its [`Config`], and add it to a scheduler as a plugin.

mod config;
mod watched;

use std::sync::Arc;

pub use config::Config;
use parking_lot::Mutex;
use tickcell_host::{Interests, Plugin, PluginError, Scheduler, Tenant, async_trait};
use tokio::task::JoinHandle;
use watched::Watched;

pub struct JobInitializer {
    config: Arc<Config>,
    scanner: Mutex<Option<JoinHandle<()>>>,
}

impl JobInitializer {
    pub const NAME: &str = "job-initializer";

    pub fn new(config: Config) -> Self {
        Self { config: Arc::new(config), scanner: Mutex::default() }
    }

    fn watch(&self, tenant: &Tenant) -> Vec<Watched> {
        let tenant = tenant.clone().acting_as(format!("plugin {}", Self::NAME));
        let watch = |path: &_| Watched::new(tenant.clone(), self.config.clone(), path);
        self.config.files.iter().map(|path| watch(path)).collect()
    }

    /// For as long as the tenant is here.
    fn keep_scanning(&self, tenant: Tenant, mut files: Vec<Watched>) {
        let interval = self.config.scan_interval.duration();
        let scan = async move {
            while !interval.is_zero() {
                tokio::time::sleep(interval).await;
                for file in &mut files {
                    if !tenant.is_here() {
                        return;
                    }
                    file.rescan().await;
                }
            }
        };
        self.scanner.lock().replace(tokio::spawn(scan)).inspect(JoinHandle::abort);
    }
}

#[async_trait]
impl Plugin for JobInitializer {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn interests(&self) -> Interests {
        Interests::none()
    }

    /// Tries every file before any is applied. A fault in one that has jobs in the store does not
    /// stop the start: a bad edit must not keep those from running after a restart.
    async fn initialize(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        let (tenant, mut files) = (scheduler.find_tenant(&self.config.tenant).await?, Vec::new());
        if !tenant.is_here() {
            return Ok(());
        }
        for file in self.watch(&tenant) {
            files.push((file.is_needed().await?, file));
        }
        if files.iter().any(|(is_needed, _)| *is_needed) {
            let mut rehearsal = tenant.rehearse().await?;
            for (is_needed, file) in files {
                match async { rehearsal.apply_file(file.read().await?.file).await }.await {
                    Err(error) if is_needed => return Err(error.into()),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    async fn start(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        let tenant = scheduler.find_tenant(&self.config.tenant).await?;
        if !tenant.is_here() {
            return Ok(());
        }
        let mut files = self.watch(&tenant);
        for file in &mut files {
            match file.apply().await {
                Err(error) if !file.is_needed().await? => file.report(error),
                result => result?,
            }
        }
        self.keep_scanning(tenant, files);
        Ok(())
    }

    async fn on_arrival(&self, tenant: &Tenant) -> Result<(), PluginError> {
        if *tenant.name() == self.config.tenant {
            let mut files = self.watch(tenant);
            for file in &mut files {
                file.apply().await.unwrap_or_else(|error| file.report(error));
            }
            self.keep_scanning(tenant.clone(), files);
        }
        Ok(())
    }

    async fn shut_down(&self) -> Result<(), PluginError> {
        let scanner = self.scanner.lock().take();
        if let Some(scanner) = scanner {
            scanner.abort();
            scanner.await.ok();
        }
        Ok(())
    }
}
