//! Jobs and triggers as a scheduler holds them.

use crate::{JobSpec, Key, RunCounts, Schedule, Source, Timestamp, TriggerSpec};

/// A job's definition, which only applying a manifest changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub key: Key,
    pub source: Source,
    /// Its module is an uploaded one, its data is the declared data, and it lists no triggers.
    pub spec: JobSpec,
}

/// What commands and runs change about a job, apart from its data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JobState {
    /// Since when.
    pub paused: Option<Timestamp>,
    pub runs: RunCounts,
}

/// A trigger's definition.
#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    pub key: Key,
    pub job: Key,
    pub source: Source,
    pub spec: TriggerSpec,
    /// What `spec` describes, without its calendar.
    pub schedule: Schedule,
}
