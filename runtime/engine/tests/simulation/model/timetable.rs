//! Which times a trigger has, by plain arithmetic, and which of them it still owes.

use std::{collections::BTreeSet, iter::successors, ops::RangeInclusive, time::Duration};

use tickcell_model::{Key, Misfire, Skipped, Timestamp};

use crate::{
    manifest::Break,
    trigger::{Rule, Schedule, Start, Trigger},
};

#[derive(Debug)]
pub(super) struct Timetable {
    key: Key,
    schedule: Schedule,
    calendar: Break,
    /// Where its intervals count from. A fixed delay has none while it waits for a firing to end.
    origin: Option<Timestamp>,
    /// How many of an `every`'s `times` came before that.
    intervals_before: i64,
    /// Since the schedule was set.
    firings: u64,
    is_stopped: bool,
    /// Earlier times are settled.
    owed_from: Timestamp,
    /// A new schedule begins no earlier.
    unused_from: Timestamp,
    fired: BTreeSet<Timestamp>,
    skipped: Vec<RangeInclusive<Timestamp>>,
    /// The latest of those, if all of its times are certain to open again.
    last_skipped: Option<RangeInclusive<Timestamp>>,
    /// The clock has stepped back, so a time that is settled may be due again, unless it has fired.
    is_reopened: bool,
    /// What the engine has given as the next time.
    pub(super) next: Option<Timestamp>,
}

impl Timetable {
    pub(super) fn new(
        Trigger { key, schedule, .. }: &Trigger,
        calendar: &Break,
        now: Timestamp,
    ) -> Self {
        let mut table = Self {
            key: key.clone(),
            schedule: schedule.clone(),
            calendar: calendar.clone(),
            origin: None,
            intervals_before: 0,
            firings: 0,
            is_stopped: false,
            owed_from: now,
            unused_from: Timestamp::MIN,
            last_skipped: None,
            fired: BTreeSet::new(),
            skipped: Vec::new(),
            is_reopened: false,
            next: None,
        };
        table.begin(now);
        table
    }

    /// Returns whether it keeps its rhythm.
    pub(super) fn change(&mut self, schedule: &Schedule, calendar: &Break, now: Timestamp) -> bool {
        let keeps_rhythm = match (&self.schedule.rule, &schedule.rule) {
            (Rule::After(..), Rule::After(..)) => true,
            (old, new) => old == new,
        } && self.schedule.start == schedule.start;
        let is_amended =
            self.schedule != *schedule || schedule.has_calendar && self.calendar != *calendar;
        let (owed, from) = (self.first_owed(), self.next.map_or(now, |next| next.min(now)));
        (self.schedule, self.calendar) = (schedule.clone(), calendar.clone());
        if !keeps_rhythm {
            assert!(owed.is_none_or(|owed| owed > now), "{} drops {owed:?} in silence", self.key);
            self.begin(now);
        } else if is_amended {
            self.owed_from = self.owed_from.max(from);
            self.last_skipped = None;
            match (self.is_a_delay(), self.next) {
                (true, Some(_)) => self.origin = self.origin.max(Some(from)),
                // If it had finished, its last wait counts again, unless that is over.
                (true, None) => self.owed_from = now.max(self.unused_from),
                (false, _) => {}
            }
        }
        // The new schedule has this very instant, though the old one may just have skipped it.
        self.is_reopened |=
            is_amended && [now, whole_millis(now)].iter().any(|it| self.was_skipped(it));
        keeps_rhythm
    }

    fn begin(&mut self, now: Timestamp) {
        let now = whole_millis(now);
        self.origin = Some(match (self.schedule.start, &self.schedule.rule) {
            (Start::Now, _) => now,
            (Start::After(wait), _) => now + wait,
            (Start::At(start), Rule::FixedDelay(_)) => start.max(now),
            (Start::At(start), _) => start,
        });
        (self.intervals_before, self.firings, self.is_stopped) = (0, 0, false);
        self.last_skipped = None;
        if self.is_a_delay() {
            self.forget_after(now);
            self.origin = self.origin.max(Some(self.unused_from));
        }
        let from = if let Rule::At(_) = self.schedule.rule { Timestamp::MIN } else { now };
        self.owed_from = from.max(self.unused_from);
    }

