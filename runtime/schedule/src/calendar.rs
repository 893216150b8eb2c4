//! Times at which a trigger must not fire.

use std::{collections::BTreeSet, sync::Arc};

use chrono::Datelike;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Cron, Date, MonthDay, Stretch, TimeOfDay, Timestamp, Weekday, Zone,
    civil::{SECONDS_PER_DAY, date_of, split},
};

/// A calendar's own exclusions, then its base's, and so on. It excludes what any of them does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calendar(pub Vec<Arc<Exclusions>>);

/// Wall-clock times in `zone`, to the second.
#[derive(Clone, Debug, PartialEq)]
pub struct Exclusions {
    pub zone: Zone,
    pub dates: BTreeSet<Date>,
    pub annual: BTreeSet<MonthDay>,
    pub monthly: BTreeSet<u8>,
    pub weekly: BTreeSet<Weekday>,
    pub daily: Option<Hours>,
    pub cron: Option<Cron>,
    /// Days on which no rule that excludes whole days holds, here or in the bases.
    pub except: BTreeSet<Date>,
}

/// A part of every day, which runs past midnight if `to` is before `from`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of from, to and invert")]
pub struct Hours {
    pub from: TimeOfDay,
    /// Inclusive.
    pub to: TimeOfDay,
    /// Excludes the rest of the day instead.
    #[serde(default)]
    pub invert: bool,
}

/// Whether a time is excluded, and a later one before which that does not change.
#[derive(Clone, Copy)]
pub(crate) struct Verdict<T> {
    pub(crate) excluded: bool,
    pub(crate) until: T,
}

impl<T: Ord> Verdict<T> {
    fn or(self, other: Self) -> Self {
        match (self.excluded, other.excluded) {
            (true, false) => self,
            (false, true) => other,
            (true, true) => Self { excluded: true, until: self.until.max(other.until) },
            (false, false) => Self { excluded: false, until: self.until.min(other.until) },
        }
    }
}

/// How much of a stretch of time a calendar excludes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    Nothing,
    Part,
    All,
}

impl Calendar {
    /// The index of the first layer with which `time` is excluded.
    pub fn excluded_by(&self, time: Timestamp) -> Option<usize> {
        (0..self.0.len()).find(|&layer| Self(self.0[..=layer].into()).at(time).excluded)
    }

    pub fn coverage(&self, Stretch { first, last }: Stretch) -> Coverage {
        let next = |verdict: &Verdict<_>| (verdict.until <= last).then(|| self.at(verdict.until));
        let verdicts = std::iter::successors(Some(self.at(first)), next);
        match verdicts.map(|verdict| verdict.excluded).all_equal_value() {
            Ok(true) => Coverage::All,
            Ok(false) => Coverage::Nothing,
            Err(_) => Coverage::Part,
        }
    }

    pub(crate) fn at(&self, time: Timestamp) -> Verdict<Timestamp> {
        let mut verdict = Verdict { excluded: false, until: Timestamp::MAX };
        // Whether the day is an exception so far, and until when that is sure to stay so.
        let (mut is_exception, mut settled_until) = (false, Timestamp::MAX);
        for layer in &self.0 {
            let (offset, offset_until) = layer.zone.offset_at(time);
            let instant = |wall: i64| Timestamp::from_seconds(wall - offset).min(offset_until);
            let wall = time.seconds() + offset;
            let (day, _) = split(wall);
            if !layer.except.is_empty() {
                is_exception |= date_of(day).is_some_and(|date| layer.except.contains(&Date(date)));
                settled_until = settled_until.min(instant((day + 1) * SECONDS_PER_DAY));
            }
            let Verdict { excluded, until } = layer.at(wall, is_exception);
            verdict = verdict.or(Verdict { excluded, until: instant(until).min(settled_until) });
        }
        verdict
    }
}

impl Exclusions {
    fn at(&self, wall: i64, is_exception: bool) -> Verdict<i64> {
        let (day, time) = split(wall);
        let midnight = (day + 1) * SECONDS_PER_DAY;
        let days = Verdict { excluded: !is_exception && self.excludes_day(day), until: midnight };
        let hours = self.daily.map(|Hours { from, to, invert }| {
            let (from, end) = (from.0, to.0 + 1);
            let within =
                if from < end { from <= time && time < end } else { from <= time || time < end };
            let edge = [from, end].into_iter().filter(|&edge| edge > time).min();
            Verdict {
                excluded: within != invert,
                until: edge.map_or(midnight, |edge| wall + i64::from(edge - time)),
            }
        });
        let cron = self.cron.as_ref().filter(|cron| !(is_exception && cron.covers_whole_days()));
        let cron = cron.map(|cron| match cron.first_that_day(wall) {
            Some(next) if next == wall => {
                Verdict { excluded: true, until: cron.matches_until(wall) }
            }
            next => Verdict { excluded: false, until: next.unwrap_or(midnight) },
        });
        hours.into_iter().chain(cron).fold(days, Verdict::or)
    }

    fn excludes_day(&self, day: i64) -> bool {
        self.weekly.contains(&Weekday::of(day))
            || date_of(day).is_some_and(|date| {
                self.dates.contains(&Date(date))
                    || self.annual.contains(&MonthDay::of(date))
                    || self.monthly.contains(&(date.day() as u8))
            })
    }
}
