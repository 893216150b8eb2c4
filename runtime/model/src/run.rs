use std::{collections::BTreeMap, fmt, ops::Index, str::FromStr, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use tickcell_schedule::serde_as_text;

use crate::{
    DataChanges, DataWrite, Firing, FiringId, Fuel, Job, JobDataMap, Key, Limits, LogLine,
    ModuleRef, ModuleVersion, Parent, Reason, RunId, Secret, Shard, Size, Skipped, TenantDef,
    Timestamp, manifest::is_default,
};

/// How a run ended. Counts are stored in this order, so a new outcome goes last.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    Trapped,
    OutOfFuel,
    OutOfMemory,
    TimedOut,
    Interrupted,
    Skipped,
    Vetoed,
    Lost,
}

impl Outcome {
    pub const ALL: [Self; 10] = [
        Self::Succeeded,
        Self::Failed,
        Self::Trapped,
        Self::OutOfFuel,
        Self::OutOfMemory,
        Self::TimedOut,
        Self::Interrupted,
        Self::Skipped,
        Self::Vetoed,
        Self::Lost,
    ];

    /// Whether the job itself went wrong.
    pub fn is_fault(self) -> bool {
        matches!(
            self,
            Self::Failed | Self::Trapped | Self::OutOfFuel | Self::OutOfMemory | Self::TimedOut
        )
    }

    /// What a run with this outcome did, as in `ran out of fuel`.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Trapped => "trapped",
            Self::OutOfFuel => "ran out of fuel",
            Self::OutOfMemory => "ran out of memory",
            Self::TimedOut => "timed out",
            Self::Interrupted => "was interrupted",
            Self::Skipped => "was skipped",
            Self::Vetoed => "was vetoed",
            Self::Lost => "was lost",
        }
    }

    /// Whether a firing that ends with this has failed.
    pub fn is_failure(self) -> bool {
        self.is_fault() || self == Self::Lost
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunState {
    Running,
    Ended(Outcome),
}

impl RunState {
    pub fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Running => None,
            Self::Ended(outcome) => Some(outcome),
        }
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Running => f.write_str("running"),
            Self::Ended(outcome) => outcome.fmt(f),
        }
    }
}

impl FromStr for RunState {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let states = || [Self::Running].into_iter().chain(Outcome::ALL.map(Self::Ended));
        states().find(|state| state.to_string() == text).ok_or_else(|| {
            let names: Vec<String> = states().map(|state| state.to_string()).collect();
            format!("no state is named {text:?}; use one of: {}", names.join(", "))
        })
    }
}

serde_as_text!(RunState, "a run's state");

/// Lifetime counts by outcome. `skipped` counts scheduled times, not records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "BTreeMap<Outcome, u64>", into = "BTreeMap<Outcome, u64>")]
pub struct RunCounts([u64; Outcome::ALL.len()]);

impl RunCounts {
    pub fn of(outcome: Outcome, count: u64) -> Self {
        let mut counts = Self::default();
        counts.add(outcome, count);
        counts
    }

    pub fn add(&mut self, outcome: Outcome, count: u64) {
        self.0[outcome as usize] += count;
    }

    pub fn iter(&self) -> impl Iterator<Item = (Outcome, u64)> {
        Outcome::ALL.into_iter().zip(self.0)
    }
}

impl Index<Outcome> for RunCounts {
    type Output = u64;

    fn index(&self, outcome: Outcome) -> &u64 {
        &self.0[outcome as usize]
    }
}

impl From<BTreeMap<Outcome, u64>> for RunCounts {
    fn from(counts: BTreeMap<Outcome, u64>) -> Self {
        Self(Outcome::ALL.map(|outcome| counts.get(&outcome).copied().unwrap_or(0)))
    }
}

impl From<RunCounts> for BTreeMap<Outcome, u64> {
    fn from(counts: RunCounts) -> Self {
        counts.iter().collect()
    }
}

/// One attempt at a firing, or a record of times that were skipped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: RunId,
    pub firing: FiringId,
    pub job: Key,
    /// `None` for a manual firing.
    pub trigger: Option<Key>,
    /// `None` for a job with a handler.
    pub module: Option<ModuleRef>,
    pub shard: Option<Shard>,
    /// `None` when the scheduler ran it itself.
    pub worker: Option<String>,
    pub state: RunState,
    /// Why it did not succeed.
    pub error: Option<String>,
    pub result: Value,
    pub fuel: Fuel,
    #[serde(serialize_with = "in_bytes")]
    pub peak_memory: Size,
    /// `None` unless it was handed to a guest.
    pub limits: Option<Limits>,
    /// What it has stored in job data, if anything.
    pub changes: Option<DataChanges>,
    pub attempt: u32,
    /// How often its firing had asked to refire at once.
    pub refires: u32,
    pub recovering: bool,
    /// A manual firing's data.
    pub overlay: JobDataMap,
    pub parent: Option<Arc<Parent>>,
    pub progress: Option<RunProgress>,
    pub skipped: Option<Skipped>,
    pub skipped_for: Option<Reason>,
    #[serde(serialize_with = "to_the_microsecond")]
    pub scheduled_at: Timestamp,
    /// When the guest started. For a run that a crash cut off, when it was handed out.
    #[serde(serialize_with = "to_the_microsecond")]
    pub started_at: Option<Timestamp>,
    #[serde(serialize_with = "to_the_microsecond")]
    pub finished_at: Option<Timestamp>,
}

