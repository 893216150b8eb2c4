//! Nodes on PostgreSQL: how soon another takes over, and what tenants and triggers cost.

use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::Signal;
use tickcell_client::Client;
use tickcell_model::{Name, Outcome, RunState, Timestamp, api::RunQuery};
use tickcell_testbed::Postgres;
use tokio::time::sleep;

use crate::{
    now,
    results::{Results, figure},
    server::{Server, job, wait_for_successes},
    timed,
};

const ROUNDS: usize = 5;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Long enough for the journal to be folded, and for the allocator to give back what it can.
const SETTLING: Duration = Duration::from_secs(12);
const RUNS: usize = 100_000;

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    for (signal, what, limit) in [
        (Signal::KILL, "From a node's death to the next run, in s", 7.0),
        (Signal::TERM, "The same after a clean shutdown", 1.0),
    ] {
        let mut worst = 0f64;
        for round in 0..ROUNDS {
            worst = worst.max(takeover(signal, round).await?.as_secs_f64());
        }
        results.add_limit(what, worst, limit);
    }
    Ok(())
}

/// The other node has never seen the module, so this includes compiling it.
async fn takeover(signal: Signal, round: usize) -> Result<Duration> {
    let postgres = crate::postgres()?;
    let owner = Server::on(&postgres)?;
    let jobs = (0..100).map(|index| job(index, "counter.wasm", "trigger = [{ every = '100ms' }]"));
    owner.apply(&owner.client, jobs)?;
    let heir = owner.another_node(&postgres)?;
    // Each round meets another moment between two beats.
    sleep(Duration::from_millis(2000 + 110 * round as u64)).await;

    let signalled_at = now();
    owner.signal(signal)?;
    while heir.client.nodes().await?.len() > 1 {
        sleep(POLL_INTERVAL).await;
    }
    sleep(Duration::from_secs(1)).await;
    // The old node may start a few more, so this goes by the longest time with no start.
    let state = Some(RunState::Ended(Outcome::Succeeded));
    let query = RunQuery { since: Some(signalled_at), state, ..RunQuery::default() };
    let runs = heir.client.runs_up_to(query, usize::MAX).await?;
    let mut starts: Vec<Timestamp> = runs.iter().filter_map(|run| run.started_at).collect();
    starts.push(signalled_at);
    starts.sort_unstable();
    let gap = starts.windows(2).max_by_key(|pair| pair[1].since(pair[0]));
    Ok(gap.context("nothing ran after the signal")?[1].since(signalled_at))
}

/// Prints what the sizing table is worked out from.
pub(crate) async fn size() -> Result<()> {
    println!(
        "| Tenants | Jobs each | Memory in MiB | Tables in MiB | Idle, in % of a core | Taken over in s |"
    );
    for (tenants, jobs) in [(1, 0), (10_000, 0), (200, 5_000)] {
        let postgres = crate::postgres()?;
        let first = Server::on(&postgres)?;
        for number in 1..=tenants {
            let client = first.stranger(&format!("tenant-{number}")).await?;
            let daily = |index| format!("trigger = [{{ cron = '0 {} 3 1 1 ?' }}]", index % 60);
            if jobs > 0 {
                first.apply(&client, (0..jobs).map(|it| job(it, "counter.wasm", &daily(it))))?;
            }
        }
        sleep(SETTLING).await;
        let heir = first.another_node(&postgres)?;
        first.signal(Signal::TERM)?;
        let taken_over = timed(all_answer(&heir, tenants)).await?;

        sleep(SETTLING).await;
        let before = heir.all_processor_time()?;
        sleep(Duration::from_secs(5)).await;
        let idle = heir.all_processor_time()?.saturating_sub(before).as_secs_f64() * 20.0;
        let (memory, stored) = (heir.resident_memory()?.0 as f64, stored(&postgres)?);
        let [memory, stored, idle, taken_over] =
            [memory / MIB, stored / MIB, idle, taken_over.as_secs_f64()].map(figure);
        println!("| {tenants} | {jobs} | {memory} | {stored} | {idle} | {taken_over} |");
    }
    size_of_runs().await
}

const MIB: f64 = (1 << 20) as f64;

async fn all_answer(node: &Server, tenants: usize) -> Result<()> {
    let has_all = format!("\ntickcell_tenants {}\n", tenants + 1);
    let browser = node.browser().await?;
    while !browser.get(node.url.join("metrics")?).send().await?.text().await?.contains(&has_all) {
        sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

/// A hundred tenants fire 5,000 jobs a second between them.
async fn size_of_runs() -> Result<()> {
    let postgres = crate::postgres()?;
    let (node, mut clients) = (Server::on(&postgres)?, Vec::<Client>::new());
    node.client.standby().await?;
    for number in 0..100 {
        let name: Name = node.stranger(&format!("tenant-{number}")).await?.tenant().clone();
        let client = node.client.clone().for_tenant(name);
        let trigger = "trigger = [{ every = '1s', times = 20, misfire = 'restart', misfire_threshold = '1s' }]";
        node.apply(&client, (0..RUNS / 100 / 20).map(|index| job(index, "counter.wasm", trigger)))?;
        clients.push(client);
    }
    sleep(SETTLING).await;
    let log = || {
        Ok::<f64, anyhow::Error>(postgres.query("SELECT pg_current_wal_lsn() - '0/0'")?.parse()?)
    };
    let before = [stored(&postgres)?, log()?, node.all_processor_time()?.as_secs_f64()];
    node.client.start(Default::default()).await?;
    for client in &clients {
        wait_for_successes(client, RUNS / 100).await?;
    }
    sleep(SETTLING).await;
    let after = [stored(&postgres)?, log()?, node.all_processor_time()?.as_secs_f64()];
    let [stored, log, time] = [0, 1, 2].map(|index| (after[index] - before[index]) / RUNS as f64);
    let [stored, log, time] = [stored, log, time * 1e6].map(figure);
    println!(
        "A run takes {stored} bytes of rows, {log} of the write-ahead log, and {time} µs of the node"
    );
    Ok(())
}

/// Without the room that vacuuming has yet to free.
fn stored(postgres: &Postgres) -> Result<f64> {
    let sql = "SELECT sum(length(key) + length(value))
        FROM (TABLE tickcell_pages UNION ALL TABLE tickcell_journal) entries";
    Ok(postgres.query(sql)?.parse()?)
}
