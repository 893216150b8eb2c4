//! A million jobs with a daily cron trigger each.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde_json::{Value, from_value, json};
use tickcell_client::Client;
use tickcell_model::api::{IfExists, TriggerBatch};

use crate::{
    burst, now,
    peers::Peer,
    queries,
    results::{Goal, Results},
    server::{Server, job, key, wait_for_successes},
};

const JOBS: usize = 1_000_000;
const JOBS_PER_FILE: usize = 100_000;
/// A million would take 12 GB.
const PEERS_JOBS: u32 = 200_000;
const RUNS_EACH: usize = 5;
/// For the journal to be folded, and the memory of an upload to be given back.
const SETTLING: Duration = Duration::from_secs(20);
const IDLE: Duration = Duration::from_secs(30);

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let mut server = with_jobs(JOBS)?;
    tokio::time::sleep(SETTLING).await;
    let applied = server.resident_memory()?;

    let scan = bare_scan()?.as_secs_f64();
    let ready = server.kill_and_start()?.as_secs_f64();
    ensure!(server.client.status().await?.triggers == JOBS, "some are missing");
    results.add("Ready after `kill -9`, in s", ready, ("A bare scan", scan), Goal::AtMost(8.0));

    tokio::time::sleep(SETTLING).await;
    let before = server.processor_time()?;
    tokio::time::sleep(IDLE).await;
    let share = (server.processor_time()? - before).div_duration_f64(IDLE);
    results.add_limit("Idle, in % of a core", 100.0 * share, 0.5);

    let loaded = server.resident_memory()?;
    println!("  {applied} once applied, {loaded} once loaded");
    let theirs = |peer: Peer| {
        let (heap, resident) = peer.memory(PEERS_JOBS)?;
        println!("  {peer}: {} resident bytes a job", resident / u64::from(PEERS_JOBS));
        Ok(heap as f64 / f64::from(PEERS_JOBS))
    };
    let each = applied.max(loaded).0 as f64 / JOBS as f64;
    let (what, peer) = ("Resident bytes a job, beside live heap", (Peer::QuartzInMemory, theirs));
    results.add_beside(what, each, peer, Goal::AtMost(0.05))?;

    let alone = burst::rate(&Server::start()?, burst::JOBS, |_| "counter.wasm".into()).await?;
    let some = (0..JOBS).step_by(JOBS / burst::JOBS);
    let rate = fire(&server.client, some, "once", 1).await?;
    results.add("A burst of a tenth, in runs a second", rate, ("burst", alone), Goal::AtLeast(0.5));
    let rate = fire(&server.client, 0..JOBS, "all", RUNS_EACH).await?;
    results.add(
        "All of them five times, in runs a second",
        rate,
        ("burst", alone),
        Goal::AtLeast(0.5),
    );
    tokio::time::sleep(SETTLING).await;
    println!(
        "  {} of memory then, and {} of files",
        server.resident_memory()?,
        server.file_size()?
    );

    let small = with_jobs(1000)?;
    fire(&small.client, 0..1000, "all", RUNS_EACH).await?;
    tokio::time::sleep(SETTLING / 2).await;
    results.begin("queries");
    queries::compare(results, &server, &small).await
}

/// Their times are spread over the day, but for the next hour.
fn with_jobs(jobs: usize) -> Result<Server> {
    let (server, first) = (Server::start()?, now().seconds() as usize + 3600);
    let daily = |index: usize| {
        let time = first + index % (23 * 3600);
        let cron = format!("{} {} {} * * ?", time % 60, time / 60 % 60, time / 3600 % 24);
        job(index, "counter.wasm", &format!("trigger = [{{ cron = '{cron}' }}]"))
    };
    for start in (0..jobs).step_by(JOBS_PER_FILE) {
        server.apply(&server.client, (start..jobs.min(start + JOBS_PER_FILE)).map(daily))?;
    }
    Ok(server)
}

/// Gives each job another trigger, due at one instant. Returns runs a second.
async fn fire(
    client: &Client,
    jobs: impl Iterator<Item = usize>,
    group: &str,
    times: usize,
) -> Result<f64> {
    let (jobs, before) = (Vec::from_iter(jobs), client.status().await?.runs);
    let due = now() + Duration::from_secs(8 + jobs.len() as u64 / 50_000);
    for jobs in jobs.chunks(JOBS_PER_FILE) {
        let trigger = |&index: &usize| {
            let (job, name) = (key(index), format!("job-{index}"));
            json!({ "job": job, "group": group, "name": name, "start": due, "every": "1ms",
                    "times": times, "misfire": "catch-up" })
        };
        let triggers = from_value(jobs.iter().map(trigger).collect::<Value>())?;
        client.add_triggers(&TriggerBatch { triggers, if_exists: IfExists::Fail }).await?;
    }
    ensure!(now() < due, "the triggers were not in place in time");
    tokio::time::sleep(due.since(now())).await;
    let (runs, before) = (jobs.len() * times, before[tickcell_model::Outcome::Succeeded] as usize);
    Ok(runs as f64 / wait_for_successes(client, before + runs).await?.since(due).as_secs_f64())
}

/// Opens a redb file with a row of 200 bytes for each job, and reads them all.
fn bare_scan() -> Result<Duration> {
    const ROWS: TableDefinition<&str, &[u8]> = TableDefinition::new("rows");
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let database = Database::create(&file)?;
    let transaction = database.begin_write()?;
    let mut rows = transaction.open_table(ROWS)?;
    (0..JOBS).try_for_each(|index| rows.insert(key(index).as_str(), &[1; 200][..]).map(drop))?;
    drop(rows);
    transaction.commit()?;
    drop(database);

    let began = Instant::now();
    let (database, mut bytes) = (Database::open(&file)?, 0);
    for row in database.begin_read()?.open_table(ROWS)?.iter()? {
        bytes += row?.1.value().len();
    }
    ensure!(bytes == 200 * JOBS, "some rows are missing");
    Ok(began.elapsed())
}
