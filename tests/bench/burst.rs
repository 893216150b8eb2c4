//! Many jobs that are due at one instant: firings a second, until the last outcome is stored.

use std::{fs, path::Path, time::Duration};

use anyhow::Result;

use crate::{
    bare, chart, now,
    peers::Peer,
    quantile,
    results::{Goal, Results, figure},
    server::{Server, job, wait_for_successes},
};

pub(crate) const JOBS: usize = 100_000;
const ROUNDS: usize = 5;
/// Time to apply the jobs in.
const LEAD: Duration = Duration::from_secs(7);
const WHAT: &str = "Runs a second";
const ON_POSTGRES: &str = "Runs a second, on PostgreSQL";

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let (mut ours, mut shared, mut bare) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        bare.push(JOBS as f64 / bare::time_runs(crate::COUNTER.as_ref(), 1, JOBS)?.as_secs_f64());
        ours.push(rate(&Server::start()?, JOBS, |_| "counter.wasm".into()).await?);
        let postgres = crate::postgres()?;
        shared.push(rate(&Server::on(&postgres)?, JOBS, |_| "counter.wasm".into()).await?);
    }
    println!("  each round: {:?}", Vec::from_iter(ours.iter().copied().map(figure)));
    let (ours, bare) = (quantile(&mut ours, 0.5), quantile(&mut bare, 0.5));
    results.add(WHAT, ours, ("Bare wasmtime", bare), Goal::None);
    let shared = quantile(&mut shared, 0.5);
    results.add(ON_POSTGRES, shared, ("tickcell on redb", ours), Goal::None);

    let Some(in_memory) = results.peer(Peer::QuartzInMemory) else { return Ok(()) };
    let mut bars =
        vec![("tickcell".to_owned(), ours), ("tickcell on PostgreSQL".to_owned(), shared)];
    for (peer, goal) in [(in_memory, 1.0)].into_iter().chain(Peer::DURABLE.map(|peer| (peer, 2.0)))
    {
        let theirs = peer.burst()?;
        results.add(WHAT, ours, (&peer.to_string(), theirs), Goal::AtLeast(goal));
        if peer != in_memory {
            results.add(ON_POSTGRES, shared, (&peer.to_string(), theirs), Goal::AtLeast(1.0));
        }
        bars.push((peer.to_string(), theirs));
    }
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("burst.svg");
    fs::write(&path, chart::bars("100,000 jobs due at one instant: runs a second", bars))?;
    println!("  the chart is in {}", path.display());
    Ok(())
}

/// On a server that has had no run.
pub(crate) async fn rate(
    server: &Server,
    jobs: usize,
    module_of: impl Fn(usize) -> String,
) -> Result<f64> {
    let due = now() + LEAD;
    let trigger = format!("trigger = [{{ at = {due} }}]");
    let jobs_due = (0..jobs).map(|index| job(index, &module_of(index), &trigger));
    server.schedule(&server.client, jobs_due, due).await?;
    Ok(jobs as f64 / wait_for_successes(&server.client, jobs).await?.since(due).as_secs_f64())
}
