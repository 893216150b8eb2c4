use std::{num::NonZeroU32, time::Duration};

use chrono::NaiveDateTime;
use tickcell_model::{Cron, FieldPath, Key, TimeSpan, Timestamp, TriggerSpec, WrittenTime};

use super::{Element, Reader, Result, misfire};
use crate::{
    parse_zone,
    value::{millis, number, seconds},
};

/// Those of every kind of trigger.
const CHILDREN: [&str; 14] = [
    "name",
    "group",
    "description",
    "job-name",
    "job-group",
    "priority",
    "calendar-name",
    "job-data-map",
    "start-time",
    "start-time-seconds-in-future",
    "end-time",
    "misfire-instruction",
    "volatility",
    "trigger-listener-ref",
];

/// The fields that a later check may refuse, and their elements.
const FIELDS: [(&str, &str); 6] = [
    ("cron", "cron-expression"),
    ("every", "repeat-interval"),
    ("calendar_interval", "repeat-interval"),
    ("at", "start-time"),
    ("end", "end-time"),
    ("description", "description"),
];

impl<'a> Reader<'a> {
    /// `owner` is the job that it stands in, in 1.5.
    pub(super) fn trigger(&mut self, outer: Element<'a>, owner: Option<&Key>) -> Result<()> {
        let mut kinds = outer.allow(&["simple", "cron", "calendar-interval"])?.children();
        let (Some(trigger), None) = (kinds.next(), kinds.next()) else {
            return Err(outer.error("it holds exactly one <simple>, <cron> or <calendar-interval>"));
        };
        let schedule = self.schedule(trigger)?;
        self.note_dropped(trigger)?;
        let policy = |instruction: &str| misfire::policy(instruction, &schedule);
        let misfire = trigger.read("misfire-instruction", policy)?;
        let key = trigger.key("group", "name")?;
        let (group, name) = key.parts();
        let spec = TriggerSpec {
            name: Some(name),
            // Left out, it would be the job's group.
            group: Some(group),
            description: trigger.get("description")?.unwrap_or_default(),
            priority: trigger.read("priority", |text| number(text, "a priority"))?,
            calendar: trigger.get("calendar-name")?,
            data: trigger.data()?,
            misfire: misfire.or_else(|| policy(misfire::SMART_POLICY).ok()).unwrap_or_default(),
            misfire_threshold: self.options.misfire_threshold,
            ..schedule
        };
        let job = owner.cloned().map_or_else(|| trigger.key("job-group", "job-name"), Ok)?;
        let path = self.add(spec, job);

        for (field, child) in FIELDS {
            self.place(path.join(field), trigger, child, None);
        }
        let remedy = "declare it in a manifest that is applied before this file";
        self.place(path.join("calendar"), trigger, "calendar-name", Some(remedy));
        let remedy = "add that job, or correct <job-name> and <job-group>";
        self.place(path.join("job"), trigger, "job-name", Some(remedy));
        self.places.insert(path, trigger.place_of("trigger", key.name()));
        Ok(())
    }

    /// Puts a trigger under its job, if that is in the file.
    fn add(&mut self, mut spec: TriggerSpec, job: Key) -> FieldPath {
        let (parent, triggers) = match self.job_indices.get(&job) {
            Some(&index) => {
                (FieldPath::of("job").join(index), &mut self.manifest.jobs[index].triggers)
            }
            None => {
                spec.job = Some(job);
                (FieldPath::default(), &mut self.manifest.triggers)
            }
        };
        triggers.push(spec);
        parent.join("trigger").join(triggers.len() - 1)
    }

