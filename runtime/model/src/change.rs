use std::sync::Arc;

use bytes::Bytes;

use crate::{
    CodeHash, Firing, FiringId, Job, JobDataMap, JobState, Key, LogLine, ModuleVersion, Progress,
    Run, RunCounts, RunId, Trigger,
};

/// One change to a tenant's stored state. Replaying a tenant's changes in order rebuilds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Tally(Tally),
    Code(CodeHash, Bytes),
    Module(ModuleVersion),
    Job(Arc<Job>),
    JobState(Key, JobState),
    JobData(Key, JobDataMap),
    /// Its triggers and firings are removed by changes of their own.
    JobRemoved(Key),
    Trigger(Arc<Trigger>),
    TriggerState {
        key: Key,
        progress: Progress,
        paused: bool,
    },
    TriggerRemoved(Key),
    Firing(Arc<Firing>),
    FiringEnded(FiringId),
    /// A run with its outcome.
    Run(Arc<Run>),
    Log(RunId, Vec<LogLine>),
}

/// A tenant's counters, which outlive its jobs and its history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub last_run: RunId,
    pub last_firing: FiringId,
    pub runs: RunCounts,
}
