use std::{
    fmt,
    num::NonZeroU64,
    ops::{Add, Sub},
    str::FromStr,
    time::{Duration, SystemTime},
};

use chrono::{DateTime, SecondsFormat, Utc};

const MICROS_PER_SECOND: i64 = 1_000_000;
const FIRST: i64 = -62_135_596_800 * MICROS_PER_SECOND;
const LAST: i64 = 253_370_764_800 * MICROS_PER_SECOND;

/// An instant, to the microsecond. Arithmetic saturates at [`MIN`](Self::MIN) and
/// [`MAX`](Self::MAX).
///
/// It prints as RFC 3339 in UTC; `{:#}` always prints six decimals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(
    /// Counted from just before the first, so that an `Option` of one is no larger.
    NonZeroU64,
);

impl Timestamp {
    /// The start of the year 1.
    pub const MIN: Self = Self(NonZeroU64::MIN);
    /// The start of the year 9999, which leaves room for any zone's offset.
    pub const MAX: Self = Self(NonZeroU64::MIN.saturating_add(LAST.abs_diff(FIRST)));

    pub fn from_micros(since_epoch: i64) -> Self {
        Self(NonZeroU64::MIN.saturating_add(since_epoch.clamp(FIRST, LAST).abs_diff(FIRST)))
    }

    pub fn from_seconds(since_epoch: i64) -> Self {
        Self::from_micros(since_epoch.saturating_mul(MICROS_PER_SECOND))
    }

    pub fn micros(self) -> i64 {
        FIRST + (self.0.get() - 1).cast_signed()
    }

    /// Whole seconds since the epoch, rounded down.
    pub fn seconds(self) -> i64 {
        self.micros().div_euclid(MICROS_PER_SECOND)
    }

    /// The time from `earlier` to `self`, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.get().saturating_sub(earlier.0.get()))
    }

    pub fn just_before(self) -> Self {
        Self::from_micros(self.micros() - 1)
    }

    pub fn just_after(self) -> Self {
        Self::from_micros(self.micros() + 1)
    }

    pub(crate) fn whole_millis(self) -> Self {
        Self::from_micros(self.micros() - self.micros().rem_euclid(1000))
    }
}

pub(crate) fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_micros(self.micros().saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_micros(self.micros().saturating_sub(micros(duration)))
    }
}

impl From<DateTime<Utc>> for Timestamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self::from_micros(time.timestamp_micros())
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        DateTime::<Utc>::from(time).into()
    }
}

impl From<Timestamp> for DateTime<Utc> {
    fn from(time: Timestamp) -> Self {
        Self::from_timestamp_micros(time.micros()).expect("chrono's range includes a Timestamp's")
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let decimals = if f.alternate() { SecondsFormat::Micros } else { SecondsFormat::AutoSi };
        f.write_str(&DateTime::<Utc>::from(*self).to_rfc3339_opts(decimals, true))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an RFC 3339 time; write one such as \"2027-03-01T09:00:00Z\"")]
pub struct TimestampError(String);

impl FromStr for Timestamp {
    type Err = TimestampError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = DateTime::parse_from_rfc3339(text).map_err(|_| TimestampError(text.into()))?;
        Ok(time.to_utc().into())
    }
}

crate::serde_as_text!(Timestamp, "a time such as \"2027-03-01T09:00:00Z\"");
