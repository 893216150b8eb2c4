//! One trigger's way through its schedule.
//!
//! Each time is used once: it fires, or it is skipped. A clock that was wrongly ahead makes a
//! trigger skip times that have not really come yet, so the skipped stretches are remembered, and
//! open again when the clock steps back. Times that fired never do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Rule, Schedule, Timestamp};

/// Enough for a wrong clock with a few restarts or pauses while it lasts.
const REMEMBERED_STRETCHES: usize = 4;

/// What a trigger does about a time that is later than its threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Misfire {
    /// Fires once, for the latest time that has passed, and keeps the schedule's rhythm.
    #[default]
    FireOnce,
    /// Waits for the next time.
    Skip,
    /// Fires every missed time, in order.
    CatchUp,
}

/// The instants from `first` to `last`, inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub first: Timestamp,
    pub last: Timestamp,
}

/// Consecutive times that did not fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub first: Timestamp,
    pub last: Timestamp,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// No time before this was ever used.
    pub created: Timestamp,
    /// Stands in for a schedule's missing `start`.
    pub origin: Timestamp,
    /// `None` once the trigger is finished.
    pub next: Option<Timestamp>,
    /// The time that fired last.
    pub previous: Option<Timestamp>,
    /// The latest time that fired or was skipped.
    pub consumed: Option<Timestamp>,
    /// Firings since the schedule was set.
    pub fired: u64,
    /// Stretches up to `consumed` in which nothing fired, in order.
    pub unfired: Vec<Stretch>,
}

impl Progress {
    /// That of a trigger with no schedule yet.
    pub const BLANK: Self = Self {
        created: Timestamp::MIN,
        origin: Timestamp::MIN,
        next: None,
        previous: None,
        consumed: None,
        fired: 0,
        unfired: Vec::new(),
    };

    pub fn begin(schedule: &Schedule, now: Timestamp) -> Self {
        let mut progress = Self { created: now.whole_millis(), ..Self::BLANK };
        progress.restart(schedule, now);
        progress
    }

    /// Begins a new schedule, though never at a time that is already used.
    pub fn restart(&mut self, schedule: &Schedule, now: Timestamp) {
        self.origin = now.whole_millis();
        self.fired = 0;
        let after = match schedule.rule {
            Rule::At(_) => self.consumed.map_or(Timestamp::MIN, |consumed| consumed.min(now)),
            _ => self.origin.just_before(),
        };
        self.next = self.unused_after(schedule, after);
    }

    /// Uses up the next time for a firing, and returns it.
    pub fn fire(&mut self, schedule: &Schedule) -> Option<Timestamp> {
        let time = self.next?;
        self.unfired.retain_mut(|stretch| {
            if stretch.contains(time) {
                stretch.first = time.just_after();
            }
            stretch.first <= stretch.last
        });
        self.created = self.created.min(time);
        self.previous = Some(time);
        self.consumed = self.consumed.max(Some(time));
        self.fired += 1;
        self.next = self.unused_after(schedule, time);
        Some(time)
    }

    /// If the next time is later than `threshold`, skips the times that `policy` gives up.
    pub fn misfire(
        &mut self,
        schedule: &Schedule,
        policy: Misfire,
        threshold: Duration,
        now: Timestamp,
    ) -> Option<Skipped> {
        let missed = self.next.filter(|&next| now.since(next) > threshold)?;
        match policy {
            Misfire::CatchUp => None,
            Misfire::Skip => self.skip_through(schedule, now),
            Misfire::FireOnce => {
                let latest = schedule.last(self.origin, missed, now);
                self.skip_through(schedule, latest.just_before())
            }
        }
    }

    /// Skips the times that passed during a pause. A one-shot still fires.
    pub fn resume(&mut self, schedule: &Schedule, now: Timestamp) -> Option<Skipped> {
        if schedule.is_one_shot() { None } else { self.skip_through(schedule, now) }
    }

    /// Skips every time up to `until`, and returns those that were not skipped once before.
    pub fn skip_through(&mut self, schedule: &Schedule, until: Timestamp) -> Option<Skipped> {
        let next = self.next.filter(|&next| next <= until)?;
        let after = self.consumed.map_or(next.just_before(), |time| time.max(next.just_before()));
        let skipped =
            schedule.next(self.origin, after).filter(|&first| first <= until).map(|first| {
                let last = schedule.last(self.origin, first, until);
                Skipped { first, last, count: schedule.count(first, last) }
            });
        if let Some(Skipped { first, last, .. }) = skipped {
            self.remember(Stretch { first, last });
            self.consumed = Some(last);
        }
        self.next = self.unused_after(schedule, until);
        skipped
    }

    /// Takes back what was skipped under a clock that was ahead of `now`. Returns whether that
    /// changed anything.
    pub fn rewind(&mut self, schedule: &Schedule, now: Timestamp) -> bool {
        let ahead = self.unfired.iter().find(|stretch| stretch.last > now).copied();
        if ahead.is_none() && self.origin <= now {
            return false;
        }
        if self.origin > now {
            self.origin = schedule.origin_near(self.origin, now);
        }
        if self.created > now {
            self.remember(Stretch { first: now, last: self.created.just_before() });
            self.created = now;
        }
        let from = ahead.map_or(now, |stretch| stretch.first.min(now));
        let reopened = self.unused_after(schedule, from.just_before());
        self.next = self.next.into_iter().chain(reopened).min();
        true
    }

    fn unused_after(&self, schedule: &Schedule, after: Timestamp) -> Option<Timestamp> {
        if schedule.times.is_some_and(|times| self.fired >= times) {
            return None;
        }
        let reopened =
            self.unfired.iter().filter(|stretch| stretch.last > after).find_map(|open| {
                let time = schedule.next(self.origin, after.max(open.first.just_before()))?;
                open.contains(time).then_some(time)
            });
        reopened.or_else(|| schedule.next(self.origin, after.max(self.consumed.unwrap_or(after))))
    }

    fn remember(&mut self, stretch: Stretch) {
        if self.unfired.len() == REMEMBERED_STRETCHES {
            let length = |&index: &usize| self.unfired[index].last.since(self.unfired[index].first);
            self.unfired.remove((0..REMEMBERED_STRETCHES).min_by_key(length).unwrap_or(0));
        }
        let index = self.unfired.partition_point(|other| other.first < stretch.first);
        self.unfired.insert(index, stretch);
    }
}

impl Stretch {
    fn contains(&self, time: Timestamp) -> bool {
        (self.first..=self.last).contains(&time)
    }
}