    fn is_a_delay(&self) -> bool {
        matches!(self.schedule.rule, Rule::FixedDelay(_))
    }

    /// A fixed delay has no fixed times, so it need not keep off those of a clock that was ahead.
    fn forget_after(&mut self, now: Timestamp) {
        self.unused_from = self.unused_from.min(now.just_after());
        self.fired.retain(|time| *time <= now);
        self.skipped.retain(|stretch| *stretch.end() <= now);
    }

    pub(super) fn stop(&mut self) {
        self.is_stopped = true;
    }

    pub(super) fn is_spent(&self, now: Timestamp) -> bool {
        self.is_used_up() || self.schedule.end.is_some_and(|end| end < now)
    }

    fn is_used_up(&self) -> bool {
        self.is_stopped || self.schedule.times.is_some_and(|times| self.firings >= times)
    }

    pub(super) fn first_owed(&self) -> Option<Timestamp> {
        self.first_owed_from(Timestamp::MIN)
    }

    pub(super) fn first_owed_from(&self, from: Timestamp) -> Option<Timestamp> {
        let mut times = self.times_from(from.max(self.owed_from));
        times.find(|time| !self.was_skipped(time)).filter(|_| !self.is_used_up())
    }

    fn was_skipped(&self, time: &Timestamp) -> bool {
        self.skipped.iter().any(|stretch| stretch.contains(time))
    }

    /// Whether or not they are settled.
    pub(super) fn times_from(&self, from: Timestamp) -> impl Iterator<Item = Timestamp> {
        let first = self.by_rule(from.max(self.start()));
        successors(first, |time| self.by_rule(time.just_after()))
            .take_while(|time| self.schedule.end.is_none_or(|end| *time <= end))
            .filter(|time| !self.is_excluded(*time))
    }

    fn start(&self) -> Timestamp {
        match (self.schedule.start, self.origin) {
            (Start::At(start), _) | (Start::After(_), Some(start)) => start,
            _ => Timestamp::MIN,
        }
    }

    fn is_excluded(&self, time: Timestamp) -> bool {
        self.schedule.has_calendar && self.calendar.contains(&(time.seconds() / 60 % 60))
    }

    fn by_rule(&self, from: Timestamp) -> Option<Timestamp> {
        let Schedule { rule, times, .. } = &self.schedule;
        let origin = match rule {
            Rule::After(..) => return None,
            Rule::At(time) => return Some(*time).filter(|time| *time >= from),
            Rule::FixedDelay(_) => {
                let next_minute =
                    |time: &Timestamp| Timestamp::from_seconds(time.seconds() / 60 * 60 + 60);
                let mut times = successors(self.origin, |time| Some(next_minute(time)));
                return times.find(|time| !self.is_excluded(*time)).filter(|time| *time >= from);
            }
            Rule::Cron(_) | Rule::Daily(_) => 0,
            Rule::Every(_) | Rule::EachCalendarDay => self.origin?.micros(),
        };
        let period = micros(rule.period()?);
        let index = (from.micros() - origin + period - 1).div_euclid(period);
        let is_over = matches!(rule, Rule::Every(_))
            && times.is_some_and(|times| self.intervals_before + index >= times.cast_signed());
        (!is_over).then(|| Timestamp::from_micros(origin + index * period))
    }

    /// It is the first that is owed, or one before it that a clock's step has opened again.
    #[track_caller]
    pub(super) fn assert_is_next(&self, time: Option<Timestamp>) {
        let owed = self.first_owed();
        let is_reopened = |time| {
            self.is_reopened
                && !self.is_used_up()
                && owed.is_none_or(|owed| time < owed)
                && self.times_from(time).next() == Some(time)
                && !self.fired.contains(&time)
        };
        assert!(time == owed || time.is_some_and(is_reopened), "{time:?}, not {owed:?}: {self:?}");
    }

    pub(super) fn fire(&mut self, time: Timestamp, now: Timestamp) {
        assert!(time <= now, "{time} fires early");
        self.assert_is_next(Some(time));
        assert!(self.fired.insert(time), "{time} fires twice");
        self.firings += 1;
        self.owed_from = self.owed_from.max(time.just_after());
        self.unused_from = self.unused_from.max(time.just_after());
        self.last_skipped.take_if(|stretch| stretch.contains(&time));
        self.origin = self.origin.filter(|_| !self.is_a_delay());
    }

