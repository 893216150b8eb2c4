//! A job that asks its scheduler what is running, and finds itself there.

use tickcell_sdk::{Error, Job, Result};

#[tickcell_sdk::job]
fn roll_call(job: &Job) -> Result<String> {
    let (runs, own_id) = (job.scheduler().live_runs()?, job.context().run_id);
    let own = runs.iter().find(|run| run.run_id == own_id).ok_or(Error::new("it is not listed"))?;
    Ok(format!("{} is run {}, one of {}", own.job, own.run_id, runs.len()))
}
