//! What small things cost through the library, the API and the command line.

use std::fs;

use anyhow::Result;
use serde_json::{Map, json};
use tickcell_host::Scheduler;
use tickcell_model::{
    Manifest,
    api::{Apply, KeyQuery, RunQuery},
};

use crate::{
    server::{Server, job, key},
    typical,
};

const CALLS: usize = 200;
const JOBS: usize = 100;

/// Times the call to the library, that to the API, and the command.
macro_rules! compare {
    ($server:ident, $command:literal, $library:expr, $api:expr) => {
        let library = typical(CALLS, async || $library.await).await?;
        let api = typical(CALLS, async || $api.await).await?;
        let command = typical(CALLS, async || $server.command($command.split(' '))).await?;
        println!("  | `{}` | {library:.2} | {api:.2} | {command:.1} |", $command);
    };
}

pub(crate) async fn measure() -> Result<()> {
    let (server, folder) = (Server::start()?, tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?);
    let scheduler = Scheduler::builder().data_dir(folder.path()).build().await?;
    let (tenant, client, counter) = (scheduler.default_tenant(), &server.client, crate::COUNTER);
    scheduler.start();
    tenant.add_module("counter", fs::read(counter)?).await?;
    client.add_module(&"counter".parse()?, fs::read(counter)?.into(), |_| {}).await?;

    let trigger = "trigger = [{ cron = '0 0 3 1 1 ? 2099' }]";
    let text: String = (0..JOBS).map(|index| job(index, "counter", trigger)).collect();
    server.write("jobs.toml", &text)?;
    let manifest: Manifest = tickcell_model::Document::new("jobs.toml", &text).parse()?;
    let apply = Apply::new("jobs.toml".into(), manifest, Default::default());
    let (key, edits) = (key(0), Map::from_iter([("k".to_owned(), json!(1))]));

    println!("  | With {JOBS} jobs, in ms | Library | API | Command |");
    compare!(server, "apply jobs.toml", tenant.apply(apply.clone()), client.apply(&apply));
    compare!(server, "status", tenant.status(), client.status());
    compare!(
        server,
        "job list",
        tenant.jobs(KeyQuery::default()),
        client.jobs(KeyQuery::default(), JOBS)
    );
    compare!(server, "job show job-0", tenant.job(&key), client.job(&key));
    compare!(
        server,
        "job data job-0 --set k=1",
        tenant.edit_data(&key, edits.clone()),
        client.edit_data(&key, &edits)
    );
    compare!(
        server,
        "job fire job-0 --wait",
        tenant.fire_and_wait(&key, Default::default()),
        client.fire_and_wait(&key, Default::default(), None)
    );
    compare!(
        server,
        "run list --limit 100",
        tenant.runs(RunQuery::default()),
        client.runs_up_to(RunQuery::default(), 100)
    );
    compare!(server, "export", tenant.export(), client.export());
    Ok(scheduler.shut_down().await?)
}
