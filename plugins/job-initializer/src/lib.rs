//! Applies manifests when the scheduler starts, and again whenever one of them, or a Wasm file
//! that it names, has changed. A file that is missing or broken changes nothing.
//!
//! Make a [`JobInitializer`] from its [`Config`], and add it to a scheduler as a plugin.

mod watched;

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::Deserialize;
use tickcell_host::{
    Plugin, PluginError, Scheduler, async_trait,
    model::{Name, TimeSpan},
};
use tokio::task::JoinHandle;
use watched::Watched;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub files: Vec<PathBuf>,
    pub tenant: Name,
    /// Zero reads the files only at the start.
    pub scan_interval: TimeSpan,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            files: vec!["jobs.toml".into()],
            tenant: Name::DEFAULT_TENANT,
            scan_interval: TimeSpan::from_secs(5),
        }
    }
}

impl Config {
    /// Makes the files' paths start from `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.files = self.files.iter().map(|file| folder.join(file)).collect();
        self
    }
}

pub struct JobInitializer {
    config: Config,
    scanner: Mutex<Option<JoinHandle<()>>>,
}

impl JobInitializer {
    pub const NAME: &str = "job-initializer";

    pub fn new(config: Config) -> Self {
        Self { config, scanner: Mutex::default() }
    }

    fn watch(&self, scheduler: &Scheduler) -> Result<Vec<Watched>, PluginError> {
        let tenant = scheduler.tenant(&self.config.tenant)?;
        Ok(self
            .config
            .files
            .iter()
            .map(|path| Watched::new(tenant.clone(), path.clone()))
            .collect())
    }
}

#[async_trait]
impl Plugin for JobInitializer {
    fn name(&self) -> &str {
        Self::NAME
    }

    /// Checks every file before any is applied. A fault in one that has jobs in the store does
    /// not stop the start: a bad edit must not keep those from running after a restart.
    async fn initialize(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        for file in self.watch(scheduler)? {
            if !file.has_jobs().await? {
                file.check().await?;
            }
        }
        Ok(())
    }

    async fn start(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        let mut files = self.watch(scheduler)?;
        for file in &mut files {
            match file.apply().await {
                Err(error) if file.has_jobs().await? => file.report(error),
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