impl Run {
    /// A run of `firing` that has reported nothing yet.
    pub fn of(firing: &Firing, id: RunId) -> Self {
        Self {
            id,
            firing: firing.whole(),
            job: firing.job.clone(),
            trigger: firing.trigger.clone(),
            module: firing.module.as_ref().map(ModuleVersion::to_ref),
            shard: firing.shard.map(|(_, shard)| shard),
            worker: firing.run().and(firing.placement.as_ref()).map(|it| it.address.clone()),
            state: RunState::Running,
            error: None,
            result: Value::Null,
            fuel: Fuel(0),
            peak_memory: Size(0),
            limits: None,
            changes: firing.run().and(firing.checkpointed.clone()),
            attempt: firing.attempt,
            refires: firing.refires,
            recovering: firing.recovering,
            overlay: firing
                .trigger
                .as_ref()
                .map_or(firing.overlay.clone(), |_| JobDataMap::default()),
            parent: firing.parent.clone(),
            progress: None,
            skipped: None,
            skipped_for: None,
            scheduled_at: firing.scheduled_at,
            started_at: None,
            finished_at: None,
        }
    }

    /// `None` unless its guest has started and ended.
    pub fn took(&self) -> Option<Duration> {
        Some(self.finished_at?.since(self.started_at?))
    }

    /// The first line of its error, with the next if it leads up to that, as a panic's does.
    pub fn headline(&self) -> &str {
        let error = self.error.as_deref().unwrap_or_default();
        let count = if error.lines().next().is_some_and(|it| it.ends_with(':')) { 2 } else { 1 };
        error[..error.split_inclusive('\n').take(count).map(str::len).sum()].trim_end()
    }

    /// Its headline on one line.
    pub fn gist(&self) -> String {
        Vec::from_iter(self.headline().lines().map(str::trim)).join(" ")
    }

    /// Whether its firing has, or may yet get, another run.
    pub fn may_have_siblings(&self) -> bool {
        !self.succeeded()
            || self.attempt > 1
            || self.refires > 0
            || self.recovering
            || self.shard.is_some()
    }

    pub fn succeeded(&self) -> bool {
        self.state == RunState::Ended(Outcome::Succeeded)
    }
}

fn in_bytes<S: Serializer>(size: &Size, output: S) -> Result<S::Ok, S::Error> {
    size.0.serialize(output)
}

fn to_the_microsecond<S: Serializer>(
    time: &(impl Copy + Into<Option<Timestamp>>),
    output: S,
) -> Result<S::Ok, S::Error> {
    (*time).into().map(|time| format!("{time:#}")).serialize(output)
}

/// How far a run says that it has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunProgress {
    pub done: u64,
    pub total: Option<u64>,
    pub message: String,
}

impl RunProgress {
    pub const MAX_MESSAGE_BYTES: usize = 500;
}

/// What an executor is given.
#[derive(Clone, Debug)]
pub struct RunRequest {
    pub id: RunId,
    pub job: Job,
    pub firing: Arc<Firing>,
    /// When it was to start: its scheduled time with any jitter, or the end of a retry's wait.
    pub due: Timestamp,
    /// The job's data as the run begins.
    pub data: JobDataMap,
    /// The tenant's context map.
    pub context: JobDataMap,
    pub tenant: Arc<TenantDef>,
    /// Those of the job's secrets that are set.
    pub secrets: Vec<Arc<Secret>>,
}

impl RunRequest {
    /// The job's, under its tenant's ceilings as they are now.
    pub fn limits(&self) -> Limits {
        self.job.settings.limits.under(self.tenant.settings.ceilings)
    }
}

/// What a run that failed asks for, in place of its job's `retry` settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instruction {
    RefireNow,
    RetryAfter(Duration),
    NoRetry,
    UnscheduleTrigger,
    UnscheduleAll,
}

/// What an executor returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub result: Value,
    #[serde(default, skip_serializing_if = "is_default")]
    pub instruction: Option<Instruction>,
    /// Stored only with success.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: Vec<DataWrite>,
    pub fuel: Fuel,
    #[serde(serialize_with = "in_bytes")]
    pub peak_memory: Size,
    #[serde(skip)]
    pub limits: Option<Limits>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub progress: Option<RunProgress>,
    /// From when it was due to its guest's start.
    #[serde(skip)]
    pub lateness: Option<Duration>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Timestamp,
    /// By the monotonic clock.
    pub elapsed: Duration,
    #[serde(default, skip_serializing_if = "is_default")]
    pub network_bytes: u64,
    /// `None` if it is empty.
    #[serde(skip)]
    pub log: Option<Arc<[LogLine]>>,
    #[serde(skip)]
    pub worker: Option<Arc<str>>,
    /// It is lost because its worker fell silent, of which it may be the cause.
    #[serde(skip)]
    pub has_crashed: bool,
}

impl RunReport {
    /// An error is kept with its run in the history.
    pub const MAX_ERROR_BYTES: usize = 16 << 10;

    /// A report with nothing to say but how the run ended.
    pub fn new(outcome: Outcome, error: Option<String>, finished_at: Timestamp) -> Self {
        Self {
            outcome,
            error,
            result: Value::Null,
            instruction: None,
            writes: Vec::new(),
            fuel: Fuel(0),
            peak_memory: Size(0),
            limits: None,
            progress: None,
            lateness: None,
            started_at: None,
            finished_at,
            elapsed: Duration::ZERO,
            network_bytes: 0,
            log: None,
            worker: None,
            has_crashed: false,
        }
    }
}

/// Why a run is told to stop, from the mildest to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stop {
    /// A guest that polls for this gets a moment to finish.
    Interrupt,
    /// The scheduler is shutting down, and will run the firing again.
    CutOff,
    /// The run already has its outcome.
    Abandon,
}
