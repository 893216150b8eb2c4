//! How long a guest goes on after a client has asked for it to stop, with HTTP and the commit.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tickcell_model::{Outcome, RunId, RunState};

use crate::{
    lateness::Spread,
    now,
    results::Results,
    server::{Server, job, key},
};

const RUNS: u64 = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    for mode in ["spin", "sleep"] {
        let (server, key) = (Server::start()?, key(0));
        let (client, mut micros) = (&server.client, Vec::new());
        server.apply(client, [job(0, "probe.wasm", &format!("data.do = '{mode}'"))].into_iter())?;
        for id in (1..=RUNS).map(RunId) {
            client.fire(&key, Default::default(), None).await?;
            while client.log(id, 0).await?.lines.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            let asked = now();
            client.interrupt_run(id).await?;
            let mut run = client.run(id).await?;
            while run.state == RunState::Running {
                tokio::time::sleep(POLL_INTERVAL).await;
                run = client.run(id).await?;
            }
            ensure!(
                run.state == RunState::Ended(Outcome::Interrupted),
                "it ended as {}",
                run.state
            );
            micros.push(run.finished_at.context("it has no end")?.micros() - asked.micros());
        }
        results.add_limit(
            &format!("A guest that {mode}s, p99 in ms"),
            Spread::of_micros(micros).p99,
            2.0,
        );
    }
    Ok(())
}