    pub(super) fn skip(&mut self, Skipped { first, last, count }: Skipped, now: Timestamp) {
        assert!(last <= now, "{last} is skipped before it has come");
        let times = Vec::from_iter(self.times_from(first).take_while(|time| *time <= last));
        let is_owed = |time: &&Timestamp| **time >= self.owed_from && !self.was_skipped(time);
        let is_open = |time: &&_| is_owed(time) || self.is_reopened && !self.fired.contains(time);
        let (owed, open) =
            (times.iter().filter(is_owed), Vec::from_iter(times.iter().filter(is_open)));
        assert_eq!((open.first(), open.last()), (Some(&&first), Some(&&last)), "{self:?}");
        assert!((owed.count()..=open.len()).contains(&(count as usize)), "{count}: {self:?}");
        // Otherwise a backlog comes before it.
        let is_next = self.next == Some(first);
        self.last_skipped =
            (is_next && !self.is_reopened && count == times.len() as u64).then_some(first..=last);
        self.unused_from = self.unused_from.max(last.just_after());
        self.skipped.push(first..=last);
        self.begin_delay(now);
    }

    /// For a fixed delay that owes no time.
    pub(super) fn begin_delay(&mut self, now: Timestamp) {
        if let (Rule::FixedDelay(delay), None) = (&self.schedule.rule, self.first_owed()) {
            let start = if let Start::At(start) = self.schedule.start { start } else { now };
            (self.origin, self.owed_from) = (Some(start.max(now + *delay)), now.just_after());
            self.forget_after(now);
        }
    }

    /// Moves the rhythm of an `every` whose next time is too late.
    pub(super) fn restart(&mut self, policy: Misfire, now: Timestamp) {
        let (missed, period) = (self.next.unwrap(), micros(self.schedule.rule.period().unwrap()));
        let before = self.intervals_before + micros(missed.since(self.origin.unwrap())) / period;
        let lost = if policy == Misfire::Restart { 0 } else { micros(now.since(missed)) / period };
        let last = self.schedule.times.map_or(i64::MAX, |times| times.cast_signed() - 1);
        self.intervals_before = (before + lost).min(last).max(before);
        self.origin = Some(whole_millis(now));
        self.owed_from = whole_millis(now).max(self.unused_from);
    }

    pub(super) fn allows_a_follower(&self, now: Timestamp) -> bool {
        !self.is_spent(now) && self.start() <= now && !self.is_excluded(now)
    }

    pub(super) fn count_a_follower(&mut self) {
        self.firings += 1;
    }

    pub(super) fn reopen(&mut self) {
        self.is_reopened = true;
    }

    /// A wait that began under a clock that was ahead begins again.
    pub(super) fn rewind(&mut self, now: Timestamp) {
        match (&self.schedule.rule, self.schedule.start) {
            (Rule::FixedDelay(delay), start) => {
                let latest = match start {
                    Start::Now => now + *delay,
                    Start::At(start) => start.max(now + *delay),
                    Start::After(wait) => now + *delay + wait,
                };
                if self.next.is_some() && self.origin.take_if(|it| *it > latest).is_some() {
                    self.begin_delay(now);
                }
            }
            (_, Start::After(wait)) if self.origin > Some(now + wait) => {
                let old = self.origin.replace(now + wait);
                // It keeps its rhythm if the new one has no time left.
                match self.next.is_some_and(|next| self.times_from(next).next() == Some(next)) {
                    true => self.owed_from = self.owed_from.max(self.unused_from),
                    false => self.origin = old,
                }
            }
            _ => {}
        }
        if let Some(stretch) =
            self.last_skipped.as_ref().filter(|_| !self.is_a_delay() && !self.is_used_up())
        {
            let again = self.times_from(now.just_after().max(*stretch.start())).next();
            let is_passed_over =
                |time| stretch.contains(&time) && self.next.is_none_or(|it| it > time);
            assert!(!again.is_some_and(is_passed_over), "a wrong clock silences {self:?}");
        }
    }
}

fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap()
}

fn whole_millis(time: Timestamp) -> Timestamp {
    Timestamp::from_micros(time.micros() / 1000 * 1000)
}
