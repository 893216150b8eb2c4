//! Cron expressions, the other texts of a schedule, and the search for its times.
//!
//! Each line of an input is a key, a space and a text, as in `zone Europe/Berlin`.

#![no_main]

use std::{
    collections::BTreeSet,
    fmt::{Debug, Display},
    str::FromStr,
    sync::Arc,
};

use tickcell_fuzz as _;
use tickcell_model::{
    Calendar, Cron, Daily, DstGap, Exclusions, Hours, Progress, Schedule, Skipped, Stretch,
    TimeOfDay, Timestamp, TriggerSpec, Zone,
};

/// How many of a schedule's times are looked at.
const TIMES: usize = 6;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = Lines(text);
    let (trigger, calendar) = (lines.trigger(), lines.calendar());
    assert!(trigger.cron.iter().all(|cron| !cron.in_words().is_empty()));
    if let (Ok(schedule), Some(now)) = (trigger.schedule(), lines.first("now")) {
        check_times(&Schedule { calendar, ..schedule }, now);
    }
});

fn check_times(schedule: &Schedule, now: Timestamp) {
    let mut progress = Progress::begin(schedule, now);
    let start = progress.clone();
    let times = Vec::from_iter(std::iter::from_fn(|| progress.fire(schedule)).take(TIMES));
    let (Some(&first), Some(&last)) = (times.first(), times.last()) else { return };

    assert!(times.is_sorted_by(|earlier, later| earlier < later), "{times:?}");
    assert!(schedule.start.is_none_or(|start| start <= first), "{first} is before the start");
    assert!(schedule.end.is_none_or(|end| last <= end), "{last} is after the end");
    assert!(times.iter().all(|&time| schedule.calendar.excluded_by(time).is_none()), "{times:?}");

    for pair in times.windows(2) {
        let middle = pair[0].just_after() + pair[1].just_before().since(pair[0]) / 2;
        let found = start.times_within(schedule, Stretch { first: middle, last }).next();
        assert_eq!(found, Some(pair[1]), "a search from {middle} finds another time");
    }
    let skipped = start.clone().skip_through(schedule, last);
    assert_eq!(skipped, Some(Skipped { first, last, count: times.len() as u64 }), "{times:?}");
}

struct Lines<'a>(&'a str);

impl Lines<'_> {
    fn trigger(&self) -> TriggerSpec {
        let daily = self.first("daily").map(|every| Daily {
            every,
            from: self.first("from").unwrap_or(TimeOfDay::FIRST),
            to: self.first("to").unwrap_or(TimeOfDay::LAST),
            days: Some(self.all("day")).filter(|days| !days.is_empty()),
        });
        TriggerSpec {
            cron: self.first("cron"),
            every: self.first("every"),
            at: self.first("at"),
            calendar_interval: self.first("interval"),
            daily,
            fixed_delay: self.first("delay"),
            zone: self.first("zone"),
            start: self.first("start"),
            start_after: self.first("wait"),
            end: self.first("end"),
            times: self.first("times"),
            dst_gap: if self.first("skip") == Some(true) { DstGap::Skip } else { DstGap::Shift },
            ..TriggerSpec::default()
        }
    }

    fn calendar(&self) -> Calendar {
        let invert = self.first("invert") == Some(true);
        let hours = self.first("closes").zip(self.first("opens"));
        Calendar(vec![Arc::new(Exclusions {
            zone: self.first("place").unwrap_or(Zone::UTC),
            dates: self.all("date"),
            annual: self.all("annual"),
            monthly: self.all("monthly"),
            weekly: self.all("weekly"),
            daily: hours.map(|(from, to)| Hours { from, to, invert }),
            cron: self.first::<Cron>("never"),
            except: self.all("except"),
        })])
    }

    fn first<T: FromStr + Display + Debug + PartialEq>(&self, key: &str) -> Option<T> {
        self.texts(key).next().and_then(read_and_read_back)
    }

    fn all<T: FromStr + Display + Debug + Ord>(&self, key: &str) -> BTreeSet<T> {
        self.texts(key).filter_map(read_and_read_back).collect()
    }

    fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix(' '))
    }
}

fn read_and_read_back<T: FromStr + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    let printed = value.to_string();
    assert_eq!(printed.parse().ok().as_ref(), Some(&value), "{text:?} prints as {printed:?}");
    Some(value)
}
