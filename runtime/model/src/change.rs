use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    CalendarDef, CodeHash, Firing, FiringId, Job, JobDataMap, JobState, Key, LogLine,
    ModuleVersion, Name, Progress, Run, RunCounts, RunId, Source, Timestamp, Trigger,
};

/// One change to a tenant's stored state. Replaying a tenant's changes in order rebuilds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Tally(Tally),
    Code(CodeHash, Bytes),
    Module(ModuleVersion),
    Context(JobDataMap),
    PausedGroups(PausedGroups),
    Calendar(Arc<CalendarDef>),
    CalendarRemoved(Name),
    /// `None` forgets it.
    Retired(Key, Option<Retired>),
    Job(Arc<Job>),
    JobState(Key, JobState),
    JobData(Key, JobDataMap),
    /// Its triggers and firings are removed by changes of their own.
    JobRemoved(Key),
    Trigger(Arc<Trigger>),
    TriggerState {
        key: Key,
        progress: Progress,
        paused: Option<Timestamp>,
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

/// The groups in which whatever is added starts out paused. `*` stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PausedGroups {
    pub jobs: BTreeSet<String>,
    pub triggers: BTreeSet<String>,
}

/// What is left of a job that was not durable, so that its manifest does not fire it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retired {
    pub source: Source,
    /// The schedules that it had finished, in words.
    pub triggers: BTreeMap<Key, String>,
}
