//! Jobs that each fire every second: how long after its scheduled time a guest starts.

use std::time::Duration;

use anyhow::{Context, Result};
use tickcell_host::Clock;
use tickcell_model::{Run, api::RunQuery};

use crate::{quantile, server::Server};

const JOBS: u32 = 1000;
const SECONDS: u32 = 30;
/// Time to apply the jobs in.
const LEAD: Duration = Duration::from_secs(3);

pub(crate) async fn measure() -> Result<()> {
    println!("steady: {JOBS} jobs, each every second for {SECONDS} s; start minus scheduled time");
    lateness("spread over the second", Duration::from_secs(1) / JOBS).await?;
    lateness("all at the same instant", Duration::ZERO).await
}

async fn lateness(label: &str, spacing: Duration) -> Result<()> {
    let server = Server::start()?;
    let start = Clock::System.now() + LEAD;
    let trigger =
        |index| format!("every = '1s', start = {}, times = {SECONDS}", start + spacing * index);
    server.schedule((0..JOBS).map(trigger), start).await?;
    tokio::time::sleep(Duration::from_secs(SECONDS.into())).await;
    let count = (JOBS * SECONDS) as usize;
    server.wait_for_successes(count).await?;

    let runs = server.client.runs_up_to(RunQuery::default(), count).await?;
    let micros_late = |run: &Run| Some(run.started_at?.micros() - run.scheduled_at.micros());
    let mut late =
        runs.iter().map(micros_late).collect::<Option<Vec<_>>>().context("a run never started")?;
    late.sort_unstable();
    let early = late.partition_point(|&micros| micros < 0);
    let [p50, p99, max] = [0.5, 0.99, 1.0].map(|share| quantile(&late, share) as f64 / 1000.0);
    println!(
        "  {label}: p50 {p50:.2} ms, p99 {p99:.2} ms, max {max:.2} ms; {early} of {} early",
        late.len()
    );
    Ok(())
}
