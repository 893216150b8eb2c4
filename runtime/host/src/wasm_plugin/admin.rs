//! What a Wasm plugin calls back.

use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use parking_lot::Mutex;
use tickcell_model::{
    Document, JobDataMap, Key, ManifestFile, Refusal, Source,
    api::{Applied, KeyQuery, MAX_PAGE_SIZE},
};
use tickcell_sandbox::{Order, PluginHost, SchedulerCalls};

use tickcell_sandbox::blocking;

use crate::{Tenant, callbacks::GuestCalls};

pub(super) struct Admin {
    /// In a cluster, it is replaced whenever the tenant comes to this node.
    pub(super) tenant: Mutex<Tenant>,
    /// The plugin's file, which is the source of what it declares.
    pub(super) path: PathBuf,
}

impl Admin {
    pub(super) fn tenant(&self) -> Tenant {
        self.tenant.lock().clone()
    }
}

#[async_trait]
impl PluginHost for Admin {
    fn scheduler(&self) -> Box<dyn SchedulerCalls> {
        // A source of its own, or pruning its manifest would take its one-shots along.
        let source = Source::of_guest(format_args!("plugin {}", ManifestFile::source(&self.path)));
        Box::new(GuestCalls { tenant: self.tenant(), source })
    }

    async fn apply(&self, manifest: String, prune: bool) -> Result<Applied, Refusal> {
        let document = Document::new(&self.path, manifest);
        let mut file =
            blocking(|| ManifestFile::parse(document)).await.map_err(Refusal::invalid)?;
        let stays_inside = |path: &str| {
            Path::new(path)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        if let Some(module) =
            file.module_files().iter().find(|module| !stays_inside(&module.written))
        {
            let why = "it is outside the plugin's folder; put it there, or upload it";
            return Err(Refusal::invalid(file.module_error(module, why)));
        }
        (file.options.prune, file.options.force) = (prune, prune);
        self.tenant().apply_file(file).await.map_err(Refusal::invalid)
    }

    async fn jobs(&self, after: Option<Key>) -> Result<Vec<Key>, Refusal> {
        let query = KeyQuery { cursor: after, limit: Some(MAX_PAGE_SIZE), ..KeyQuery::default() };
        Ok(self.tenant().jobs(query).await?.items.into_iter().map(|job| job.key).collect())
    }

    async fn job_data(&self, job: &Key) -> Result<JobDataMap, Refusal> {
        self.tenant().job_data(job).await
    }

    async fn order(&self, order: Order, key: &Key) -> Result<(), Refusal> {
        let tenant = self.tenant();
        match order {
            Order::PauseJob => tenant.pause_job(key).await,
            Order::ResumeJob => tenant.resume_job(key).await,
            Order::InterruptJob => tenant.interrupt_job(key).await.map(drop),
            Order::DeleteJob => tenant.delete_job(key).await,
            Order::PauseTrigger => tenant.pause_trigger(key).await,
            Order::ResumeTrigger => tenant.resume_trigger(key).await,
            Order::DeleteTrigger => tenant.delete_trigger(key).await,
        }
    }
}
