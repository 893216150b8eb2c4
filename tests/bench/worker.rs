//! The burst and the steady load through one worker on loopback, beside the same on the server.

use anyhow::Result;

use crate::{
    burst, quantile,
    results::{Goal, Results},
    server::Server,
    steady,
};

const ROUNDS: usize = 3;

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let rate = async |server| burst::rate(&server, burst::JOBS, |_| "counter.wasm".into()).await;
    let (mut local, mut remote) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        local.push(rate(Server::start()?).await?);
        remote.push(rate(Server::start()?.with_a_worker().await?).await?);
    }
    let (local, remote) = (quantile(&mut local, 0.5), quantile(&mut remote, 0.5));
    results.add("Runs a second", remote, ("burst", local), Goal::AtLeast(0.4));

    let local = steady::on(Server::start()?).await?;
    let remote = steady::on(Server::start()?.with_a_worker().await?).await?;
    println!("  on the server: {local}\n  on the worker: {remote}");
    let added = remote.p50 - local.p50;
    results.add(
        "Added to the median lateness, in ms",
        added,
        ("The limit", 1.0),
        Goal::AtMost(1.0),
    );
    Ok(())
}
