//! Jobs that each fire every second: how long after its scheduled time a guest starts.

use std::time::Duration;

use anyhow::{Context, Result};
use tickcell_client::Client;
use tickcell_host::Clock;
use tickcell_model::{Run, api::RunQuery};

use crate::{
    server::{Server, wait_for_successes},
    spread,
};

const JOBS: u32 = 1000;
const SECONDS: u32 = 30;
/// Time to apply the jobs in.
const LEAD: Duration = Duration::from_secs(3);

pub(crate) async fn measure() -> Result<()> {
    println!("steady: {JOBS} jobs, each every second for {SECONDS} s; start minus scheduled time");
    for (label, spacing) in [
        ("spread over the second", Duration::from_secs(1) / JOBS),
        ("all at the same instant", Duration::ZERO),
    ] {
        let server = Server::start()?;
        println!("  {label}: {}", lateness(&server, &server.client, JOBS, spacing).await?);
    }
    Ok(())
}

/// Of `jobs` that each fire every second, that far apart.
pub(crate) async fn lateness(
    server: &Server,
    client: &Client,
    jobs: u32,
    spacing: Duration,
) -> Result<String> {
    let start = Clock::System.now() + LEAD;
    let trigger =
        |index| format!("every = '1s', start = {}, times = {SECONDS}", start + spacing * index);
    server.schedule(client, (0..jobs).map(trigger), start).await?;
    tokio::time::sleep(Duration::from_secs(SECONDS.into())).await;
    let count = (jobs * SECONDS) as usize;
    wait_for_successes(client, count).await?;

    let runs = client.runs_up_to(RunQuery::default(), count).await?;
    let micros_late = |run: &Run| Some(run.started_at?.micros() - run.scheduled_at.micros());
    let late =
        runs.iter().map(micros_late).collect::<Option<Vec<_>>>().context("a run never started")?;
    let early = late.iter().filter(|&&micros| micros < 0).count();
    Ok(format!("{}; {early} of {count} early", spread(late)))
}
