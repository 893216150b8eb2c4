//! One trigger's way through its schedule.
//!
//! Each time is used once: it fires, or it is skipped. A clock that was wrongly ahead makes a
//! trigger skip times that have not really come yet, so the skipped stretches are remembered, and
//! open again when the clock steps back. Times that fired never do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Origin, Rule, Schedule, Timestamp, timestamp::micros};

/// Enough for a wrong clock with a few restarts or pauses while it lasts.
const REMEMBERED_STRETCHES: usize = 4;

/// What a trigger does about a time that is later than its threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Misfire {
    /// Fires once, for the latest time that has passed, and keeps the schedule's rhythm.
    #[default]
    FireOnce,
    /// Waits for the next time.
    Skip,
    /// Fires every missed time, in order.
    CatchUp,
    /// For [`Rule::Every`]: starts again from now, and loses no firing.
    Restart,
    /// For [`Rule::Every`]: starts again from now, less the firings that were missed.
    RestartRemaining,
}

/// The instants from `first` to `last`, inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    pub first: Timestamp,
    pub last: Timestamp,
}

/// Consecutive times that did not fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub first: Timestamp,
    pub last: Timestamp,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// No time before this was ever used.
    pub created: Timestamp,
    pub origin: Origin,
    /// `None` once the trigger is finished, and while it waits for a firing to end.
    pub next: Option<Timestamp>,
    /// The time that fired last.
    pub previous: Option<Timestamp>,
    /// The latest time that fired or was skipped.
    pub consumed: Option<Timestamp>,
    /// Firings since the schedule was set.
    pub fired: u64,
    /// It was finished ahead of its schedule.
    pub stopped: bool,
    /// Stretches up to `consumed` in which nothing fired, in order. From `next` on, they are due.
    pub unfired: Vec<Stretch>,
}

impl Progress {
    /// That of a trigger with no schedule yet.
    pub const BLANK: Self = Self {
        created: Timestamp::MIN,
        origin: Origin { at: Timestamp::MIN, used: 0 },
        next: None,
        previous: None,
        consumed: None,
        fired: 0,
        stopped: false,
        unfired: Vec::new(),
    };

    pub fn begin(schedule: &Schedule, now: Timestamp) -> Self {
        let mut progress = Self { created: now.whole_millis(), ..Self::BLANK };
        progress.restart(schedule, now);
        progress
    }

