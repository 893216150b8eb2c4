use std::time::Duration;

use crate::{Calendar, CalendarInterval, Cron, Daily, DstGap, Timestamp, Zone, timestamp::micros};

/// Bounds the search for a time that a calendar allows. Each step passes a whole excluded
/// stretch, so this is centuries for any calendar of days or hours.
const MAX_EXCLUDED_STEPS: usize = 200_000;
/// Weekdays, dates and leap years have met in every way by then.
const SEARCH_HORIZON: Duration = Duration::from_secs(41 * 366 * 86_400);

/// The times at which a trigger is to fire.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub rule: Rule,
    /// Inclusive.
    pub start: Option<Timestamp>,
    /// In place of `start`: how long after the trigger is created it starts.
    pub start_after: Option<Duration>,
    /// Inclusive.
    pub end: Option<Timestamp>,
    /// The most firings in all. A time that does not fire uses one up only under [`Rule::Every`].
    pub times: Option<u64>,
    pub calendar: Calendar,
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
    Daily {
        daily: Daily,
        zone: Zone,
        gap: DstGap,
    },
    CalendarInterval {
        interval: CalendarInterval,
        zone: Zone,
        gap: DstGap,
    },
    /// At the start, and then this long after each firing has ended.
    FixedDelay(Duration),
    /// Whenever something else sets it off. It has no times of its own.
    OnDemand,
}

/// Where a rule that counts intervals counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub at: Timestamp,
    /// How many of the schedule's `times` were used up before then.
    pub used: u64,
}

impl From<Rule> for Schedule {
    fn from(rule: Rule) -> Self {
        Self {
            rule,
            start: None,
            start_after: None,
            end: None,
            times: None,
            calendar: Calendar::default(),
        }
    }
}

impl Schedule {
    /// The times after `after`, for a trigger that is created at that moment: that moment itself
    /// only where an interval has no start. A fixed delay's are as if each firing took no time.
    pub fn times_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        let origin = self.origin(after);
        let next = move |&time: &Timestamp| match self.rule {
            Rule::FixedDelay(delay) => self.next(Origin { at: time + delay, ..origin }, time),
            _ => self.next(origin, time),
        };
        let counts_from_now = matches!(self.rule, Rule::FixedDelay(_))
            || self.start.is_none()
                && matches!(self.rule, Rule::Every(_) | Rule::CalendarInterval { .. });
        let first = self.next(origin, if counts_from_now { after.just_before() } else { after });
        let times = self.times.and_then(|times| times.try_into().ok()).unwrap_or(usize::MAX);
        std::iter::successors(first, next).take(times)
    }

    /// Whether a trigger that is created `now` has any time at all, be it long past.
    pub fn ever_fires(&self, now: Timestamp) -> bool {
        let has_time_from = |schedule: &Self, from: Timestamp| {
            schedule.next(self.origin(now), from.just_before()).is_some()
        };
        match (&self.rule, self.start, self.end) {
            (Rule::OnDemand, ..) => true,
            (Rule::At(at), ..) => has_time_from(self, *at),
            (_, Some(start), Some(_)) => has_time_from(self, start),
            // With no start, an end that has passed only makes the trigger a finished one.
            (_, _, Some(_)) => Self { end: None, ..self.clone() }.ever_fires(now),
            (Rule::Cron { cron, .. }, ..) if cron.is_over(now) => cron.ever_matches(),
            (_, start, None) => has_time_from(self, start.unwrap_or(now)),
        }
    }

    pub fn is_one_shot(&self) -> bool {
        matches!(self.rule, Rule::At(_)) || self.times == Some(1)
    }

    pub(crate) fn origin(&self, now: Timestamp) -> Origin {
        let now = now + self.start_after.unwrap_or_default();
        let at = match self.rule {
            Rule::FixedDelay(_) => self.start.map_or(now, |start| start.max(now)),
            _ => self.start.unwrap_or(now),
        };
        Origin { at, used: 0 }
    }

    pub(crate) fn allows(&self, origin: Origin, time: Timestamp) -> bool {
        self.begins(origin).is_none_or(|start| start <= time)
            && self.end.is_none_or(|end| time <= end)
            && !self.calendar.at(time).excluded
    }

    fn begins(&self, origin: Origin) -> Option<Timestamp> {
        self.start.or(self.start_after.map(|_| origin.at))
    }

    /// The first time strictly after `after`.
    pub(crate) fn next(&self, mut origin: Origin, after: Timestamp) -> Option<Timestamp> {
        let after = self.begins(origin).map_or(after, |start| after.max(start.just_before()));
        let mut time = self.next_by_rule(origin, after)?;
        let horizon = time + SEARCH_HORIZON;
        for _ in 0..MAX_EXCLUDED_STEPS {
            let verdict = self.calendar.at(time);
            if !verdict.excluded {
                return Some(time);
            }
            if let Rule::FixedDelay(_) = self.rule {
                origin.at = verdict.until;
            }
            time =
                self.next_by_rule(origin, verdict.until.just_before()).filter(|&t| t < horizon)?;
        }
        None
    }

    /// The last time that is not after `until`, given that `first` is one such time.
    pub(crate) fn last(&self, origin: Origin, first: Timestamp, until: Timestamp) -> Timestamp {
        let (mut found, mut bound) = (first, until);
        // The first guess is that there is no other, as is usual.
        let mut middle = first;
        while found < bound {
            match self.next(origin, middle).filter(|&time| time <= bound) {
                Some(later) => found = later,
                None => bound = middle,
            }
            middle = found + bound.since(found) / 2;
        }
        found
    }

    /// How many times there are from `first` to `last`, which both are such times.
    pub(crate) fn count(&self, origin: Origin, first: Timestamp, last: Timestamp) -> u64 {
        let (mut count, mut next) = (0, Some(first));
        while let Some(from) = next.filter(|&from| from <= last) {
            let through = self.calendar.at(from).until.just_before().min(last);
            count += match &self.rule {
                Rule::Every(step) => {
                    (micros(through.since(from)) / micros(*step)).unsigned_abs() + 1
                }
                Rule::Cron { cron, zone, gap } => zone.count(cron, *gap, from, through),
                Rule::Daily { daily, zone, gap } => zone.count(daily, *gap, from, through),
                _ => std::iter::successors(Some(from), |&time| self.next_by_rule(origin, time))
                    .take_while(|&time| time <= through)
                    .count() as u64,
            };
            next = self.next(origin, through);
        }
        count
    }

    /// Takes no notice of `start` or the calendar. A rhythm reaches back before its origin.
    fn next_by_rule(&self, origin: Origin, after: Timestamp) -> Option<Timestamp> {
        let time = match &self.rule {
            Rule::OnDemand => return None,
            Rule::At(at) => *at,
            Rule::FixedDelay(_) => origin.at,
            Rule::Cron { cron, zone, gap } => zone.next(cron, *gap, after)?,
            Rule::Daily { daily, zone, gap } => zone.next(daily, *gap, after)?,
            Rule::CalendarInterval { interval, zone, gap } => {
                interval.next(zone, *gap, origin.at, after)?
            }
            Rule::Every(interval) => {
                let (first, step) = (origin.at.micros(), micros(*interval));
                let index = (after.micros() - first).div_euclid(step) + 1;
                if self.times.is_some_and(|times| origin.used.saturating_add_signed(index) >= times)
                {
                    return None;
                }
                Timestamp::from_micros(first.saturating_add(index.saturating_mul(step)))
            }
        };
        let in_range = after < time && time < Timestamp::MAX;
        (in_range && self.end.is_none_or(|end| time <= end)).then_some(time)
    }
}
