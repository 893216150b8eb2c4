//! Finding and counting the wall-clock times that an expression matches, a month at a time.

use chrono::{Datelike, Months, NaiveDate};

use super::{Cron, Parsed};
use crate::{
    Timestamp,
    civil::{SECONDS_PER_DAY, date_of, split},
    zone::WallTimes,
};

const ALL_SIXTY: u64 = (1 << 60) - 1;
const EVERY_HOUR: u64 = (1 << 24) - 1;

/// The rarest day that a pattern can ask for, 29 February on a given weekday, returns within 40.
const SEARCH_YEARS: i32 = 41;

impl WallTimes for Cron {
    fn first_from(&self, wall: i64) -> Option<i64> {
        let (today, time) = split(wall);
        let time_on = |day| self.0.first_time_from(if day == today { time } else { 0 });
        self.0
            .days_from(today, i64::MAX)
            .find_map(|day| Some(day * SECONDS_PER_DAY + i64::from(time_on(day)?)))
    }

    fn count(&self, from: i64, until: i64) -> u64 {
        let on_day = |day: i64| {
            let time = |wall: i64| (wall - day * SECONDS_PER_DAY).clamp(0, SECONDS_PER_DAY) as u32;
            self.0.times_before(time(until)) - self.0.times_before(time(from))
        };
        self.0.days_from(split(from).0, split(until).0).map(on_day).sum()
    }

    fn in_both_passes(&self) -> bool {
        self.0.hours == EVERY_HOUR
    }
}

impl Cron {
    /// Whether any date at all matches. 30 February does not.
    pub(crate) fn ever_matches(&self) -> bool {
        self.first_from(0).is_some()
    }

    pub(crate) fn is_over(&self, now: Timestamp) -> bool {
        self.first_from(now.seconds() + SECONDS_PER_DAY).is_none()
    }

    pub(crate) fn covers_whole_days(&self) -> bool {
        (self.0.seconds, self.0.minutes, self.0.hours) == (ALL_SIXTY, ALL_SIXTY, EVERY_HOUR)
    }

    /// Like `first_from`, but it looks no further than midnight.
    pub(crate) fn first_that_day(&self, wall: i64) -> Option<i64> {
        let (day, time) = split(wall);
        self.0.days_from(day, day).next()?;
        Some(day * SECONDS_PER_DAY + i64::from(self.0.first_time_from(time)?))
    }

    /// Given that `wall` matches, a later second before which all do.
    pub(crate) fn matches_until(&self, wall: i64) -> i64 {
        let (mask, unit, size) = match (self.0.seconds, self.0.minutes) {
            (ALL_SIXTY, ALL_SIXTY) => (self.0.hours, 3600, 24),
            (ALL_SIXTY, minutes) => (minutes, 60, 60),
            (seconds, _) => (seconds, 1, 60),
        };
        let units = wall.div_euclid(unit);
        (units + i64::from((mask >> units.rem_euclid(size)).trailing_ones())) * unit
    }
}

impl Parsed {
    /// The matching days from `first` to `last`, as days since 1970.
    fn days_from(&self, first: i64, last: i64) -> impl Iterator<Item = i64> {
        let month = date_of(first).and_then(|date| date.with_day(1));
        let last_year = match &self.years {
            Some(years) => years.last().copied(),
            None if last == i64::MAX => month.map(|month| month.year() + SEARCH_YEARS),
            None => Some(i32::MAX),
        };
        let listed = |month: NaiveDate| match &self.years {
            Some(years) => {
                let year = years.get(years.partition_point(|&year| year < month.year()))?;
                NaiveDate::from_ymd_opt(*year, 1, 1).map(|first| first.max(month))
            }
            None => Some(month),
        };
        let next = move |month: &NaiveDate| listed(month.checked_add_months(Months::new(1))?);
        std::iter::successors(month.and_then(listed), next)
            .take_while(move |month| {
                Some(month.year()) <= last_year && i64::from(month.to_epoch_days()) <= last
            })
            .filter(|month| self.months >> month.month() & 1 == 1)
            .flat_map(|month| {
                let day_zero = i64::from(month.to_epoch_days()) - 1;
                values(self.days.in_month(month), 1).map(move |date| day_zero + i64::from(date))
            })
            .filter(move |day| (first..=last).contains(day))
    }

    /// The first matching second of the day that is not before `time`.
    fn first_time_from(&self, time: u32) -> Option<u32> {
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        values(self.hours, hour).find_map(|h| {
            values(self.minutes, if h == hour { minute } else { 0 }).find_map(|m| {
                let from = if (h, m) == (hour, minute) { second } else { 0 };
                values(self.seconds, from).next().map(|s| h * 3600 + m * 60 + s)
            })
        })
    }

    /// How many matching seconds of a day come before `time`.
    fn times_before(&self, time: u32) -> u64 {
        let fields =
            [(self.seconds, time % 60), (self.minutes, time / 60 % 60), (self.hours, time / 3600)];
        let (mut count, mut per_value) = (0, 1);
        for (mask, value) in fields {
            let below = u64::from((mask & ((1 << value) - 1)).count_ones());
            count = below * per_value + (mask >> value & 1) * count;
            per_value *= u64::from(mask.count_ones());
        }
        count
    }
}

/// The set bits of `mask`, from bit `from` up.
fn values(mask: u64, from: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(mask >> from << from), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(u64::trailing_zeros)
}
