//! What guests may call back. Each of these is for one tenant, so nothing that a guest passes can
//! name another.

use std::sync::Arc;

use async_trait::async_trait;
use tickcell_model::{
    CodeHash, DataWrite, FiringId, JobDataMap, Key, Name, Refusal, Run, RunId, RunRequest, Secret,
    Timestamp, api::Applied, worker::OneShot,
};

use crate::Share;

#[async_trait]
pub trait RunHost: Send + Sync {
    fn tenant(&self) -> &Name;

    fn now(&self) -> Timestamp;

    fn share(&self) -> &Arc<Share>;

    /// `None` if it was sealed with another key.
    fn open(&self, secret: &Secret) -> Option<String>;

    /// The Wasm binary, for a module that is not compiled yet.
    async fn code(&self, hash: CodeHash) -> Result<Vec<u8>, String>;

    /// Returns once the writes are on disk.
    async fn checkpoint(&self, run: RunId, writes: Vec<DataWrite>) -> Result<(), Refusal>;

    /// The scheduler, for as long as that run is live.
    fn scheduler(&self, run: &RunRequest) -> Result<Box<dyn SchedulerCalls>, Refusal>;
}

/// The calls of a plugin, and of a job that is granted them.
#[async_trait]
pub trait SchedulerCalls: Send + Sync {
    async fn live_runs(&self) -> Result<Vec<Run>, Refusal>;

    async fn fire(&self, job: &Key, data: JobDataMap) -> Result<FiringId, Refusal>;

    async fn schedule_once(&self, once: OneShot) -> Result<Key, Refusal>;
}

#[async_trait]
pub trait PluginHost: Send + Sync {
    fn scheduler(&self) -> Box<dyn SchedulerCalls>;

    async fn apply(&self, manifest: String, prune: bool) -> Result<Applied, Refusal>;

    async fn jobs(&self, after: Option<Key>) -> Result<Vec<Key>, Refusal>;

    async fn job_data(&self, job: &Key) -> Result<JobDataMap, Refusal>;

    async fn order(&self, order: Order, key: &Key) -> Result<(), Refusal>;
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    PauseJob,
    ResumeJob,
    InterruptJob,
    DeleteJob,
    PauseTrigger,
    ResumeTrigger,
    DeleteTrigger,
}
