//! Dates, days and times of day, as people write them.

use std::{fmt, str::FromStr};

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

use crate::{WrittenTime, serde_as_text};

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;

/// A wall-clock second as its day since 1970, and its second of that day.
pub(crate) fn split(wall: i64) -> (i64, u32) {
    (wall.div_euclid(SECONDS_PER_DAY), wall.rem_euclid(SECONDS_PER_DAY) as u32)
}

pub(crate) fn date_of(day: i64) -> Option<NaiveDate> {
    NaiveDate::from_epoch_days(day.try_into().ok()?)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub(crate) NaiveDate);

impl FromStr for Date {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(WrittenTime::Day(day)) => Ok(Self(day)),
            _ => {
                Err(format!("{text:?} is not a date; write year-month-day, such as \"2027-05-06\""))
            }
        }
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_as_text!(Date, "a date such as \"2027-05-06\"");

/// A day of any year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MonthDay(u32, u32);

impl MonthDay {
    pub(crate) fn of(date: NaiveDate) -> Self {
        Self(date.month(), date.day())
    }

    /// Such as `25 December`.
    pub fn in_words(&self) -> String {
        format!("{} {}", self.1, crate::words::month_name(self.0))
    }
}

impl FromStr for MonthDay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let in_a_leap_year = format!("2000-{}", text.trim()).parse();
        in_a_leap_year.map(Self::of).map_err(|_| {
            format!("{text:?} is not a day of the year; write month-day, such as \"12-25\"")
        })
    }
}

impl fmt::Display for MonthDay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:02}-{:02}", self.0, self.1)
    }
}

serde_as_text!(MonthDay, "a month and day such as \"12-25\"");

/// Counts from Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weekday(u8);

impl Weekday {
    /// That of a day since 1970, which began on a Thursday.
    pub(crate) fn of(day: i64) -> Self {
        Self((day + 3).rem_euclid(7) as u8)
    }

    pub fn in_words(&self) -> String {
        crate::words::DAYS[usize::from(self.0 + 1) % 7].into()
    }
}

impl FromStr for Weekday {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let day: chrono::Weekday = text.trim().parse().map_err(|_| {
            format!(
                "{text:?} is not a day of the week; write one name, such as \"mon\" or \"Sunday\""
            )
        })?;
        Ok(Self(day.num_days_from_monday() as u8))
    }
}

impl fmt::Display for Weekday {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["mon", "tue", "wed", "thu", "fri", "sat", "sun"][usize::from(self.0)])
    }
}

serde_as_text!(Weekday, "a day of the week such as \"mon\"");

/// To the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeOfDay(pub(crate) u32);

impl TimeOfDay {
    pub const FIRST: Self = Self(0);
    pub const LAST: Self = Self(SECONDS_PER_DAY as u32 - 1);
}

impl FromStr for TimeOfDay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = text.trim().parse().ok().filter(|time: &NaiveTime| time.nanosecond() == 0);
        time.map(|time| Self(time.num_seconds_from_midnight())).ok_or_else(|| {
            format!("{text:?} is not a time of day; write one from \"00:00\" to \"23:59:59\"")
        })
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 3600, self.0 / 60 % 60)?;
        if self.0.is_multiple_of(60) { Ok(()) } else { write!(f, ":{:02}", self.0 % 60) }
    }
}

serde_as_text!(TimeOfDay, "a time of day such as \"08:00\"");
