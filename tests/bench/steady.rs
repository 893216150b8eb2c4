//! A thousand jobs that each fire every second.

use std::{path::Path, process::Command, time::Duration};

use anyhow::{Result, ensure};

use crate::{
    lateness::{self, SECONDS, Spread},
    peers::Peer,
    results::{Goal, Results},
    server::Server,
};

const JOBS: u32 = 1000;
const WHAT: &str = "Lateness, p99 in ms";

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let ours = on(Server::start()?).await?;
    println!("  spread over the second: {ours}");
    ensure!(ours.early == 0, "runs began early");
    results.steady = Some(ours.p99);
    for (peer, what, jobs, goal) in [
        (Peer::QuartzInMemory, WHAT, JOBS, Goal::None),
        (
            Peer::QuartzOnPostgres,
            "The same, at ten times the peer's load",
            JOBS / 10,
            Goal::AtMost(0.5),
        ),
    ] {
        let measure = |peer: Peer| {
            let theirs = Spread::of_micros(peer.steady(jobs, SECONDS)?);
            println!("  {peer}: {theirs}");
            Ok(theirs.p99)
        };
        results.add_beside(what, ours.p99, (peer, measure), goal)?;
    }

    let server = Server::start()?;
    let at_once = lateness::measure(&server, &server.client, JOBS, Duration::ZERO).await?;
    println!("  all at the same instant: {at_once}");

    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("slow_sync.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/slow_sync.c");
    let built =
        Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status()?;
    ensure!(built.success(), "{source} does not compile");
    let slow = on(Server::start_with(|serve| serve.env("LD_PRELOAD", library))?).await?;
    println!("  with 5 ms added to each sync: {slow}");
    results.add("The same, with 5 ms added to each sync", slow.p99, ("One sync", 5.0), Goal::None);
    Ok(())
}

pub(crate) async fn on(server: Server) -> Result<Spread> {
    lateness::measure(&server, &server.client, JOBS, Duration::from_secs(1) / JOBS).await
}
