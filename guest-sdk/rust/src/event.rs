use std::time::SystemTime;

use crate::{
    Outcome, Value,
    plugin_bindings::exports::tickcell::job::hooks,
    value::{json, system_time},
};

/// Something that has happened, and is on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// Such as `run_finished`.
    pub kind: String,
    pub at: SystemTime,
    /// `None` if it concerns the scheduler as a whole.
    pub tenant: Option<String>,
    pub job: Option<String>,
    pub trigger: Option<String>,
    pub group: Option<String>,
    pub run: Option<Run>,
    pub message: Option<String>,
}

/// One attempt at a firing, as a plugin sees it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    pub tenant: String,
    pub id: String,
    pub firing_id: String,
    pub job: String,
    /// `None` for a manual firing.
    pub trigger: Option<String>,
    pub attempt: u32,
    pub recovering: bool,
    pub scheduled_at: SystemTime,
    /// `None` while it is live.
    pub outcome: Option<Outcome>,
    pub result: Value,
    pub error: Option<String>,
}

impl Event {
    pub(crate) fn new(event: hooks::Event) -> Self {
        let hooks::Event { kind, at, tenant, job, trigger, group, run, message } = event;
        let run = run.map(|run| Run::new(tenant.clone().unwrap_or_default(), run));
        Self { kind, at: system_time(at), tenant, job, trigger, group, run, message }
    }
}

impl Run {
    pub(crate) fn new(tenant: String, run: hooks::Run) -> Self {
        Self {
            tenant,
            id: run.id,
            firing_id: run.firing_id,
            job: run.job,
            trigger: run.trigger,
            attempt: run.attempt,
            recovering: run.recovering,
            scheduled_at: system_time(run.scheduled_at),
            outcome: run.outcome,
            result: json(run.result),
            error: run.error,
        }
    }
}
