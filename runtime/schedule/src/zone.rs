//! Time zones, and the one daylight-saving rule for everything that fires by the wall clock.

use std::{fmt, str::FromStr};

use chrono::{DateTime, NaiveDateTime, Utc};
use jiff::tz::{Offset, TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// No change of offset has moved a wall clock further than this.
const LONGEST_SHIFT: i64 = 26 * 3600;

/// An IANA time zone. Its rules come from the system's database, or else from a bundled copy.
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

/// What becomes of a wall-clock time that the clocks jump over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DstGap {
    /// It moves forward by the gap's length.
    #[default]
    Shift,
    Skip,
}

/// A set of wall-clock times, as whole seconds since 1970-01-01 00:00 on that clock.
pub(crate) trait WallTimes {
    fn first_from(&self, wall: i64) -> Option<i64>;
    /// How many lie in `from..until`.
    fn count(&self, from: i64, until: i64) -> u64;
    /// Whether they occur in both passes of a repeated hour.
    fn in_both_passes(&self) -> bool;
}

/// The seconds `start..end`, during which a zone keeps one offset.
struct Period {
    start: i64,
    end: i64,
    offset: i64,
    /// How far the clocks moved forward at `start`.
    shift: i64,
}

impl Period {
    /// The first second at which `times` may occur at their face value.
    fn opens_for(&self, times: &impl WallTimes) -> i64 {
        if times.in_both_passes() { self.start } else { self.start - self.shift.min(0) }
    }

    /// The end of the seconds into which the times of a gap move.
    fn shifted_until(&self, gap: DstGap) -> i64 {
        if gap == DstGap::Shift { self.start + self.shift.max(0) } else { self.start }
    }
}

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// This machine's zone, if it has an IANA name.
    pub fn system() -> Option<Self> {
        TimeZone::try_system().ok()?.iana_name()?.parse().ok()
    }

    /// Every zone's name.
    pub fn names() -> impl Iterator<Item = String> {
        jiff::tz::db().available().map(|name| name.to_string())
    }

    /// `time` as this zone's wall clock shows it, with the offset.
    pub fn display(&self, time: Timestamp) -> impl fmt::Display {
        self.local(time).format("%a %F %T%.f %:z")
    }

    pub fn local(&self, time: Timestamp) -> DateTime<chrono::FixedOffset> {
        let offset = self.0.to_offset(to_jiff(time.seconds())).seconds();
        let offset = chrono::FixedOffset::east_opt(offset).expect("an offset is under a day");
        DateTime::<Utc>::from(time).with_timezone(&offset)
    }

    pub(crate) fn wall_at(&self, time: Timestamp) -> NaiveDateTime {
        DateTime::<Utc>::from(time).naive_utc() + chrono::TimeDelta::seconds(self.offset_at(time).0)
    }

    /// The offset in seconds, and when it next changes.
    pub(crate) fn offset_at(&self, time: Timestamp) -> (i64, Timestamp) {
        let period = self.period_at(time.seconds());
        (period.offset, Timestamp::from_seconds(period.end))
    }

    /// The instant at which the wall clock shows `wall`: in the first pass if it does so twice,
    /// and later by the gap's length if it never does.
    pub(crate) fn instant_at(&self, wall: NaiveDateTime) -> Timestamp {
        let wall = Timestamp::from(wall.and_utc());
        let instant = self
            .0
            .to_timestamp(Offset::UTC.to_datetime(to_jiff(wall.seconds())))
            .expect("jiff's range includes a Timestamp's");
        Timestamp::from_micros(wall.micros() + (instant.as_second() - wall.seconds()) * 1_000_000)
    }

    /// The first instant strictly after `after` at which one of `times` occurs.
    pub(crate) fn next(
        &self,
        times: &impl WallTimes,
        gap: DstGap,
        after: Timestamp,
    ) -> Option<Timestamp> {
        let mut from = after.seconds() + 1;
        while from <= Timestamp::MAX.seconds() {
            let period = self.period_at(from);
            let first = |from, offset| times.first_from(from + offset).map(|wall| wall - offset);

            let plain = first(from.max(period.opens_for(times)), period.offset);
            let shifted_until = period.shifted_until(gap);
            let shifted = (from < shifted_until)
                .then(|| first(from, period.offset - period.shift))
                .flatten()
                .filter(|&second| second < shifted_until);

            match plain.into_iter().chain(shifted).min() {
                Some(second) if second < period.end => {
                    return Some(Timestamp::from_seconds(second));
                }
                // The clocks may be about to go back, to a time that the search has passed.
                _ if period.end - from <= LONGEST_SHIFT => from = period.end,
                Some(second) => from = period.end.max(second - 2 * LONGEST_SHIFT),
                None => return None,
            }
        }
        None
    }

    /// How often `times` occur from `first` to `last`, inclusive.
    pub(crate) fn count(
        &self,
        times: &impl WallTimes,
        gap: DstGap,
        first: Timestamp,
        last: Timestamp,
    ) -> u64 {
        let (mut from, until) = (first.just_before().seconds() + 1, last.seconds() + 1);
        let mut count = 0;
        while from < until {
            let period = self.period_at(from);
            let end = period.end.min(until);

            // Shifted times merge with those already there, so these are counted one by one.
            let shifted_until = period.shifted_until(gap).clamp(from, end);
            if from < shifted_until {
                let next = |after: &Timestamp| self.next(times, gap, *after);
                count += std::iter::successors(next(&Timestamp::from_seconds(from - 1)), next)
                    .take_while(|time| time.seconds() < shifted_until)
                    .count() as u64;
            }

            let plain_from = shifted_until.max(period.opens_for(times)).min(end);
            count += times.count(plain_from + period.offset, end + period.offset);
            from = end;
        }
        count
    }

    fn period_at(&self, second: i64) -> Period {
        let offset_at = |second| i64::from(self.0.to_offset(to_jiff(second)).seconds());
        let offset = offset_at(second);
        let start = self.0.preceding(to_jiff(second + 1)).next();
        let start = start.map(|change| change.timestamp().as_second());
        let end = self.0.following(to_jiff(second)).next();
        Period {
            start: start.unwrap_or(Timestamp::MIN.seconds()),
            end: end.map_or(Timestamp::MAX.seconds() + 1, |change| change.timestamp().as_second()),
            offset,
            shift: start.map_or(0, |start| offset - offset_at(start - 1)),
        }
    }
}

fn to_jiff(second: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(second).expect("jiff's range includes a Timestamp's")
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("no time zone named {0:?}; {remedy}", remedy = remedy(.0))]
pub struct UnknownZone(String);

fn remedy(name: &str) -> String {
    let city =
        |zone: &str| zone.rsplit('/').next().unwrap_or(zone).replace(' ', "_").to_lowercase();
    Zone::names()
        .map(|zone| (strsim::jaro_winkler(&city(name), &city(&zone)), zone))
        .filter(|(likeness, zone)| *likeness > 0.92 && !zone.contains("GMT"))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or("use an IANA name, such as \"Europe/Berlin\" or \"UTC\"".into(), |(_, zone)| {
            format!("did you mean {zone:?}?")
        })
}

impl FromStr for Zone {
    type Err = UnknownZone;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let zone = TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or_else(|| UnknownZone(name.chars().take(100).collect()))
    }
}

crate::serde_as_text!(Zone, "a time zone such as \"Europe/Berlin\"");
