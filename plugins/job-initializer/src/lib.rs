//! Applies manifests and Quartz's job XML when the scheduler starts, and again whenever one of
//! them, or a Wasm file that it names, has changed. A missing or broken file changes nothing.
//!
//! Make a [`JobInitializer`] from its [`Config`], and add it to a scheduler as a plugin.

mod config;
mod watched;

use std::sync::Arc;

pub use config::Config;
use parking_lot::Mutex;
use tickcell_host::{Interests, Plugin, PluginError, Scheduler, async_trait};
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

    fn watch(&self, scheduler: &Scheduler) -> Result<Vec<Watched>, PluginError> {
        let tenant =
            scheduler.tenant(&self.config.tenant)?.acting_as(format!("plugin {}", Self::NAME));
        let watch = |path: &_| Watched::new(tenant.clone(), self.config.clone(), path);
        Ok(self.config.files.iter().map(|path| watch(path)).collect())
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
        let mut files = Vec::new();
        for file in self.watch(scheduler)? {
            files.push((file.is_needed().await?, file));
        }
        if files.iter().any(|(is_needed, _)| *is_needed) {
            let mut rehearsal = scheduler.tenant(&self.config.tenant)?.rehearse().await?;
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
        let mut files = self.watch(scheduler)?;
        for file in &mut files {
            match file.apply().await {
                Err(error) if !file.is_needed().await? => file.report(error),
                result => result?,
            }
        }
        let interval = self.config.scan_interval.duration();
        let scan = async move {
            loop {
                tokio::time::sleep(interval).await;
                for file in &mut files {
                    file.rescan().await;
                }
            }
        };
        *self.scanner.lock() = (!interval.is_zero()).then(|| tokio::spawn(scan));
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
