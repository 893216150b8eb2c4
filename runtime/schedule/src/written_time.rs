use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use crate::{Timestamp, Zone};

/// A time as someone wrote it. Without an offset it needs a zone to become an instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrittenTime {
    Instant(Timestamp),
    WallClock(NaiveDateTime),
    Day(NaiveDate),
}

impl WrittenTime {
    /// The instant, or a day's first.
    pub fn first_instant(self, zone: &Zone) -> Timestamp {
        match self {
            Self::Instant(time) => time,
            Self::WallClock(wall) => zone.instant_at(wall),
            Self::Day(day) => zone.instant_at(day.and_time(NaiveTime::MIN)),
        }
    }

    /// The instant, or a day's last.
    pub fn last_instant(self, zone: &Zone) -> Timestamp {
        match self {
            Self::Day(day) => day
                .succ_opt()
                .map_or(Timestamp::MAX, |next| Self::Day(next).first_instant(zone).just_before()),
            _ => self.first_instant(zone),
        }
    }
}

impl fmt::Display for WrittenTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Instant(time) => write!(f, "{time}"),
            Self::WallClock(wall) => write!(f, "{}T{}", wall.date(), wall.time()),
            Self::Day(day) => write!(f, "{day}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a time; write a real date as year-month-day, such as \"2027-03-01T09:00:00Z\", \
     or \"2027-03-01 09:00\" for the zone's wall clock"
)]
pub struct WrittenTimeError(String);

impl FromStr for WrittenTime {
    type Err = WrittenTimeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let tidy = text.trim().to_ascii_uppercase().replacen('T', " ", 1);
        let with_time = ["%F %T%.f", "%F %R"].into_iter().find_map(|format| {
            DateTime::parse_from_str(&tidy, &format!("{format}%#z"))
                .map(|time| (time.to_utc().year(), Self::Instant(time.to_utc().into())))
                .or_else(|_| {
                    NaiveDateTime::parse_from_str(&tidy, format)
                        .map(|wall| (wall.year(), Self::WallClock(wall)))
                })
                .ok()
        });
        with_time
            .or_else(|| tidy.parse().ok().map(|day: NaiveDate| (day.year(), Self::Day(day))))
            // Otherwise "01-03-27" would be a day in the year 1.
            .filter(|(year, _)| (1000..=9999).contains(year))
            .map(|(_, time)| time)
            .ok_or_else(|| WrittenTimeError(text.into()))
    }
}

crate::serde_as_text!(WrittenTime, "a time such as \"2027-03-01T09:00:00Z\"");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_without_an_offset_is_in_the_zone() {
        let berlin = "Europe/Berlin".parse().unwrap();
        for (text, instant) in [
            ("2027-03-01T09:00:00Z", "2027-03-01T09:00:00Z"),
            ("2027-03-01 09:00+08:00", "2027-03-01T01:00:00Z"),
            ("2027-03-01 09:00", "2027-03-01T08:00:00Z"),
            ("2027-07-01t09:00:00.25", "2027-07-01T07:00:00.250Z"),
            ("2027-03-01", "2027-02-28T23:00:00Z"),
            ("2027-03-28 02:30", "2027-03-28T01:30:00Z"),
            ("2027-10-31 02:30", "2027-10-31T00:30:00Z"),
        ] {
            let time: WrittenTime = text.parse().unwrap();
            assert_eq!(time.first_instant(&berlin).to_string(), instant, "{text}");
            assert_eq!(time.to_string().parse::<WrittenTime>().unwrap(), time);
        }
    }

    #[test]
    fn an_unreal_or_ambiguous_date_is_refused() {
        for text in [
            "2027-02-30",
            "01/03/2027",
            "01-03-27",
            "09:00",
            "1000-01-01T00:00+01:00",
            "2027-03-01 25:00",
        ] {
            assert!(text.parse::<WrittenTime>().is_err(), "{text}");
        }
    }
}
