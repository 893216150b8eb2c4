//! What callers send to a scheduler and get back, through the library or over HTTP.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    CodeHash, FiringId, JobDataMap, JobSpec, Key, LogLine, Manifest, ModuleRef, Problems, Run,
    RunCounts, RunId, RunState, Source, Timestamp, TriggerSpec,
};

const DEFAULT_PAGE_SIZE: usize = 100;
pub const MAX_PAGE_SIZE: usize = 1000;

/// A manifest to apply.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    pub source: Source,
    pub manifest: Manifest,
    /// The uploaded code for each `.wasm` path in the manifest.
    #[serde(default)]
    pub files: BTreeMap<String, CodeHash>,
}

impl Apply {
    pub fn new(source: Source, manifest: Manifest, files: BTreeMap<String, CodeHash>) -> Self {
        Self { source, manifest, files }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applied {
    pub changes: Vec<AppliedChange>,
    /// How many of the manifest's jobs and triggers were already as it says.
    pub unchanged: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppliedChange {
    pub action: Action,
    pub kind: Kind,
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Created,
    Updated,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Module,
    Job,
    Trigger,
}

impl fmt::Display for AppliedChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.action.serialize(&mut *f)?;
        f.write_str(" ")?;
        self.kind.serialize(&mut *f)?;
        write!(f, " {}", self.key)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Uploaded {
    pub hash: CodeHash,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub jobs: usize,
    pub triggers: usize,
    pub running: usize,
    /// Firings that wait for a run.
    pub waiting: usize,
    pub runs: RunCounts,
}

/// Part of a list. `next`, if there is more, is the `cursor` to ask with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page<T, Cursor> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

/// Which page of a list that is in the order of its keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KeyQuery {
    pub cursor: Option<Key>,
    pub limit: Option<usize>,
}

/// Which runs to list, newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunQuery {
    pub job: Option<Key>,
    pub state: Option<RunState>,
    /// Only runs that started, or were recorded without starting, at this time or later.
    pub since: Option<Timestamp>,
    pub cursor: Option<RunId>,
    pub limit: Option<usize>,
}

impl RunQuery {
    pub fn matches(&self, run: &Run) -> bool {
        self.job.as_ref().is_none_or(|job| *job == run.job)
            && self.state.is_none_or(|state| state == run.state)
            && self.cursor.is_none_or(|cursor| run.id < cursor)
            && run.started_at.or(run.finished_at).is_none_or(|time| Some(time) >= self.since)
    }
}

pub fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(DEFAULT_PAGE_SIZE).clamp(1, MAX_PAGE_SIZE)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSummary {
    pub key: Key,
    pub description: String,
    pub module: ModuleRef,
    pub paused: bool,
    pub running: usize,
    pub next_fire: Option<Timestamp>,
    pub runs: RunCounts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobDetail {
    #[serde(flatten)]
    pub summary: JobSummary,
    pub source: Source,
    /// As declared, without its triggers.
    pub spec: JobSpec,
    /// As it is now.
    pub data: JobDataMap,
    /// The first page.
    pub triggers: Vec<TriggerDetail>,
    /// The cursor for the rest, if there are more.
    pub triggers_next: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriggerDetail {
    pub key: Key,
    pub job: Key,
    pub state: TriggerState,
    pub next_fire: Option<Timestamp>,
    pub previous_fire: Option<Timestamp>,
    pub source: Source,
    pub spec: TriggerSpec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TriggerState {
    Scheduled,
    Paused,
    /// Its job has no room for another firing.
    Blocked,
    Finished,
}

impl fmt::Display for TriggerState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// A manual firing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fire {
    /// Laid over the job's data, for this firing only.
    pub data: JobDataMap,
    /// Answer with the firing's last run when it ends, in place of [`Fired`] at once.
    pub wait: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fired {
    pub job: Key,
    pub firing: FiringId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interrupted {
    pub runs: Vec<RunId>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogQuery {
    /// Only lines with a higher number.
    pub after: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    pub lines: Vec<LogLine>,
    /// Whether the run has ended, so that no more will come.
    pub complete: bool,
}

/// An error over HTTP, as RFC 9457 has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProblemDocument {
    pub title: String,
    pub status: u16,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Problems::is_empty")]
    pub errors: Problems,
}
