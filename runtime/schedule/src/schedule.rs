use std::time::Duration;

use crate::{Cron, DstGap, Timestamp, Zone, timestamp::micros};

/// The times at which a trigger is to fire.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub rule: Rule,
    /// Inclusive.
    pub start: Option<Timestamp>,
    /// Inclusive.
    pub end: Option<Timestamp>,
    /// The most firings in all. A missed time uses one up only under [`Rule::Every`].
    pub times: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    At(Timestamp),
    /// At the start, and then after each such interval, which is not zero.
    Every(Duration),
    Cron {
        cron: Cron,
        zone: Zone,
        gap: DstGap,
    },
}

impl From<Rule> for Schedule {
    fn from(rule: Rule) -> Self {
        Self { rule, start: None, end: None, times: None }
    }
}

impl Schedule {
    /// The times strictly after `after`, for a trigger that is created at that moment.
    pub fn times_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        let next = move |time: &Timestamp| self.next(after, *time);
        let times = self.times.and_then(|times| times.try_into().ok()).unwrap_or(usize::MAX);
        std::iter::successors(next(&after), next).take(times)
    }

    /// Whether there is any time at all, be it long past.
    pub fn ever_fires(&self) -> bool {
        let from = self.start.unwrap_or(Timestamp::from_seconds(0));
        match &self.rule {
            // With no start, an end that has passed only makes the trigger a finished one.
            Rule::Cron { cron, .. } if self.start.is_none() || self.end.is_none() => {
                cron.ever_matches()
            }
            Rule::At(at) => self.next(from, at.just_before()).is_some(),
            _ => self.next(from, from.just_before()).is_some(),
        }
    }

    pub fn is_one_shot(&self) -> bool {
        matches!(self.rule, Rule::At(_)) || self.times == Some(1)
    }

    /// The first time strictly after `after`. `origin` stands in for a missing `start`.
    pub(crate) fn next(&self, origin: Timestamp, after: Timestamp) -> Option<Timestamp> {
        let after = self.start.map_or(after, |start| after.max(start.just_before()));
        let time = match &self.rule {
            Rule::At(at) => *at,
            Rule::Cron { cron, zone, gap } => zone.next(cron, *gap, after)?,
            Rule::Every(interval) => {
                let (first, step) = (self.start.unwrap_or(origin).micros(), micros(*interval));
                let index = ((after.micros() - first).div_euclid(step) + 1).max(0);
                if self.times.is_some_and(|times| index.unsigned_abs() >= times) {
                    return None;
                }
                Timestamp::from_micros(first.saturating_add(index.saturating_mul(step)))
            }
        };
        let in_range = after < time && time < Timestamp::MAX;
        (in_range && self.end.is_none_or(|end| time <= end)).then_some(time)
    }

    /// The last time that is not after `until`, given that `first` is one such time.
    pub(crate) fn last(&self, origin: Timestamp, first: Timestamp, until: Timestamp) -> Timestamp {
        let (mut found, mut bound) = (first, until);
        while found < bound {
            let middle = found + bound.since(found) / 2;
            match self.next(origin, middle).filter(|&time| time <= bound) {
                Some(later) => found = later,
                None => bound = middle,
            }
        }
        found
    }

    /// How many times there are from `first` to `last`, which both are such times.
    pub(crate) fn count(&self, first: Timestamp, last: Timestamp) -> u64 {
        match &self.rule {
            Rule::At(_) => 1,
            Rule::Every(interval) => {
                (micros(last.since(first)) / micros(*interval)).unsigned_abs() + 1
            }
            Rule::Cron { cron, zone, gap } => zone.count(cron, *gap, first, last),
        }
    }

    /// An origin that is not much later than `now`, and keeps the rhythm that `origin` set.
    pub(crate) fn origin_near(&self, origin: Timestamp, now: Timestamp) -> Timestamp {
        match self.rule {
            Rule::Every(interval) => {
                Timestamp::from_micros(now.micros() + micros(origin.since(now)) % micros(interval))
            }
            _ => now,
        }
    }
}
