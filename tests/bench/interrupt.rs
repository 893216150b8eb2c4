//! How long a guest goes on after a client has asked for it to stop, with HTTP.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tickcell_model::{Outcome, RunId, RunState};

use crate::{
    lateness::Spread,
    now,
    results::{Goal, Results},
    server::{Server, job, key},
};

/// It does not count the commit, which the store `memory` leaves out.
const LIMIT: f64 = 2.0;
const RUNS: u64 = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    for (store, mode) in [("memory", "spin"), ("memory", "sleep"), ("redb", "spin")] {
        let (server, key) = (Server::start_with(|serve| serve.args(["--store", store]))?, key(0));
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
        let (what, p99) =
            (format!("A guest that {mode}s, p99 in ms"), Spread::of_micros(micros).p99);
        match store {
            "memory" => results.add_limit(&what, p99, LIMIT),
            _ => results.add(
                &format!("{what}, with the commit"),
                p99,
                ("The limit", LIMIT),
                Goal::None,
            ),
        }
    }
    Ok(())
}
