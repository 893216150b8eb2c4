//! What people write. TOML files and the API's JSON have this one shape.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AlertSpec, CalendarInterval, CalendarSpec, ChannelSpec, Cron, Daily, DstGap, HttpRule,
    JobDataMap, Key, Limits, Misfire, ModuleRef, Name, RunOn, Shards, TimeSpan, WrittenTime, Zone,
};

const DEFAULT_MISFIRE_THRESHOLD: TimeSpan = TimeSpan::from_secs(60);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "job", skip_serializing_if = "is_default")]
    pub jobs: Vec<JobSpec>,
    /// Triggers that name their `job`, which may be one that is stored already.
    #[serde(rename = "trigger", skip_serializing_if = "is_default")]
    pub triggers: Vec<TriggerSpec>,
    #[serde(rename = "calendar", skip_serializing_if = "is_default")]
    pub calendars: Vec<CalendarSpec>,
    #[serde(rename = "channel", skip_serializing_if = "is_default")]
    pub channels: Vec<ChannelSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a job's table")]
pub struct JobSpec {
    pub name: Name,
    #[serde(default = "default_group")]
    pub group: Name,
    /// A job has this or `handler`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub module: Option<ModuleRef>,
    /// Of the xxl-job executors in `run_on`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub handler: Option<String>,
    /// For the handler. The key `param` of the job's or the firing's data takes its place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub param: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub data: JobDataMap,
    #[serde(default)]
    pub overlap: Overlap,
    /// The most firings at once, where `overlap` allows several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub concurrency: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry: Option<Retry>,
    #[serde(default = "yes")]
    pub persist_data: bool,
    #[serde(default = "yes")]
    pub recover: bool,
    /// Whether it stays when its last trigger has finished or is deleted.
    #[serde(default = "yes")]
    pub durable: bool,
    #[serde(default)]
    pub limits: Limits,
    #[serde(default)]
    pub stdout: Stdout,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scheduler: BTreeSet<Grant>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    /// Given to the guest as environment variables.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: BTreeSet<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_http: Vec<HttpRule>,
    /// Folders that the operator has granted to the tenant. The guest finds each at `/NAME`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mounts: BTreeSet<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub alert: Option<Box<AlertSpec>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_on: Option<RunOn>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shards: Shards,
    #[serde(default, rename = "trigger", skip_serializing_if = "is_default")]
    pub triggers: Vec<TriggerSpec>,
}

impl Manifest {
    pub fn to_toml(&self) -> Result<String, toml::ser::Error> {
        if let Some((job, key)) = self.null_in_data() {
            return Err(serde::ser::Error::custom(format!(
                "job {job}: the data key {key:?} has a null in it, which TOML cannot write; use JSON"
            )));
        }
        // One at a time, as the writer's time grows with the square of a document's tables.
        fn each<T: Serialize>(
            key: &str,
            items: &[T],
        ) -> impl Iterator<Item = Result<String, toml::ser::Error>> {
            items.iter().map(move |item| toml::to_string(&BTreeMap::from([(key, [item])])))
        }
        let tables = each("job", &self.jobs)
            .chain(each("trigger", &self.triggers))
            .chain(each("calendar", &self.calendars))
            .chain(each("channel", &self.channels));
        Ok(tables.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }

    /// The job and the key of the first, be it in that job's data or in a trigger's.
    fn null_in_data(&self) -> Option<(Key, &str)> {
        let in_job = self.jobs.iter().find_map(|job| {
            let mut maps = [&job.data].into_iter().chain(job.triggers.iter().map(|it| &it.data));
            let key = maps.find_map(JobDataMap::key_with_null)?;
            Some((Key::new(&job.group, &job.name), key))
        });
        in_job.or_else(|| {
            self.triggers.iter().find_map(|it| it.job.clone().zip(it.data.key_with_null()))
        })
    }
}

impl JobSpec {
    /// A job with every default, and no trigger.
    pub fn new(name: Name, module: impl Into<Option<ModuleRef>>) -> Self {
        Self {
            name,
            group: default_group(),
            module: module.into(),
            handler: None,
            param: String::new(),
            description: String::new(),
            data: JobDataMap::default(),
            overlap: Overlap::default(),
            persist_data: true,
            recover: true,
            durable: true,
            concurrency: None,
            retry: None,
            scheduler: BTreeSet::new(),
            limits: Limits::default(),
            stdout: Stdout::default(),
            args: Vec::new(),
            env: BTreeMap::new(),
            secrets: BTreeSet::new(),
            allow_http: Vec::new(),
            mounts: BTreeSet::new(),
            alert: None,
            run_on: None,
            shards: Shards::default(),
            triggers: Vec::new(),
        }
    }

    pub fn pool(&self) -> Option<&Name> {
        self.run_on.as_ref().map(|run_on| &run_on.pool)
    }
}

/// What happens when a job is due while an earlier firing of it is unfinished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Overlap {
    #[default]
    Wait,
    Allow,
    /// The new time is recorded as skipped.
    Skip,
    /// The earlier firing is interrupted.
    Replace,
}

/// How a firing whose run goes wrong is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of attempts, backoff and max_backoff")]
pub struct Retry {
    /// In all, with the first.
    pub attempts: u32,
    /// The first wait, which doubles each time.
    pub backoff: TimeSpan,
    pub max_backoff: TimeSpan,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 3,
            backoff: TimeSpan::from_secs(10),
            max_backoff: TimeSpan::from_secs(600),
        }
    }
}

/// What a job may ask of its own tenant's scheduler.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Grant {
    Read,
    Write,
}

/// Which endings of another job's firing set off an `after` trigger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum On {
    #[default]
    Success,
    Failure,
    Any,
}

/// What a WASI command's standard output is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stdout {
    #[default]
    Log,
    /// One JSON object, with its changes to job data and its result.
    Reply,
}

/// Exactly one of `cron`, `every`, `at`, `calendar_interval`, `daily`, `fixed_delay` and `after`
/// is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a trigger's table")]
pub struct TriggerSpec {
    /// Only outside a job's table.
    #[serde(skip_serializing_if = "is_default")]
    pub job: Option<Key>,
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
    pub calendar_interval: Option<CalendarInterval>,
    #[serde(skip_serializing_if = "is_default")]
    pub daily: Option<Daily>,
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_delay: Option<TimeSpan>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<Key>,
    #[serde(skip_serializing_if = "is_default")]
    pub on: Option<On>,
    #[serde(skip_serializing_if = "is_default")]
    pub calendar: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub jitter: Option<TimeSpan>,
    #[serde(skip_serializing_if = "is_default")]
    pub zone: Option<Zone>,
    #[serde(skip_serializing_if = "is_default")]
    pub start: Option<WrittenTime>,
    /// The start is this long after the trigger is created.
    #[serde(skip_serializing_if = "is_default")]
    pub start_after: Option<TimeSpan>,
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

    pub fn reads_a_wall_clock(&self) -> bool {
        let mut times = [self.at, self.start, self.end].into_iter().flatten();
        self.cron.is_some()
            || self.calendar_interval.is_some()
            || self.daily.is_some()
            || times.any(|time| !matches!(time, WrittenTime::Instant(_)))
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

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
