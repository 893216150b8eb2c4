//! How long a guest goes on after a client has asked for it to stop.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tickcell_host::Clock;
use tickcell_model::{Key, Outcome, RunId, RunState};

use crate::{
    server::{Server, job},
    spread,
};

const RUNS: u64 = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(crate) async fn measure() -> Result<()> {
    println!("interrupt: from sending the request to the guest's end, with HTTP and the commit");
    for mode in ["spin", "sleep"] {
        let (server, key): (_, Key) = (Server::start()?, "job-0".parse()?);
        let (client, mut micros) = (&server.client, Vec::new());
        server.apply(client, [job(0, "probe", &format!("data.do = '{mode}'"))].into_iter())?;
        for id in (1..=RUNS).map(RunId) {
            client.fire(&key, Default::default(), None).await?;
            while client.log(id, 0).await?.lines.is_empty() {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            let asked = Clock::System.now();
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
        println!("  a guest that {mode}s: {}", spread(micros));
    }
    Ok(())
}
