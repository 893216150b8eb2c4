use tickcell_sdk::{Job, Result};

/// Adds one to `count` in its job data, and returns the new count.
#[tickcell_sdk::job]
fn count(job: &Job) -> Result<u64> {
    let count = job.data().get("count")?.unwrap_or(0) + 1;
    job.data().set("count", count)?;
    Ok(count)
}