    /// Begins a new schedule, though never at a time that is already used.
    pub fn restart(&mut self, schedule: &Schedule, now: Timestamp) {
        let now = now.whole_millis();
        (self.origin, self.fired, self.stopped) = (schedule.origin(now), 0, false);
        if let Rule::FixedDelay(_) = schedule.rule {
            self.forget_after(now);
            self.origin.at = self.origin.at.max(self.consumed.map_or(now, Timestamp::just_after));
        }
        let after = match schedule.rule {
            Rule::At(_) => self.consumed.map_or(Timestamp::MIN, |consumed| consumed.min(now)),
            _ => now.just_before(),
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

    /// Counts a firing of a [`Rule::OnDemand`], if the schedule allows one now.
    pub fn fire_on_demand(&mut self, schedule: &Schedule, now: Timestamp) -> bool {
        let fires = !self.is_spent(schedule, now) && schedule.allows(self.origin, now);
        if fires {
            (self.previous, self.fired) = (Some(now), self.fired + 1);
        }
        fires
    }

    /// Whether it is stopped, or past its `times` or its `end`.
    pub fn is_spent(&self, schedule: &Schedule, now: Timestamp) -> bool {
        self.is_used_up(schedule) || schedule.end.is_some_and(|end| end < now)
    }

    /// Finishes the trigger, until it is given a new schedule.
    pub fn stop(&mut self) {
        (self.stopped, self.next) = (true, None);
    }

    /// Begins the wait of a [`Rule::FixedDelay`] whose time has fired or was skipped.
    pub fn begin_delay(&mut self, schedule: &Schedule, now: Timestamp) {
        if let (Rule::FixedDelay(delay), None) = (&schedule.rule, self.next) {
            self.origin.at = schedule.start.unwrap_or(now).max(now + *delay);
            self.forget_after(now);
            self.next = self.unused_after(schedule, now);
        }
    }

    /// Finds the next time again after a change to the schedule's `end`, `times` or calendar,
    /// which leaves its rhythm and its count of firings as they are.
    pub fn amend(&mut self, schedule: &Schedule, now: Timestamp) {
        let from = self.next.map_or(now, |next| next.min(now));
        if let (Rule::FixedDelay(_), Some(_)) = (&schedule.rule, self.next) {
            self.origin.at = self.origin.at.max(from);
        }
        self.next = self.unused_after(schedule, from.just_before());
    }

    /// The times from `first` to `last` in the trigger's rhythm, whether or not they have fired.
    pub fn times_within(
        &self,
        schedule: &Schedule,
        Stretch { first, last }: Stretch,
    ) -> impl Iterator<Item = Timestamp> {
        let next = move |&time: &Timestamp| schedule.next(self.rhythm(schedule), time);
        std::iter::successors(next(&first.just_before()), next)
            .take_while(move |&time| time <= last)
    }

    /// The last time before `time` in the trigger's rhythm, since it was created.
    pub fn time_before(&self, schedule: &Schedule, time: Timestamp) -> Option<Timestamp> {
        let life = Stretch { first: self.created, last: time.just_before() };
        Some(schedule.last(self.origin, self.times_within(schedule, life).next()?, life.last))
    }

    /// Deals with a next time that is too late, and returns the times that `policy` gives up.
    pub fn misfire(
        &mut self,
        schedule: &Schedule,
        policy: Misfire,
        now: Timestamp,
    ) -> Option<Skipped> {
        let missed = self.next?;
        match (policy, &schedule.rule) {
            (Misfire::CatchUp, _) => None,
            (Misfire::Skip, _) => self.skip_through(schedule, now),
            _ if schedule.end.is_some_and(|end| end < now) => self.skip_through(schedule, now),
            (Misfire::Restart, Rule::Every(_)) => self.start_again(schedule, 0, now),
            (Misfire::RestartRemaining, Rule::Every(interval)) => {
                let intervals = micros(now.since(missed)) / micros(*interval);
                self.start_again(schedule, intervals.unsigned_abs(), now)
            }
            _ => {
                let latest = schedule.last(self.origin, missed, now);
                self.skip_through(schedule, latest.just_before())
            }
        }
    }

    /// Moves the rhythm of a [`Rule::Every`] to `now`. It gives up `lose` times, but never its last.
    fn start_again(&mut self, schedule: &Schedule, lose: u64, now: Timestamp) -> Option<Skipped> {
        let (Rule::Every(interval), Some(missed)) = (&schedule.rule, self.next) else {
            return None;
        };
        let step = micros(*interval);
        let used = self.origin.used + (micros(missed.since(self.origin.at)) / step).unsigned_abs();
        let lose = schedule.times.map_or(lose, |times| lose.min(times.saturating_sub(used + 1)));
        let first_kept = Timestamp::from_micros(missed.micros() + step * lose.cast_signed());
        let skipped = self.skip_through(schedule, first_kept.just_before());
        self.origin = Origin { at: now.whole_millis(), used: used + lose };
        self.next = self.unused_after(schedule, self.origin.at.just_before());
        skipped
    }

    /// Skips the times of a pause. A one-shot still fires. What was due before the pause is
    /// skipped along with them, unless `policy` is to catch up.
    pub fn resume(
        &mut self,
        schedule: &Schedule,
        policy: Misfire,
        pause: Stretch,
    ) -> Option<Skipped> {
        let next = self.next.filter(|_| !schedule.is_one_shot())?;
        let skipped =
            self.unused_within(schedule, pause.first.just_after().max(next), pause.last)?;
        if policy != Misfire::CatchUp || skipped.first == next {
            return self.skip_through(schedule, pause.last);
        }
        self.consume(next, skipped.last);
        self.close(skipped.first, skipped.last);
        Some(skipped)
    }

    /// Skips every time up to `until` that is due, and returns them.
    pub fn skip_through(&mut self, schedule: &Schedule, until: Timestamp) -> Option<Skipped> {
        let next = self.next.filter(|&next| next <= until)?;
        let skipped = self.unused_within(schedule, next, until);
        if let Some(Skipped { last, .. }) = skipped {
            self.consume(next, last);
        }
        self.next = self.unused_after(schedule, until);
        self.begin_delay(schedule, until);
        skipped
    }

    /// If not, [`rewind`](Self::rewind) changes nothing.
    pub fn may_be_ahead(&self, now: Timestamp) -> bool {
        self.origin.at.max(self.created) > now || self.unfired.iter().any(|it| it.last > now)
    }

    /// Takes back what was skipped under a clock that was ahead of `now`. Returns whether that
    /// changed anything.
    pub fn rewind(&mut self, schedule: &Schedule, now: Timestamp) -> bool {
        if let Rule::FixedDelay(delay) = schedule.rule {
            let is_ahead = self.next.is_some() && self.origin.at > schedule.origin(now + delay).at;
            if is_ahead {
                self.next = None;
                self.begin_delay(schedule, now);
            }
            return is_ahead;
        }
        if !self.may_be_ahead(now) {
            return false;
        }
        let ahead = self.unfired.iter().find(|stretch| stretch.last > now).copied();
        let before = self.clone();
        if schedule.start_after.is_some() {
            self.origin.at = self.origin.at.min(schedule.origin(now).at);
        }
        if self.created > now {
            if let Some(consumed) = self.consumed {
                self.remember(now, consumed.min(self.created.just_before()));
            }
            self.created = now;
        }
        let from = ahead.map_or(now, |stretch| stretch.first.min(now));
        if self.unused_after(schedule, from.just_before()).is_none() {
            // A rhythm that has no time left is not worth moving to.
            self.origin = before.origin;
        }
        let in_rhythm = self.next.filter(|_| self.origin == before.origin);
        let reopened = self.unused_after(schedule, from.just_before());
        self.next = in_rhythm.into_iter().chain(reopened).min();
        *self != before
    }

    /// What the coming times count from. A calendar may have put a fixed delay's off from `origin`.
    fn rhythm(&self, schedule: &Schedule) -> Origin {
        match (&schedule.rule, self.next) {
            (Rule::FixedDelay(_), Some(at)) => Origin { at, ..self.origin },
            _ => self.origin,
        }
    }

    fn is_used_up(&self, schedule: &Schedule) -> bool {
        self.stopped || schedule.times.is_some_and(|times| self.fired >= times)
    }

    fn unused_after(&self, schedule: &Schedule, after: Timestamp) -> Option<Timestamp> {
        if self.is_used_up(schedule) {
            return None;
        }
        let reopened =
            self.unfired.iter().filter(|stretch| stretch.last > after).find_map(|open| {
                let time = schedule.next(self.origin, after.max(open.first.just_before()))?;
                open.contains(time).then_some(time)
            });
        reopened.or_else(|| schedule.next(self.origin, after.max(self.consumed.unwrap_or(after))))
    }

    /// The times from `first` to `last` that [`unused_after`](Self::unused_after) would come to.
    fn unused_within(
        &self,
        schedule: &Schedule,
        first: Timestamp,
        last: Timestamp,
    ) -> Option<Skipped> {
        let origin = self.rhythm(schedule);
        let fresh = Stretch { first: self.consumed.map_or(first, Timestamp::just_after), last };
        let parts = self.unfired.iter().chain([&fresh]).filter_map(|open| {
            let (from, until) = (open.first.max(first), open.last.min(last));
            let first = schedule.next(origin, from.just_before()).filter(|&time| time <= until)?;
            let last = schedule.last(origin, first, until);
            Some(Skipped { first, last, count: schedule.count(origin, first, last) })
        });
        parts.reduce(|all, part| Skipped { last: part.last, count: all.count + part.count, ..all })
    }

    /// Moves `consumed` on to `last`, over times from `first` that have not fired.
    fn consume(&mut self, first: Timestamp, last: Timestamp) {
        self.remember(self.consumed.map_or(first, |time| time.just_after().max(first)), last);
        self.consumed = self.consumed.max(Some(last));
    }

    /// A fixed delay has no fixed times, so it need not keep off those of a clock that was ahead.
    fn forget_after(&mut self, now: Timestamp) {
        self.consumed = self.consumed.min(Some(now));
        self.close(now.just_after(), Timestamp::MAX);
    }

    fn remember(&mut self, first: Timestamp, last: Timestamp) {
        if last < first {
            return;
        }
        self.close(first, last);
        let due_from = self.next.map_or(first, |next| next.min(first));
        while self.unfired.len() >= REMEMBERED_STRETCHES {
            let past = self.unfired.iter().enumerate().filter(|(_, it)| it.last < due_from);
            let Some((index, _)) = past.min_by_key(|(_, it)| it.last.since(it.first)) else {
                break;
            };
            self.unfired.remove(index);
        }
        let index = self.unfired.partition_point(|other| other.first < first);
        self.unfired.insert(index, Stretch { first, last });
    }

    /// Takes these instants out of `unfired`.
    fn close(&mut self, first: Timestamp, last: Timestamp) {
        let rests = self.unfired.iter().flat_map(|open| {
            let before = Stretch { last: open.last.min(first.just_before()), ..*open };
            [before, Stretch { first: open.first.max(last.just_after()), ..*open }]
        });
        self.unfired = rests.filter(|rest| rest.first <= rest.last).collect();
    }
}

impl Stretch {
    fn contains(&self, time: Timestamp) -> bool {
        (self.first..=self.last).contains(&time)
    }
}
