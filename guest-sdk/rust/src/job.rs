use std::{collections::BTreeMap, fmt::Display};

use crate::{
    Context, Error, JobDataMap, Level, Parent, Result, Scheduler, Value,
    host::{context, control, report},
    value,
};

/// A run's way to its scheduler.
pub struct Job(pub(crate) ());

impl Job {
    pub fn data(&self) -> JobDataMap {
        JobDataMap(())
    }

    pub fn context(&self) -> Context {
        Context::current()
    }

    pub fn parent(&self) -> Option<Parent> {
        Parent::current()
    }

    /// The map that all of the tenant's jobs can read.
    pub fn tenant_context(&self) -> Result<BTreeMap<String, Value>> {
        Ok(value::decode_entries(context::tenant_context())?)
    }

    /// One of the job's `secrets`, which is also the environment variable of that name.
    pub fn secret(&self, name: &str) -> Result<String> {
        #[cfg(target_family = "wasm")]
        let value = std::env::var(name).ok();
        #[cfg(not(target_family = "wasm"))]
        let value = crate::testing::calls::secret(name);
        value.ok_or_else(|| Error::new(format_args!("add {name:?} to the job's secrets")))
    }

    pub fn scheduler(&self) -> Scheduler {
        Scheduler(())
    }

    pub fn log(&self, level: Level, message: impl Display) {
        report::log(level, &message.to_string());
    }

    /// Says how far the run has come, in place of what it said before.
    pub fn progress(&self, done: u64, total: Option<u64>, message: &str) {
        report::progress(done, total, message);
    }

    /// Whether the run has been interrupted. A job that has asked before gets a few seconds to
    /// checkpoint and return. Any other is stopped at once.
    pub fn stop_requested(&self) -> bool {
        control::stop_requested()
    }
}
