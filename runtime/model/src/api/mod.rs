//! What callers send to a scheduler and get back, through the library or over HTTP.

mod hosting;
mod node;
mod operations;
mod pools;

pub use hosting::*;
pub use node::*;
pub use operations::*;
pub use pools::*;

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    CalendarSpec, CodeHash, FiringId, JobDataMap, JobSpec, Key, LogLine, Manifest, Matcher,
    ModuleRef, Name, Pattern, Problems, Run, RunCounts, RunId, RunState, Source, TimeSpan,
    Timestamp, TriggerSpec,
};

const DEFAULT_PAGE_SIZE: usize = 100;
pub const MAX_PAGE_SIZE: usize = 1000;

/// A manifest to apply.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    pub source: Source,
    pub manifest: Manifest,
    /// The uploaded code for each `.wasm` path in the manifest.
    #[serde(default)]
    pub files: BTreeMap<String, CodeHash>,
    #[serde(default)]
    pub options: ApplyOptions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApplyOptions {
    /// Only says what would change.
    pub dry_run: bool,
    pub if_exists: IfExists,
    /// Deletes all that this source made and no longer declares.
    pub prune: bool,
    /// Like `prune`, for only these jobs.
    pub prune_jobs: Option<Matcher>,
    /// Like `prune`, for only these triggers.
    pub prune_triggers: Option<Matcher>,
    /// Lets pruning delete a job whose data has changed since it was declared.
    pub force: bool,
}

/// What becomes of a job, trigger or calendar that exists already, and is declared otherwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum IfExists {
    #[default]
    Replace,
    Keep,
    Fail,
}

impl Apply {
    pub fn new(source: Source, manifest: Manifest, files: BTreeMap<String, CodeHash>) -> Self {
        Self { source, manifest, files, options: ApplyOptions::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Applied {
    pub changes: Vec<AppliedChange>,
    /// How many of the manifest's jobs and triggers were already as it says.
    pub unchanged: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AppliedChange {
    pub action: Action,
    pub kind: Kind,
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Created,
    Updated,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Module,
    Calendar,
    Channel,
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

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UploadQuery {
    /// Only checks that it can run.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Uploaded {
    pub hash: CodeHash,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TriggerBatch {
    /// Each names its `job`.
    #[serde(rename = "trigger")]
    pub triggers: Vec<TriggerSpec>,
    #[serde(default = "fail")]
    pub if_exists: IfExists,
}

fn fail() -> IfExists {
    IfExists::Fail
}

/// What adding many triggers at once came to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BatchAdded {
    /// In the order in which they were given.
    pub keys: Vec<Key>,
    /// How many were already there, as they were given.
    pub unchanged: usize,
}

/// Which page of a list that is in the order of its names.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PageQuery {
    pub cursor: Option<String>,
    pub limit: Option<usize>,
}

impl PageQuery {
    pub fn cut<T>(&self, mut all: Vec<T>, name: impl Fn(&T) -> &str) -> Page<T, String> {
        all.sort_by(|a, b| name(a).cmp(name(b)));
        all.retain(|item| Some(name(item)) > self.cursor.as_deref());
        let has_more = all.len() > page_size(self.limit);
        all.truncate(page_size(self.limit));
        let next = all.last().filter(|_| has_more).map(|last| name(last).into());
        Page { items: all, next }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub jobs: usize,
    pub triggers: usize,
    pub running: usize,
    /// Firings that wait for a run.
    pub waiting: usize,
    /// Jobs whose firings have failed since their last success.
    pub failing: usize,
    pub overdue: usize,
    /// Those that are yet to be delivered.
    pub alerts: usize,
    /// Why no run starts, if a quota or a suspension is the reason.
    pub held: Option<String>,
    pub runs: RunCounts,
}

/// Part of a list. `next`, if there is more, is the `cursor` to ask with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T, Cursor> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

/// Which page of a list that is in the order of its keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KeyQuery {
    pub group: Option<Pattern>,
    pub name: Option<Pattern>,
    pub cursor: Option<Key>,
    pub limit: Option<usize>,
}

impl KeyQuery {
    pub fn matches(&self, key: &Key) -> bool {
        self.group.as_ref().is_none_or(|group| group.matches(key.group()))
            && self.name.as_ref().is_none_or(|name| name.matches(key.name()))
    }
}

/// Which runs to list, newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobSummary {
    pub key: Key,
    pub description: String,
    /// `None` for a job with a handler.
    pub module: Option<ModuleRef>,
    pub handler: Option<String>,
    pub paused: bool,
    /// Whether a firing has failed since its last success.
    pub failing: bool,
    pub overdue: bool,
    pub running: usize,
    /// That of the trigger which fires next, in words.
    pub schedule: Option<String>,
    pub next_fire: Option<Timestamp>,
    pub runs: RunCounts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TriggerDetail {
    pub key: Key,
    pub job: Key,
    pub state: TriggerState,
    pub next_fire: Option<Timestamp>,
    pub previous_fire: Option<Timestamp>,
    pub source: Source,
    pub spec: TriggerSpec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fire {
    /// Laid over the job's data, for this firing only.
    pub data: JobDataMap,
    /// One of its pool's workers, by name, in place of its route.
    pub worker: Option<String>,
    /// Answer with the firing's last run when it ends, in place of [`Fired`] at once.
    pub wait: bool,
}

impl From<JobDataMap> for Fire {
    fn from(data: JobDataMap) -> Self {
        Self { data, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fired {
    pub job: Key,
    pub firing: FiringId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Interrupted {
    pub runs: Vec<RunId>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogQuery {
    /// Only lines with a higher number.
    pub after: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Log {
    pub lines: Vec<LogLine>,
    /// Whether the run has ended, so that no more will come.
    pub complete: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    pub name: String,
    pub jobs: usize,
    pub triggers: usize,
    /// Whether jobs that are added to it start out paused.
    pub jobs_paused: bool,
    pub triggers_paused: bool,
}

/// What can be paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pausable {
    Job,
    Trigger,
}

/// The groups to pause or to resume.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Groups {
    pub group: Pattern,
}

/// What pausing or resuming groups came to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GroupsChanged {
    pub groups: Vec<String>,
    /// How many jobs or triggers it changed.
    pub changed: usize,
}

/// Past times of a trigger to fire for. Both ends are inclusive.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Backfill {
    pub from: Timestamp,
    /// `None` is now.
    pub to: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Backfilled {
    pub times: Vec<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CalendarDetail {
    pub name: Name,
    pub source: Source,
    pub spec: CalendarSpec,
}

/// The scheduler as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SchedulerInfo {
    pub name: String,
    /// In a cluster, the name of the node that has answered.
    pub node: Option<String>,
    pub version: String,
    pub state: SchedulerState,
    pub up_since: Timestamp,
    /// When a delayed start is due.
    pub starts_at: Option<Timestamp>,
    pub max_running: u32,
    pub plugins: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SchedulerState {
    /// It takes commands, and starts no run.
    Standby,
    Started,
    ShuttingDown,
}

impl fmt::Display for SchedulerState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Start {
    pub delay: TimeSpan,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Shutdown {
    /// Cuts live runs off, in place of waiting for them.
    pub now: bool,
}

/// Which events to follow.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EventQuery {
    /// An [`EventFilter`](crate::EventFilter), as JSON.
    pub filter: Option<String>,
}

/// An error over HTTP, as RFC 9457 has it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProblemDocument {
    pub title: String,
    pub status: u16,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Problems::is_empty")]
    pub errors: Problems,
}
