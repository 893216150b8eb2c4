//! Ten thousand runs a second for ten minutes, while history is trimmed.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use serde_json::{from_value, json};
use tickcell_model::{RunId, api::RunQuery};

use crate::{
    lateness::{LEAD, Spread, every_second},
    now, quantile,
    results::{Goal, Results},
    server::{Server, key, wait_for_successes},
    steady,
};

const JOBS: u32 = 10_000;
const MINUTES: u32 = 10;
/// The default would not be full in that time. This holds about three minutes.
const HISTORY: &str = "256MiB";
/// Reading every run back would be a load of its own. These are 2 ms apart, so no stall is missed.
const SAMPLED_EVERY: usize = 20;

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let steady = match results.steady {
        Some(p99) => p99,
        None => steady::on(Server::start()?).await?.p99,
    };
    let (server, second) = (Server::start()?, Duration::from_secs(1));
    let (client, start) = (&server.client, now() + LEAD);
    client.set_tenant(&from_value(json!({ "quotas": { "history": HISTORY } }))?).await?;
    server.schedule(client, every_second(JOBS, MINUTES * 60, second / JOBS, start), start).await?;

    let sampled = || (0..JOBS as usize).step_by(SAMPLED_EVERY);
    let mut pace = tokio::time::interval(60 * second / sampled().count() as u32);
    let (mut runs, mut sizes) = (BTreeMap::new(), Vec::new());
    for minute in 1..=MINUTES + 1 {
        let mut memory = Vec::new();
        for job in sampled() {
            memory.push((server.resident_memory()?.0 >> 20) as f64);
            if minute <= MINUTES {
                pace.tick().await;
            }
            let query = RunQuery { job: Some(key(job)), ..RunQuery::default() };
            let ended =
                client.runs_up_to(query, 70).await?.into_iter().filter(|run| run.succeeded());
            runs.extend(ended.map(|run| (run.id, run)));
        }
        if minute <= MINUTES {
            // Memory goes up and down with each fold.
            let (memory, files) = (quantile(&mut memory, 0.5), server.file_size()?.0 >> 20);
            println!("  minute {minute}: a median of {memory} MiB of memory, {files} MiB of files");
            sizes.push([memory, files as f64]);
        }
        if minute == MINUTES {
            wait_for_successes(client, (JOBS * MINUTES * 60) as usize).await?;
        }
    }
    ensure!(runs.len() == sampled().count() * MINUTES as usize * 60, "some runs were not read");
    ensure!(client.run(RunId(1)).await.is_err(), "nothing was trimmed");

    let late = Spread::of_runs(&Vec::from_iter(runs.into_values()))?;
    println!("  {late}");
    results.add("Lateness, p99 in ms", late.p99, ("steady", steady), Goal::AtMost(4.0));
    results.add_limit("The longest stall, in ms", late.most, 50.0);
    for (index, what) in
        ["Memory in minutes 9 and 10, in MiB", "The same for files"].iter().enumerate()
    {
        let [earlier, later] = [&sizes[4..6], &sizes[8..]]
            .map(|sizes| sizes.iter().map(|size| size[index]).fold(0.0, f64::max));
        results.add(what, later, ("Minutes 5 and 6", earlier), Goal::AtMost(1.1));
    }
    Ok(())
}
