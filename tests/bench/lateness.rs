//! How long after its scheduled time a guest starts.

use std::{fmt, time::Duration};

use anyhow::{Context, Result};
use tickcell_client::Client;
use tickcell_model::{Run, Timestamp, api::RunQuery};

use crate::{
    now, quantile,
    server::{Server, job, wait_for_successes},
};

pub(crate) const SECONDS: u32 = 30;
/// Time to apply the jobs in.
pub(crate) const LEAD: Duration = Duration::from_secs(3);

/// In milliseconds.
pub(crate) struct Spread {
    pub(crate) p50: f64,
    pub(crate) p99: f64,
    pub(crate) most: f64,
    pub(crate) early: usize,
    count: usize,
}

impl Spread {
    pub(crate) fn of_micros(micros: Vec<i64>) -> Self {
        let mut millis: Vec<_> = micros.into_iter().map(|micros| micros as f64 / 1000.0).collect();
        let [p50, p99, most] = [0.5, 0.99, 1.0].map(|share| quantile(&mut millis, share));
        let early = millis.partition_point(|&late| late < 0.0);
        Self { p50, p99, most, early, count: millis.len() }
    }

    pub(crate) fn of_runs(runs: &[Run]) -> Result<Self> {
        let late = |run: &Run| Some(run.started_at?.micros() - run.scheduled_at.micros());
        runs.iter()
            .map(late)
            .collect::<Option<_>>()
            .map(Self::of_micros)
            .context("a run never began")
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { p50, p99, most, early, count } = self;
        write!(f, "p50 {p50:.2} ms, p99 {p99:.2} ms, most {most:.2} ms; {early} of {count} early")
    }
}

/// Counters that each fire every second from `start`, that far apart.
pub(crate) fn every_second(
    jobs: u32,
    seconds: u32,
    spacing: Duration,
    start: Timestamp,
) -> impl Iterator<Item = String> {
    (0..jobs).map(move |index| {
        let start = start + spacing * index;
        let trigger = format!("trigger = [{{ every = '1s', start = {start}, times = {seconds} }}]");
        job(index as usize, "counter.wasm", &trigger)
    })
}

/// Of every run of such jobs.
pub(crate) async fn measure(
    server: &Server,
    client: &Client,
    jobs: u32,
    spacing: Duration,
) -> Result<Spread> {
    let (start, count) = (now() + LEAD, (jobs * SECONDS) as usize);
    server.schedule(client, every_second(jobs, SECONDS, spacing, start), start).await?;
    tokio::time::sleep(Duration::from_secs(SECONDS.into())).await;
    wait_for_successes(client, count).await?;
    Spread::of_runs(&client.runs_up_to(RunQuery::default(), count).await?)
}
