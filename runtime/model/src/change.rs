use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    Activity, Alert, AuditEntry, CalendarDef, Channel, Code, CodeHash, Firing, FiringId, Health,
    Job, JobDataMap, JobState, Key, LogLine, ModuleVersion, Name, Pause, Period, PoolDef, Progress,
    Run, RunCounts, RunId, Secret, Source, TenantDef, Timestamp, TokenInfo, Trigger, Usage,
};

/// One change to a tenant's stored state. Replaying a tenant's changes in order rebuilds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Tally(Tally),
    Tenant(Arc<TenantDef>),
    /// By the hash of the token. `None` revokes it.
    Token(CodeHash, Option<Arc<TokenInfo>>),
    Secret(Name, Option<Arc<Secret>>),
    Pool(Name, Option<Arc<PoolDef>>),
    Audit(AuditEntry),
    /// The running sum for an hour. The number goes up whenever the hour changes, so that a clock
    /// which steps back overwrites nothing.
    Usage(u64, Usage),
    /// The running sum for the present period.
    Activity(Period, Activity),
    Channel(Name, Option<Arc<Channel>>),
    /// By its channel and its number. `None` takes it out of the queue.
    Alert(Name, u64, Option<Arc<Alert>>),
    Health(Key, Option<Arc<Health>>),
    /// By its idempotency key. `None` forgets it.
    KeyedFiring(Arc<str>, Option<KeyedFiring>),
    Code(Code),
    CodeChunk(CodeHash, u32, Bytes),
    CodeRemoved(Code),
    Module(ModuleVersion),
    ModuleRemoved(ModuleVersion),
    Context(JobDataMap),
    PausedGroups(PausedGroups),
    Calendar(Arc<CalendarDef>),
    CalendarRemoved(Name),
    /// `None` forgets it.
    Retired(Key, Option<Retired>),
    Job(Job),
    JobState(Key, JobState),
    JobData(Key, JobDataMap),
    /// Its triggers and firings are removed by changes of their own.
    JobRemoved(Key),
    Trigger(Trigger),
    TriggerState {
        key: Key,
        progress: Progress,
        paused: Option<Arc<Pause>>,
    },
    TriggerRemoved(Key),
    Firing(Arc<Firing>),
    FiringEnded(FiringId),
    /// A run with its outcome.
    Run(Arc<Run>),
    Log(Arc<Run>, Arc<[LogLine]>),
}

/// A tenant's counters, which outlive its jobs and its history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub last_run: RunId,
    pub last_firing: FiringId,
    pub last_audit: u64,
    pub last_alert: u64,
    pub runs: RunCounts,
    /// The most that a run has started after it got its id, or that the clock has stepped back. A
    /// later id never has a time that is earlier by more than twice this.
    pub disorder: Duration,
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

/// A manual firing that was asked for with an idempotency key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyedFiring {
    pub firing: FiringId,
    pub at: Timestamp,
    /// Of the job and the data, to tell a repeat from another request with the same key.
    pub digest: CodeHash,
    /// None of its runs has an id as low as this.
    pub after_run: RunId,
}
