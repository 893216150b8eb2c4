//! Measures the real binary, with default settings, beside its floors and peers in the same run.
//!
//!     cargo bench --bench bench [-- WORKLOAD... --no-peers]

mod bare;
mod burst;
mod chart;
mod cluster;
mod interfaces;
mod interrupt;
mod languages;
mod lateness;
mod million;
mod modules;
mod neighbour;
mod one_shots;
mod peers;
mod queries;
mod register;
mod results;
mod server;
mod start;
mod steady;
mod ten_times;
mod wide;
mod worker;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use results::Results;
use tickcell_host::Clock;
use tickcell_model::Timestamp;
use tickcell_testbed::Postgres;

/// The binary's, so that the floors have the same.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COUNTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/quickstart/counter.wasm");
const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/guests/probe.wasm");

const WORKLOADS: [&str; 16] = [
    "burst",
    "steady",
    "ten-times",
    "million",
    "register",
    "start",
    "languages",
    "modules",
    "worker",
    "cluster",
    "sizing",
    "neighbour",
    "interrupt",
    "one-shots",
    "wide",
    "interfaces",
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (flags, chosen): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('-'));
    ensure!(chosen.iter().all(|name| WORKLOADS.contains(&&**name)), "choose among {WORKLOADS:?}");
    let results = &mut Results::new(!flags.contains(&"--no-peers".into()));
    for workload in WORKLOADS {
        if !chosen.is_empty() && !chosen.contains(&workload.into()) {
            continue;
        }
        results.begin(workload);
        match workload {
            "burst" => burst::measure(results).await,
            "steady" => steady::measure(results).await,
            "ten-times" => ten_times::measure(results).await,
            "million" => million::measure(results).await,
            "register" => register::measure(results).await,
            "start" => start::measure(results).await,
            "languages" => languages::measure(results).await,
            "modules" => modules::measure(results).await,
            "worker" => worker::measure(results).await,
            "cluster" => cluster::measure(results).await,
            "sizing" => cluster::size().await,
            "neighbour" => neighbour::measure(results).await,
            "interrupt" => interrupt::measure(results).await,
            "one-shots" => one_shots::measure().await,
            "wide" => wide::measure().await,
            _ => interfaces::measure().await,
        }?;
    }
    print!("\n{results}");
    Ok(())
}

/// With its data on the disk that holds `target`, as a server's is.
fn postgres() -> Result<Postgres> {
    Postgres::start_in(env!("CARGO_TARGET_TMPDIR").as_ref())
}

fn now() -> Timestamp {
    Clock::System.now()
}

/// The value below which that share of `values` lies.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

async fn timed<T, E>(work: impl Future<Output = Result<T, E>>) -> Result<Duration, E> {
    let began = Instant::now();
    work.await.map(|_| began.elapsed())
}

/// The median of that many calls, in milliseconds.
async fn typical<T, E>(
    calls: usize,
    mut call: impl AsyncFnMut() -> Result<T, E>,
) -> Result<f64, E> {
    let mut times = Vec::new();
    for _ in 0..calls {
        // A call that is slow shows it soon enough.
        if times.iter().sum::<f64>() > 2000.0 {
            break;
        }
        times.push(timed(call()).await?.as_secs_f64() * 1000.0);
    }
    Ok(quantile(&mut times, 0.5))
}
