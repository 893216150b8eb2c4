//! tickcell's words as types. Input is parsed and validated here, so that the rest of the
//! program holds only valid values.
//!
//! A [`Manifest`] is what people write, and [`Manifest::validate`] turns it into [`Job`]s and
//! [`Trigger`]s. A [`Firing`] is one scheduled time of a trigger, and a [`Run`] is one attempt at
//! it. A [`Change`] is what the engine asks the store to keep.

mod access;
mod activity;
mod alert;
pub mod api;
mod calendar;
mod change;
mod data;
mod data_change;
mod document;
mod event;
mod firing;
mod http_rule;
mod id;
mod job;
mod limits;
mod log;
mod manifest;
mod manifest_file;
mod matcher;
mod module;
mod name;
mod pace;
mod pool;
mod problem;
mod references;
mod refusal;
mod reply;
mod run;
mod run_data;
mod secret;
mod shard;
mod tenant;
mod text;
mod trigger_schedule;
mod usage;
mod validate;
mod why;
pub mod worker;
pub mod xxl_job;

pub use access::{AuditEntry, Role, TokenInfo};
pub use activity::{Activity, Period};
pub use alert::{
    Alert, AlertSpec, Channel, ChannelSpec, Delivery, EmailAddress, Failing, Format, Health, News,
    Webhook,
};
pub use calendar::{CalendarDef, CalendarSpec};
pub use change::{Change, KeyedFiring, PausedGroups, Retired, Tally};
pub use data::{DataError, DataWrite, JobDataMap, MAX_DATA_SIZE, check_result, weight_of};
pub use data_change::{DataChange, DataChanges};
pub use document::{Document, FileError, Place, Places};
pub use event::{Event, EventFilter, EventKind};
pub use firing::{Firing, Parent, Phase, Placement};
pub use http_rule::{HttpOrigin, HttpRule};
pub use id::{FiringId, RunId};
pub use ipnet::IpNet;
pub use job::{Job, JobState, OwnTime, Pause, Template, Templates, Trigger};
pub use limits::{Fuel, Limits, Size};
pub use log::{Level, LogLine};
pub use manifest::{Grant, JobSpec, Manifest, On, Overlap, Retry, Stdout, TriggerSpec};
pub use manifest_file::{MAX_MODULE_SIZE, ManifestFile, ModuleFile, read_module};
pub use matcher::{Matcher, Pattern};
pub use module::{Code, CodeHash, CodeHasher, ModuleRef, ModuleVersion};
pub use name::{Key, Name, NameError, Source};
pub use pace::Pace;
pub use pool::{PoolDef, PoolInfo, PoolKind, Route, RunOn, Shards};
pub use problem::{FieldPath, Problem, Problems, deserialize, did_you_mean, nearest};
pub use references::{Calendars, calendar_chain};
pub use refusal::Refusal;
pub use reply::{MAX_JSON_TEXT, take_reply};
pub use run::{
    Instruction, Outcome, Run, RunCounts, RunProgress, RunReport, RunRequest, RunState, Stop,
};
pub use run_data::RunData;
pub use secret::{Secret, SecretInfo};
pub use serde_json::Value;
pub use shard::Shard;
pub use tenant::{Mount, Quotas, TenantDef, TenantSettings, TenantState};
pub use text::{printable, root_cause, shorten};
pub use tickcell_schedule::{
    Calendar, CalendarInterval, Coverage, Cron, Daily, Date, DstGap, Exclusions, Hours, Misfire,
    MonthDay, Origin, Progress, Rule, Schedule, Skipped, Stretch, TimeOfDay, TimeSpan, Timestamp,
    Weekday, WrittenTime, Zone, counted, list,
};
pub use usage::Usage;
pub use validate::{Declarations, DeclaredJob, DeclaredTrigger};
pub use why::{Reason, Why};
