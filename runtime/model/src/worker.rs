//! What a `tickcell worker` and its server say to each other, as JSON over HTTP.
//!
//! The worker joins, and then always has one [`Poll`] open, which renews its lease and is answered
//! with [`Orders`]. It sends [`News`] and [`Call`]s in requests of their own. Any request may be
//! sent again, so a broken connection loses nothing.

use std::{num::NonZeroU32, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    DataWrite, Firing, Fuel, JobDataMap, JobSpec, Key, LogLine, Name, RunId, RunProgress,
    RunReport, Size, Stop, TenantDef, TimeSpan, Timestamp, manifest::is_default,
};

/// The two ends must have the same.
pub const PROTOCOL: u32 = 1;
/// Names the node of a cluster that a request is for. Any other passes it on.
pub const NODE_HEADER: &str = "Tickcell-Node";

/// Stands for a run within one session. A worker can name no run that it was not given.
pub type Ticket = u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub protocol: u32,
    pub pool: Name,
    pub name: Name,
    pub slots: NonZeroU32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    pub session: String,
    pub lease: TimeSpan,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Poll {
    /// The `last` of the orders that it has had.
    pub after: u64,
    pub is_draining: bool,
    /// It is to be answered at once, as one before it has failed.
    pub is_urgent: bool,
}

/// What many starts have in common is sent once.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Orders {
    pub last: u64,
    pub tenants: Vec<(Arc<TenantDef>, JobDataMap)>,
    pub settings: Vec<JobSpec>,
    pub starts: Vec<Start>,
    pub stops: Vec<(Ticket, Stop)>,
    /// It is draining, and the server waits for nothing more from it.
    pub is_drained: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Start {
    pub ticket: Ticket,
    pub run: RunId,
    /// With its context map, as an index into `tenants`.
    pub tenant: usize,
    /// An index into `settings`.
    pub settings: usize,
    pub firing: Arc<Firing>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: JobDataMap,
    /// In the clear.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: Vec<(Name, String)>,
}

/// `T` is [`RunNews`], or that as JSON.
#[derive(Debug, Serialize, Deserialize)]
pub struct News<T = RunNews> {
    pub runs: Vec<T>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunNews {
    pub ticket: Ticket,
    /// Since its last news.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lines: Vec<LogLine>,
    pub status: RunStatus,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunStatus {
    Live(Glimpse),
    Ended(Box<RunReport>),
}

/// How far a live run has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Glimpse {
    pub started_at: Option<Timestamp>,
    pub progress: Option<RunProgress>,
    /// As of the end of its last slice.
    pub fuel: Fuel,
    pub memory: Size,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub ticket: Ticket,
    /// Counts up, so that one which comes twice is done once.
    pub number: u64,
    pub request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Checkpoint(Vec<DataWrite>),
    LiveRuns,
    Fire(Key, JobDataMap),
    ScheduleOnce(OneShot),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OneShot {
    pub job: Key,
    pub at: Timestamp,
    pub name: Option<Name>,
    pub data: JobDataMap,
}
