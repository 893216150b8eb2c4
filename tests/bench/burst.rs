//! Many jobs that are due at one instant: firings a second, until the last outcome is stored.

use std::{iter, time::Duration};

use anyhow::Result;
use tickcell_host::Clock;

use crate::{
    bare, quantile,
    server::{Server, wait_for_successes},
};

const JOBS: usize = 100_000;
const ROUNDS: usize = 3;
/// Time to apply the jobs in.
const LEAD: Duration = Duration::from_secs(10);

pub(crate) async fn measure() -> Result<()> {
    println!("burst: {JOBS} jobs due at one instant, in runs a second");
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let bare = JOBS as f64 / bare::time_runs(crate::COUNTER.as_ref(), JOBS)?.as_secs_f64();
        let server = Server::start()?;
        let due = Clock::System.now() + LEAD;
        server.schedule(&server.client, iter::repeat_n(format!("at = {due}"), JOBS), due).await?;
        let ours =
            JOBS as f64 / wait_for_successes(&server.client, JOBS).await?.since(due).as_secs_f64();
        println!("  tickcell {ours:.0}, bare wasmtime {bare:.0}: {:.0}%", 100.0 * ours / bare);
        ratios.push(ours / bare);
    }
    ratios.sort_by(f64::total_cmp);
    println!("  median: {:.0}% of bare", 100.0 * quantile(&ratios, 0.5));
    Ok(())
}
