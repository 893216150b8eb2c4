//! The bodies for whoever is on call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{KeyQuery, Status};
use crate::{
    Activity, Channel, Failing, Key, Name, Period, Run, RunId, RunState, Timestamp, TriggerSpec,
    WrittenTime,
};

/// A tenant at a glance. Each list has its first ten.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub status: Status,
    /// The latest failure first.
    pub failing: Vec<FailingJob>,
    pub overdue: Vec<Key>,
    /// The longest first.
    pub running: Vec<Run>,
    /// One for each job, but none for a job that is paused or blocked.
    pub upcoming: Vec<Upcoming>,
    /// Those whose alerts do not get through.
    pub broken_channels: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailingJob {
    pub job: Key,
    #[serde(flatten)]
    pub failing: Failing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Upcoming {
    pub job: Key,
    /// `None` for a firing that waits, as for its retry.
    pub trigger: Option<Key>,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ActivityQuery {
    pub period: Period,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActivitySeries {
    /// The oldest first.
    pub periods: Vec<Activity>,
}

/// Which jobs to find.
#[derive(Clone, Debug, Default)]
pub struct JobSearch {
    pub keys: KeyQuery,
    /// In the key or the description, in any letter case.
    pub text: String,
    pub condition: Option<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Failing,
    Overdue,
    Running,
    Paused,
}

/// What a job's history has of a run, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunMark {
    pub id: RunId,
    pub state: RunState,
    pub finished_at: Timestamp,
}

/// The runs that are linked to one, oldest first. Each list has up to a hundred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Relatives {
    /// All of its firing's runs.
    pub attempts: Vec<Run>,
    /// The runs that its firing set off.
    pub children: Vec<Run>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WhyQuery {
    /// A scheduled time. A whole minute, or a day, stands for all of it. Without an offset, it is
    /// in the zone of the job's first trigger.
    pub at: Option<WrittenTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChannelDetail {
    pub name: Name,
    #[serde(flatten)]
    pub channel: Channel,
    /// Alerts that are yet to be delivered.
    pub waiting: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    /// With the tenant's zone, if it needs one and names none.
    pub spec: TriggerSpec,
    pub times: Vec<Timestamp>,
}
