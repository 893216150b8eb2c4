use std::{collections::BTreeSet, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    TimeOfDay, TimeSpan, Weekday,
    civil::{SECONDS_PER_DAY, split},
    zone::WallTimes,
};

/// Wall-clock times that start afresh each day: Quartz's DailyTimeIntervalTrigger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of every, from, to and days")]
pub struct Daily {
    /// Whole seconds.
    pub every: TimeSpan,
    #[serde(default = "first")]
    pub from: TimeOfDay,
    /// Inclusive.
    #[serde(default = "last")]
    pub to: TimeOfDay,
    /// `None` is every day.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub days: Option<BTreeSet<Weekday>>,
}

fn first() -> TimeOfDay {
    TimeOfDay::FIRST
}

fn last() -> TimeOfDay {
    TimeOfDay::LAST
}

impl Daily {
    fn step(&self) -> u64 {
        self.every.duration().as_secs().max(1)
    }

    /// How many of that day's times come before its second `time`.
    fn times_before(&self, day: i64, time: u32) -> u64 {
        let is_on = self.days.as_ref().is_none_or(|days| days.contains(&Weekday::of(day)));
        let span = time.min(self.to.0 + 1).saturating_sub(self.from.0);
        if is_on { u64::from(span).div_ceil(self.step()) } else { 0 }
    }
}

impl WallTimes for Daily {
    fn first_from(&self, wall: i64) -> Option<i64> {
        let (today, time) = split(wall);
        (today..=today + 7).find_map(|day| {
            let index = self.times_before(day, if day == today { time } else { 0 });
            let time = u64::from(self.from.0) + index * self.step();
            (index < self.times_before(day, u32::MAX)).then(|| day * SECONDS_PER_DAY + time as i64)
        })
    }

    fn count(&self, from: i64, until: i64) -> u64 {
        let (from, until) = (split(from), split(until));
        let whole_days: u64 = (from.0..until.0).map(|day| self.times_before(day, u32::MAX)).sum();
        whole_days + self.times_before(until.0, until.1) - self.times_before(from.0, from.1)
    }

    fn in_both_passes(&self) -> bool {
        false
    }
}

impl fmt::Display for Daily {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "every {}, {} to {}", self.every, self.from, self.to)?;
        self.days.iter().flatten().try_for_each(|day| write!(f, " {day}"))
    }
}
