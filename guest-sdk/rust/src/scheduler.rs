use std::time::SystemTime;

use serde::Serialize;

use crate::{
    Error, Result,
    bindings::tickcell::job::scheduler::LiveRun as Listed,
    host::scheduler,
    value::{encode_entries, micros, system_time},
};

/// The tenant's own scheduler. A job needs `scheduler = ["read", "write"]` in its manifest, or the
/// one of them that a call names.
///
/// Calls take effect at once, and stay though the run fails. `data` is a map or a struct, or `()`.
pub struct Scheduler(pub(crate) ());

#[derive(Clone, Debug)]
pub struct LiveRun {
    pub run_id: String,
    pub firing_id: String,
    pub job: String,
    pub trigger: Option<String>,
    pub attempt: u32,
    pub scheduled_at: SystemTime,
}

impl Scheduler {
    /// Newest first, with the caller's own. Needs `read`.
    pub fn live_runs(&self) -> Result<Vec<LiveRun>> {
        let convert = |run: Listed| LiveRun {
            run_id: run.run_id,
            firing_id: run.firing_id,
            job: run.job,
            trigger: run.trigger,
            attempt: run.attempt,
            scheduled_at: system_time(run.scheduled_at),
        };
        Ok(scheduler::live_runs().map_err(Error::from_host)?.into_iter().map(convert).collect())
    }

    /// Fires a job now, and returns the firing's id. Needs `write`.
    pub fn fire(&self, job: &str, data: impl Serialize) -> Result<String> {
        scheduler::fire(job, &encode_entries(data)?).map_err(Error::from_host)
    }

    /// Gives a job a one-shot trigger, and returns its key. Passing the same `name` again replaces
    /// that trigger, so a run that is repeated does not schedule twice. Needs `write`.
    pub fn schedule_once(
        &self,
        job: &str,
        at: SystemTime,
        name: Option<&str>,
        data: impl Serialize,
    ) -> Result<String> {
        scheduler::schedule_once(job, micros(at), name, &encode_entries(data)?)
            .map_err(Error::from_host)
    }
}
