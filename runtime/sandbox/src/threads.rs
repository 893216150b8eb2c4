//! The threads that guests run on, which give way when the processors are all taken.

use std::io;

use tokio::runtime::{Builder, Runtime};

/// A guest that spins must not keep the driver or the API from a processor.
#[cfg(target_os = "linux")]
const GUESTS_NICENESS: i32 = 5;

pub fn guests_runtime() -> io::Result<Runtime> {
    Builder::new_multi_thread()
        .thread_name("tickcell-guests")
        .on_thread_start(give_way_to_the_scheduler)
        // New runs go before those that have used up a slice.
        .global_queue_interval(1)
        .enable_all()
        .build()
}

/// Only on Linux does each thread have a priority of its own.
fn give_way_to_the_scheduler() {
    #[cfg(target_os = "linux")]
    if let Ok(process) = rustix::process::getpriority_process(Some(rustix::process::getpid())) {
        // Not by a step, since a new thread has the priority of the one that started it.
        rustix::process::setpriority_process(None, process + GUESTS_NICENESS).ok();
    }
}

/// Runs `work` where it holds up no other task.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
