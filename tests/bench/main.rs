//! Measures the real binary, with default settings, beside bare wasmtime in the same run.
//!
//!     cargo bench --bench bench [-- burst|steady|neighbour|interrupt|one-shots|languages]

mod bare;
mod burst;
mod interrupt;
mod languages;
mod neighbour;
mod one_shots;
mod server;
mod steady;

use anyhow::Result;

/// The binary's, so that the floor has the same.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COUNTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/quickstart/counter.wasm");
const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/guests/probe.wasm");

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let chosen: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let is_chosen =
        |workload: &str| chosen.is_empty() || chosen.iter().any(|name| name == workload);
    if is_chosen("burst") {
        burst::measure().await?;
    }
    if is_chosen("steady") {
        steady::measure().await?;
    }
    if is_chosen("neighbour") {
        neighbour::measure().await?;
    }
    if is_chosen("interrupt") {
        interrupt::measure().await?;
    }
    if is_chosen("languages") {
        languages::measure().await?;
    }
    if is_chosen("one-shots") {
        one_shots::measure().await?;
    }
    Ok(())
}

/// The value below which that share of `sorted` lies.
fn quantile<T: Copy>(sorted: &[T], share: f64) -> T {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// The median, the 99th percentile and the most of some microseconds, in milliseconds.
fn spread(mut micros: Vec<i64>) -> String {
    micros.sort_unstable();
    let [p50, p99, max] = [0.5, 0.99, 1.0].map(|share| quantile(&micros, share) as f64 / 1000.0);
    format!("p50 {p50:.2} ms, p99 {p99:.2} ms, max {max:.2} ms")
}
