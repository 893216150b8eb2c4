//! Random triggers, in terms so plain that the model can work out their times by itself.

use std::time::Duration;

use serde_json::json;
use tickcell_model::{Key, Misfire, On, Timestamp, TriggerSpec};

use crate::{dice::Dice, manifest::any_job};

const KEYS: [&str; 7] = ["x/t", "x/u", "x/v", "x/w", "y/t", "y/u", "y/v"];
const DAY: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trigger {
    pub(crate) key: Key,
    pub(crate) job: Key,
    pub(crate) schedule: Schedule,
    pub(crate) misfire: Misfire,
    pub(crate) threshold: Duration,
    pub(crate) jitter: Duration,
    pub(crate) priority: i32,
    pub(crate) paused: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schedule {
    pub(crate) rule: Rule,
    pub(crate) start: Start,
    pub(crate) end: Option<Timestamp>,
    pub(crate) times: Option<u64>,
    pub(crate) has_calendar: bool,
}

/// Each period divides an hour, or is a day.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Rule {
    Cron(Duration),
    Daily(Duration),
    Every(Duration),
    EachCalendarDay,
    At(Timestamp),
    FixedDelay(Duration),
    After(Key, On),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    Now,
    At(Timestamp),
    After(Duration),
}

pub(crate) fn any_trigger(dice: &mut Dice) -> Key {
    dice.pick(KEYS).parse().unwrap()
}

impl Trigger {
    pub(crate) fn random(job: Key, now: Timestamp, dice: &mut Dice) -> Self {
        let schedule = Schedule::random(now, dice);
        Self {
            key: any_trigger(dice),
            job,
            misfire: schedule.any_misfire(dice),
            schedule,
            threshold: Duration::from_secs(dice.pick([1, 15, 60])),
            jitter: Duration::from_secs(dice.pick([0, 0, 0, 5, 40])),
            priority: dice.pick([1, 5, 5, 9]),
            paused: dice.one_in(12),
        }
    }

    /// The same trigger, with one thing changed.
    pub(crate) fn edited(&self, now: Timestamp, dice: &mut Dice) -> Self {
        let (mut new, other) = (self.clone(), Self::random(self.job.clone(), now, dice));
        match dice.number(0..=6) {
            0 => new.schedule.end = other.schedule.end,
            1 => new.schedule.times = other.schedule.times,
            2 => new.schedule.has_calendar ^= new.schedule.rule.suits_a_calendar(),
            3 => new.misfire = new.schedule.any_misfire(dice),
            4 => new.paused ^= true,
            5 => (new.threshold, new.jitter) = (other.threshold, other.jitter),
            _ => (new.schedule, new.misfire) = (other.schedule, other.misfire),
        }
        new
    }

    pub(crate) fn spec(&self) -> TriggerSpec {
        let Schedule { rule, start, end, times, has_calendar } = &self.schedule;
        let span = |span: &Duration| format!("{}s", span.as_secs());
        let mut spec = match rule {
            // A cron for all hours keeps its period when the clocks change.
            Rule::Cron(period) => json!({ "cron": cron(*period), "zone": "Europe/Berlin" }),
            Rule::Daily(period) => json!({ "daily": { "every": span(period) } }),
            Rule::Every(period) => json!({ "every": span(period) }),
            Rule::EachCalendarDay => json!({ "calendar_interval": "1 day" }),
            Rule::At(time) => json!({ "at": time }),
            Rule::FixedDelay(delay) => json!({ "fixed_delay": span(delay) }),
            Rule::After(job, on) => json!({ "after": job, "on": on }),
        };
        match start {
            Start::Now => {}
            Start::At(time) => spec["start"] = json!(time),
            Start::After(wait) => spec["start_after"] = json!(span(wait)),
        }
        spec["end"] = json!(end);
        spec["calendar"] = json!(has_calendar.then_some("break"));
        spec["jitter"] = json!((!self.jitter.is_zero()).then(|| span(&self.jitter)));
        spec["misfire_threshold"] = json!(span(&self.threshold));
        spec["data"] = json!({ "trigger": self.key });
        let (group, name) = self.key.parts();
        TriggerSpec {
            job: Some(self.job.clone()),
            group: Some(group),
            name: Some(name),
            times: *times,
            misfire: self.misfire,
            priority: Some(self.priority),
            paused: self.paused,
            ..serde_json::from_value(spec).unwrap()
        }
    }
}

impl Schedule {
    fn random(now: Timestamp, dice: &mut Dice) -> Self {
        let now = Timestamp::from_seconds(now.seconds());
        let near = |dice: &mut Dice| now + dice.seconds(0..=240) - Duration::from_secs(60);
        let period = Duration::from_secs(dice.pick([10, 10, 20, 30, 60, 300, 3600]));
        let rule = match dice.number(0..=12) {
            0 | 1 => Rule::Cron(period),
            2 => Rule::Daily(period),
            3..=5 => Rule::Every(period),
            6 => Rule::EachCalendarDay,
            7 => Rule::At(near(dice)),
            8 | 9 => Rule::FixedDelay(period),
            _ => Rule::After(any_job(dice), dice.pick([On::Success, On::Failure, On::Any])),
        };
        let start = match (&rule, dice.number(0..=4)) {
            (Rule::At(_), _) | (_, 2..) => Start::Now,
            (_, 0) => Start::At(near(dice)),
            _ => Start::After(dice.seconds(1..=60)),
        };
        Self {
            has_calendar: rule.suits_a_calendar() && dice.one_in(4),
            rule,
            start,
            end: dice.maybe(4, |dice| near(dice) + dice.seconds(0..=600)),
            times: dice.maybe(4, |dice| dice.number(1..=6)),
        }
    }

    fn any_misfire(&self, dice: &mut Dice) -> Misfire {
        match self.rule {
            Rule::Every(_) if dice.one_in(3) => {
                dice.pick([Misfire::Restart, Misfire::RestartRemaining])
            }
            _ => dice.pick([Misfire::FireOnce, Misfire::Skip, Misfire::CatchUp]),
        }
    }

    pub(crate) fn is_one_shot(&self) -> bool {
        matches!(self.rule, Rule::At(_)) || self.times == Some(1)
    }
}

impl Rule {
    /// `None` unless its times are evenly spaced.
    pub(crate) fn period(&self) -> Option<Duration> {
        match self {
            Self::Cron(period) | Self::Daily(period) | Self::Every(period) => Some(*period),
            Self::EachCalendarDay => Some(DAY),
            _ => None,
        }
    }

    /// A calendar could exclude all times of an hourly rule, and the search for one is slow.
    fn suits_a_calendar(&self) -> bool {
        self.period().is_none_or(|period| period.as_secs() < 3600)
    }
}

fn cron(period: Duration) -> String {
    match period.as_secs() {
        seconds @ ..60 => format!("*/{seconds} * * * * ?"),
        seconds @ ..3600 => format!("0 */{} * * * ?", seconds / 60),
        _ => "@hourly".into(),
    }
}
