//! Where runs take place.

mod loaded;
mod local;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use local::Local;
use tickcell_model::{RunReport, RunRequest, Stop};
use tickcell_sandbox::LiveRun;

use crate::resident::Resident;

/// Takes a request and returns a report. What follows from the report is the engine's business.
#[async_trait]
pub(crate) trait Executor: Send + Sync {
    /// The run's log and progress go to `live` as they come.
    async fn execute(
        &self,
        tenant: &Arc<Resident>,
        request: &Arc<RunRequest>,
        live: &Arc<LiveRun>,
    ) -> RunReport;

    fn stop(&self, live: &LiveRun, why: Stop);
}
