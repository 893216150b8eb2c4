//! Measures the real binary, with default settings, beside bare wasmtime in the same run.
//!
//!     cargo bench --bench bench [-- burst|steady]

mod bare;
mod burst;
mod server;
mod steady;

use anyhow::Result;

/// The binary's, so that the floor has the same.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COUNTER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/quickstart/counter.wasm");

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
    Ok(())
}

/// The value below which that share of `sorted` lies.
fn quantile<T: Copy>(sorted: &[T], share: f64) -> T {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
