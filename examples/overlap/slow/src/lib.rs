//! A job that takes as many seconds as its data says.

use std::time::Duration;

use tickcell_sdk::{Job, Result};

#[tickcell_sdk::job]
fn slow(job: &Job) -> Result {
    std::thread::sleep(Duration::from_secs(job.data().require("seconds")?));
    Ok(())
}