    /// A trigger with only the keys that say when it fires.
    fn schedule(&self, trigger: Element) -> Result<TriggerSpec> {
        let allow = |own: [&str; 2]| trigger.allow(&[&CHILDREN[..], &own].concat());
        let (start, end) =
            (self.instant(trigger, "start-time")?, self.instant(trigger, "end-time")?);
        // Only a cron trigger's end is inclusive in Quartz, though any trigger fires at its start.
        let is_exclusive = trigger.name() != "cron" && end != start;
        let end = end.map(|end| end - Duration::from_millis(is_exclusive.into()));
        let mut spec = TriggerSpec {
            start: start.map(WrittenTime::Instant),
            start_after: trigger.read("start-time-seconds-in-future", seconds)?,
            end: end.map(WrittenTime::Instant),
            ..TriggerSpec::default()
        };
        if spec.start.is_some() && spec.start_after.is_some() {
            return Err(trigger
                .error("it has both <start-time> and <start-time-seconds-in-future>; remove one"));
        }
        match trigger.name() {
            "simple" => simple(allow(["repeat-count", "repeat-interval"])?, &mut spec)?,
            "cron" => {
                let cron =
                    allow(["cron-expression", "time-zone"])?.read("cron-expression", cron)?;
                let zone = trigger.read("time-zone", parse_zone)?;
                spec.cron = Some(cron.ok_or_else(|| trigger.lacks("cron-expression"))?);
                spec.zone = Some(zone.map_or_else(|| self.zone(trigger), Ok)?);
            }
            _ => {
                calendar_interval(allow(["repeat-interval", "repeat-interval-unit"])?, &mut spec)?;
                spec.zone = Some(self.zone(trigger)?);
            }
        }
        Ok(spec)
    }

    /// A time with no offset is in the file's zone, whatever the trigger's `time-zone` is.
    fn instant(&self, trigger: Element, name: &str) -> Result<Option<Timestamp>> {
        Ok(match trigger.read(name, time)? {
            Some(WrittenTime::Instant(time)) => Some(time),
            Some(local) => Some(local.first_instant(&self.zone(trigger)?)),
            None => None,
        })
    }
}

fn simple(trigger: Element, spec: &mut TriggerSpec) -> Result<()> {
    let times = trigger.read("repeat-count", times)?.unwrap_or(Some(1));
    let every = trigger.read("repeat-interval", millis)?;
    match times {
        Some(1) if spec.start.is_some() => spec.at = spec.start.take(),
        // `at` cannot say "when it is created". The interval is never reached.
        Some(1) => (spec.every, spec.times) = (Some(TimeSpan::from_secs(1)), times),
        _ => {
            spec.every = Some(every.ok_or_else(|| trigger.lacks("repeat-interval"))?);
            spec.times = times;
        }
    }
    Ok(())
}

fn calendar_interval(trigger: Element, spec: &mut TriggerSpec) -> Result<()> {
    let count = trigger.read("repeat-interval", |text| number(text, "a count from 1"))?;
    let count: NonZeroU32 = count.ok_or_else(|| trigger.lacks("repeat-interval"))?;
    let interval = trigger.read("repeat-interval-unit", |unit| {
        let remedy = "use SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR";
        format!("{count} {unit}").parse().map_err(|_| format!("{unit:?} is not a unit; {remedy}"))
    })?;
    spec.calendar_interval = Some(interval.ok_or_else(|| trigger.lacks("repeat-interval-unit"))?);
    Ok(())
}

/// The firings that a repeat count allows, if it limits them.
fn times(count: &str) -> std::result::Result<Option<u64>, String> {
    if matches!(count, "-1" | "REPEAT_INDEFINITELY" | "RepeatIndefinitely") {
        return Ok(None);
    }
    Ok(Some(u64::from(number::<u32>(count, "a count, or -1 for no limit")?) + 1))
}

/// Five fields would be read by crontab's rules, which is not what a Quartz file can mean.
fn cron(text: &str) -> std::result::Result<Cron, String> {
    if text.split_whitespace().count() < 6 {
        return Err(format!(
            "{text:?} has too few fields; Quartz's form has 6 or 7, with the second first"
        ));
    }
    text.parse::<Cron>().map_err(|error| error.to_string())
}

/// 1.5 also takes a 12-hour clock.
fn time(text: &str) -> std::result::Result<WrittenTime, String> {
    let twelve_hour = NaiveDateTime::parse_from_str(text, "%F %I:%M:%S %p");
    let text = twelve_hour.map_or(text.into(), |time| time.to_string());
    text.parse::<WrittenTime>().map_err(|error| error.to_string())
}
