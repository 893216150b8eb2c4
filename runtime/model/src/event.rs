use std::{collections::BTreeSet, fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Key, Matcher, Name, Run, Timestamp, shorten};

/// Something that has happened, and is on disk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    #[serde(rename = "event")]
    pub kind: EventKind,
    pub at: Timestamp,
    /// `None` if it concerns the scheduler as a whole.
    pub tenant: Option<Name>,
    pub job: Option<Key>,
    pub trigger: Option<Key>,
    pub group: Option<String>,
    pub run: Option<Arc<Run>>,
    pub message: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// A firing has its first run, about which plugins are yet to be asked.
    TriggerFired,
    TriggerMisfired,
    /// A firing has ended, with this as its last run.
    TriggerCompleted,
    /// No plugin has vetoed it, and its guest is about to start.
    RunStarting,
    RunVetoed,
    /// With any outcome but `vetoed`.
    RunFinished,

    JobAdded,
    JobUpdated,
    JobDeleted,
    JobPaused,
    JobResumed,
    JobGroupPaused,
    JobGroupResumed,
    TriggerScheduled,
    TriggerUnscheduled,
    /// It will never fire again.
    TriggerFinalized,
    TriggerPaused,
    TriggerResumed,
    TriggerGroupPaused,
    TriggerGroupResumed,
    DataCleared,

    SchedulerStarting,
    SchedulerStarted,
    SchedulerStandby,
    SchedulerShuttingDown,
    SchedulerShutDown,
    SchedulerError,
    /// This listener fell too far behind, and has missed some.
    EventsMissed,
}

impl fmt::Display for EventKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Event {
    pub fn new(kind: EventKind, at: Timestamp) -> Self {
        Self {
            kind,
            at,
            tenant: None,
            job: None,
            trigger: None,
            group: None,
            run: None,
            message: None,
        }
    }

    pub fn of_run(kind: EventKind, run: Arc<Run>, at: Timestamp) -> Self {
        let (job, trigger) = (Some(run.job.clone()), run.trigger.clone());
        Self { job, trigger, run: Some(run), ..Self::new(kind, at) }
    }
}

/// One line, which may hold what users and guests wrote.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let run = self.run.as_deref();
        let error = run.map(Run::gist).filter(|gist| !gist.is_empty());
        let parts = [
            self.job.as_ref().map(|job| format!("job {job}")),
            self.trigger.as_ref().map(|trigger| format!("trigger {trigger}")),
            self.group.as_ref().map(|group| format!("group {group}")),
            run.map(|run| format!("run {} {}", run.id, run.state)),
            error.as_deref().or(self.message.as_deref()).map(|text| shorten(text, 200).into()),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        write!(f, "{}{}{}", self.kind, if parts.is_empty() { "" } else { ": " }, parts.join(", "))
    }
}

/// Which events a listener wants. Each part that is given must match, so with `job`, events that
/// concern no job are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of events, job and trigger")]
pub struct EventFilter {
    pub events: Option<BTreeSet<EventKind>>,
    pub job: Option<Matcher>,
    pub trigger: Option<Matcher>,
}

impl EventFilter {
    pub fn of(kinds: impl IntoIterator<Item = EventKind>) -> Self {
        Self { events: Some(kinds.into_iter().collect()), ..Self::default() }
    }

    /// What passes both.
    pub fn and(self, other: Self) -> Self {
        fn both<T>(a: Option<T>, b: Option<T>, join: impl FnOnce(T, T) -> T) -> Option<T> {
            match (a, b) {
                (Some(a), Some(b)) => Some(join(a, b)),
                (a, b) => a.or(b),
            }
        }
        let all = |a, b| Matcher::And(vec![a, b]);
        Self {
            events: both(self.events, other.events, |a, b| &a & &b),
            job: both(self.job, other.job, all),
            trigger: both(self.trigger, other.trigger, all),
        }
    }

    pub fn is_nothing(&self) -> bool {
        self.events.as_ref().is_some_and(BTreeSet::is_empty)
    }

    pub fn matches(&self, event: &Event) -> bool {
        self.events.as_ref().is_none_or(|kinds| kinds.contains(&event.kind))
            && self.matches_keys(event.job.as_ref(), event.trigger.as_ref())
    }

    pub fn matches_keys(&self, job: Option<&Key>, trigger: Option<&Key>) -> bool {
        let passes = |matcher: &Option<Matcher>, key: Option<&Key>| {
            matcher.as_ref().is_none_or(|matcher| key.is_some_and(|key| matcher.matches(key)))
        };
        passes(&self.job, job) && passes(&self.trigger, trigger)
    }
}
