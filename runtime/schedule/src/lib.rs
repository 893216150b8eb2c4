//! When a trigger fires. Everything here is a pure function of the time that the caller passes in:
//! the next time is always strictly later, and the search for it is bounded.
//!
//! A [`Schedule`] is a set of times, less those that its [`Calendar`] excludes.
//! A [`Progress`] is one trigger's way through that set, and
//! holds the rules for misfires, pauses and a clock that steps.

mod calendar;
mod calendar_interval;
mod civil;
mod cron;
mod daily;
mod progress;
mod schedule;
mod text;
mod time_span;
mod timestamp;
mod words;
mod written_time;
mod zone;

pub use calendar::{Calendar, Coverage, Exclusions, Hours};
pub use calendar_interval::CalendarInterval;
pub use civil::{Date, MonthDay, TimeOfDay, Weekday};
pub use cron::{Cron, CronError};
pub use daily::Daily;
pub use progress::{Misfire, Progress, Skipped, Stretch};
pub use schedule::{Origin, Rule, Schedule};
pub use time_span::{TimeSpan, TimeSpanError};
pub use timestamp::{Timestamp, TimestampError};
pub use words::{counted, list};
pub use written_time::{WrittenTime, WrittenTimeError};
pub use zone::{DstGap, UnknownZone, Zone};

#[doc(hidden)]
pub use text::TextVisitor;
