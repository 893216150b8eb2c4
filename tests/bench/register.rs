//! Adding jobs with a cron trigger each.

use std::time::Instant;

use anyhow::Result;
use serde_json::{from_value, json};

use crate::{
    peers::Peer,
    results::{Goal, Results},
    server::{Server, job},
};

const ONE_BY_ONE: usize = 10_000;
const IN_A_MANIFEST: usize = 100_000;

fn cron(index: usize) -> String {
    format!("{} {} {} * * ?", index % 60, index / 60 % 60, index / 3600 % 24)
}

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let server = Server::start()?;
    server.client.standby().await?;
    server.apply(&server.client, [job(0, "counter.wasm", "")].into_iter())?;

    let began = Instant::now();
    for index in 0..ONE_BY_ONE {
        let trigger = json!([{ "cron": cron(index) }]);
        let spec =
            json!({ "name": format!("put-{index}"), "module": "counter", "trigger": trigger });
        server.client.put_job(&from_value(spec)?).await?;
    }
    let ours = ONE_BY_ONE as f64 / began.elapsed().as_secs_f64();
    let theirs = (Peer::QuartzOnPostgres, |peer: Peer| peer.register(ONE_BY_ONE as u32));
    results.add_beside("Jobs a second, from one HTTP client", ours, theirs, Goal::AtLeast(2.0))?;

    let began = Instant::now();
    let entry =
        |index| job(index, "counter", &format!("trigger = [{{ cron = '{}' }}]", cron(index)));
    server.apply(&server.client, (1..=IN_A_MANIFEST).map(entry))?;
    let ours = IN_A_MANIFEST as f64 / began.elapsed().as_secs_f64();
    let theirs = (Peer::QuartzInMemory, |peer: Peer| peer.register(IN_A_MANIFEST as u32));
    results.add_beside("Jobs a second, through `apply`", ours, theirs, Goal::AtLeast(2.0))
}
