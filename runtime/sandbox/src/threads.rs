//! Which threads give way when the processors are all taken.

/// A guest that spins must not keep the driver or the API from a processor.
#[cfg(target_os = "linux")]
const GUESTS_NICENESS: i32 = 5;

/// Only on Linux does each thread have a priority of its own.
pub(crate) fn give_way_to_the_scheduler() {
    #[cfg(target_os = "linux")]
    if let Ok(process) = rustix::process::getpriority_process(Some(rustix::process::getpid())) {
        // Not by a step, since a new thread has the priority of the one that started it.
        rustix::process::setpriority_process(None, process + GUESTS_NICENESS).ok();
    }
}
