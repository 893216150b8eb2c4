//! What people write. TOML files and the API's JSON have this one shape.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Cron, DstGap, JobDataMap, Limits, Misfire, ModuleRef, Name, TimeSpan, WrittenTime, Zone,
};

const DEFAULT_MISFIRE_THRESHOLD: TimeSpan = TimeSpan::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "job")]
    pub jobs: Vec<JobSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a job's table")]
pub struct JobSpec {
    pub name: Name,
    #[serde(default = "default_group")]
    pub group: Name,
    pub module: ModuleRef,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: JobDataMap,
    #[serde(default)]
    pub overlap: Overlap,
    #[serde(default = "yes")]
    pub persist_data: bool,
    #[serde(default = "yes")]
    pub recover: bool,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub stdout: Stdout,
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    #[serde(default, rename = "trigger", skip_serializing_if = "is_default")]
    pub triggers: Vec<TriggerSpec>,
}

impl JobSpec {
    /// A job with every default, and no trigger.
    pub fn new(name: Name, module: ModuleRef) -> Self {
        Self {
            name,
            group: default_group(),
            module,
            description: String::new(),
            data: JobDataMap::default(),
            overlap: Overlap::default(),
            persist_data: true,
            recover: true,
            limits: Limits::default(),
            stdout: Stdout::default(),
            args: Vec::new(),
            env: BTreeMap::new(),
            triggers: Vec::new(),
        }
    }
}

/// What happens when a job is due while an earlier firing of it is unfinished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Overlap {
    #[default]
    Wait,
    Allow,
}

/// What a WASI command's standard output is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stdout {
    #[default]
    Log,
    /// One JSON object, with its changes to job data and its result.
    Reply,
}

/// Exactly one of `cron`, `every` and `at` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a trigger's table")]
pub struct TriggerSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub group: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub cron: Option<Cron>,
    #[serde(skip_serializing_if = "is_default")]
    pub every: Option<TimeSpan>,
    #[serde(skip_serializing_if = "is_default")]
    pub at: Option<WrittenTime>,
    #[serde(skip_serializing_if = "is_default")]
    pub zone: Option<Zone>,
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<WrittenTime>,
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<WrittenTime>,
    #[serde(skip_serializing_if = "is_default")]
    pub times: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub priority: Option<i32>,
    #[serde(skip_serializing_if = "is_default")]
    pub data: JobDataMap,
    #[serde(skip_serializing_if = "is_default")]
    pub paused: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub misfire: Misfire,
    #[serde(skip_serializing_if = "is_default")]
    pub misfire_threshold: Option<TimeSpan>,
    #[serde(skip_serializing_if = "is_default")]
    pub dst_gap: DstGap,
}

impl TriggerSpec {
    pub const DEFAULT_PRIORITY: i32 = 5;

    pub fn priority(&self) -> i32 {
        self.priority.unwrap_or(Self::DEFAULT_PRIORITY)
    }

    pub fn misfire_threshold(&self) -> TimeSpan {
        self.misfire_threshold.unwrap_or(DEFAULT_MISFIRE_THRESHOLD)
    }

    pub fn zone(&self) -> Zone {
        self.zone.clone().unwrap_or(Zone::UTC)
    }
}

fn default_group() -> Name {
    Name::DEFAULT_GROUP
}

fn yes() -> bool {
    true
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
