//! From the start of the process to the first run, with the module already compiled.

use anyhow::{Context, Result};
use tickcell_model::RunId;

use crate::{
    now,
    peers::Peer,
    quantile,
    results::{Goal, Results},
    server::{Server, job, key, wait_for_successes},
};

const ROUNDS: usize = 9;

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let (mut server, mut ours) = (Server::start()?, Vec::new());
    server.apply(&server.client, [job(0, "counter.wasm", "")].into_iter())?;
    for round in 1..=ROUNDS {
        server.client.standby().await?;
        server.client.fire(&key(0), Default::default(), None).await?;
        server.kill_and_start()?;
        wait_for_successes(&server.client, round).await?;
        let run = server.client.run(RunId(round as u64)).await?;
        let started = run.started_at.filter(|&time| time < now()).context("it never began")?;
        ours.push(started.since(server.spawned_at).as_secs_f64() * 1000.0);
    }
    let theirs = |peer: Peer| {
        let times = (0..ROUNDS).map(|_| Ok(peer.start()?.as_secs_f64() * 1000.0));
        Ok(quantile(&mut times.collect::<Result<Vec<_>>>()?, 0.5))
    };
    let (what, ours) = ("To the first run, in ms", quantile(&mut ours, 0.5));
    results.add_beside(what, ours, (Peer::QuartzInMemory, theirs), Goal::AtMost(0.5))
}
