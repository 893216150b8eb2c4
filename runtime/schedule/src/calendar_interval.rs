use std::{fmt, num::NonZeroU32, str::FromStr, time::Duration};

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta};

use crate::{DstGap, Timestamp, Zone};

const UNITS: [(&str, Unit); 7] = [
    ("second", Unit::Seconds(1)),
    ("minute", Unit::Seconds(60)),
    ("hour", Unit::Seconds(3600)),
    ("day", Unit::Days(1)),
    ("week", Unit::Days(7)),
    ("month", Unit::Months(1)),
    ("year", Unit::Months(12)),
];

/// More steps in a row than this cannot all fall in a gap, short of doing so for ever.
const MAX_STEPS: i64 = 400;

/// Such as `"5 months"`: Quartz's CalendarIntervalTrigger. From a day up, it keeps the time of day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CalendarInterval {
    count: NonZeroU32,
    /// An index into `UNITS`.
    unit: u8,
}

#[derive(Clone, Copy)]
enum Unit {
    Seconds(i64),
    Days(i64),
    Months(i64),
}

impl CalendarInterval {
    /// Its length, if it is of hours or less, which are elapsed time.
    pub fn elapsed(self) -> Option<Duration> {
        match self.step() {
            Unit::Seconds(seconds) => Some(Duration::from_secs(seconds.unsigned_abs())),
            Unit::Days(_) | Unit::Months(_) => None,
        }
    }

    /// The first time strictly after `after`, in the rhythm that has one at `origin`.
    pub(crate) fn next(
        self,
        zone: &Zone,
        gap: DstGap,
        origin: Timestamp,
        after: Timestamp,
    ) -> Option<Timestamp> {
        let (first, near) = (zone.wall_at(origin), zone.wall_at(after));
        let index = match self.step() {
            Unit::Seconds(step) => (near - first).num_seconds() / step,
            Unit::Days(step) => (near - first).num_days() / step,
            Unit::Months(step) => (month_number(near) - month_number(first)) / step,
        };
        let nth = |index| match index {
            0 => Some(origin),
            _ => {
                let wall = self.nth(first, index)?;
                let time = zone.instant_at(wall);
                (gap == DstGap::Shift || zone.wall_at(time) == wall).then_some(time)
            }
        };
        (index - 1..index + MAX_STEPS).filter_map(nth).find(|&time| time > after)
    }

    fn nth(self, first: NaiveDateTime, index: i64) -> Option<NaiveDateTime> {
        let step = match self.step() {
            Unit::Seconds(step) => {
                return first.checked_add_signed(TimeDelta::try_seconds(index * step)?);
            }
            Unit::Days(step) => {
                return first.checked_add_signed(TimeDelta::try_days(index * step)?);
            }
            Unit::Months(step) => step,
        };
        let month = |index: i64| {
            let number = month_number(first) + index * step;
            NaiveDate::from_ymd_opt(
                number.div_euclid(12).try_into().ok()?,
                number.rem_euclid(12) as u32 + 1,
                1,
            )
        };
        // As in Quartz, a day that a short month has cut back stays so: 31 January, 28 February, 28 March.
        let mut day = first.day();
        for index in index.min(1)..=index {
            if day <= 28 {
                break;
            }
            day = day.min(month(index)?.num_days_in_month().into());
        }
        Some(month(index)?.with_day(day)?.and_time(first.time()))
    }

    fn step(self) -> Unit {
        let count = i64::from(self.count.get());
        match UNITS[usize::from(self.unit)].1 {
            Unit::Seconds(length) => Unit::Seconds(length * count),
            Unit::Days(length) => Unit::Days(length * count),
            Unit::Months(length) => Unit::Months(length * count),
        }
    }
}

fn month_number(wall: NaiveDateTime) -> i64 {
    i64::from(wall.year()) * 12 + i64::from(wall.month0())
}

impl FromStr for CalendarInterval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let tidy = text.trim().to_lowercase();
        let (count, unit) = tidy.split_at(tidy.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
        let unit = unit.trim_start();
        let unit =
            UNITS.iter().position(|(name, _)| *name == unit.strip_suffix('s').unwrap_or(unit));
        let interval =
            count.parse().ok().zip(unit).map(|(count, unit)| Self { count, unit: unit as u8 });
        interval.ok_or_else(|| {
            format!(
                "{text:?} is not a calendar interval; write a number from 1 and one of second, \
                 minute, hour, day, week, month and year, such as \"5 months\""
            )
        })
    }
}

impl fmt::Display for CalendarInterval {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.count.get() == 1 { "" } else { "s" };
        write!(f, "{} {}{plural}", self.count, UNITS[usize::from(self.unit)].0)
    }
}

crate::serde_as_text!(CalendarInterval, "an interval such as \"5 months\"");
