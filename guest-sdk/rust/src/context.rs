use std::time::SystemTime;

use crate::{
    Outcome, Value,
    bindings::tickcell::job::context::ParentFiring,
    host::context,
    value::{json, system_time},
};

/// Why, and for when, this run takes place.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// The job's `group/name`.
    pub job: String,
    pub description: String,
    /// `None` for a manual firing.
    pub trigger: Option<String>,
    /// The same through retries and recovery. With the shard's index, it is the key that makes an
    /// effect outside tickcell idempotent.
    pub firing_id: String,
    pub run_id: String,
    /// Counts from 1.
    pub attempt: u32,
    pub refire_count: u32,
    /// Whether an earlier run of this firing was cut off, perhaps after some of its effects.
    pub recovering: bool,
    pub scheduled_at: SystemTime,
    pub started_at: SystemTime,
    /// The trigger's time before this one.
    pub previous_fire: Option<SystemTime>,
    /// The trigger's time after this one.
    pub next_fire: Option<SystemTime>,
    /// Counts from 0.
    pub shard_index: u32,
    pub shard_count: u32,
}

impl Context {
    pub(crate) fn current() -> Self {
        let run = context::current();
        Self {
            job: run.job,
            description: run.description,
            trigger: run.trigger,
            firing_id: run.firing_id,
            run_id: run.run_id,
            attempt: run.attempt,
            refire_count: run.refire_count,
            recovering: run.recovering,
            scheduled_at: system_time(run.scheduled_at),
            started_at: system_time(run.started_at),
            previous_fire: run.previous_fire.map(system_time),
            next_fire: run.next_fire.map(system_time),
            shard_index: run.shard_index,
            shard_count: run.shard_count,
        }
    }
}

/// The firing whose end set off this one, through an `after` trigger.
#[derive(Clone, Debug)]
pub struct Parent {
    pub job: String,
    pub firing_id: String,
    pub outcome: Outcome,
    pub result: Value,
    pub error: Option<String>,
}

impl Parent {
    pub(crate) fn current() -> Option<Self> {
        let ParentFiring { job, firing_id, outcome, result, error } = context::parent()?;
        Some(Self { job, firing_id, outcome, result: json(result), error })
    }
}
