//! Figures and states, as people read them.

use std::time::Duration;

use serde::Serialize;
use tickcell_model::{Outcome, Run, RunState, Size, Source};

/// How much of a limit is used.
pub(super) struct Meter {
    pub(super) name: &'static str,
    pub(super) share: f64,
    pub(super) used: String,
    pub(super) limit: String,
}

impl Meter {
    pub(super) fn counting(name: &'static str, used: u64, limit: u64) -> Self {
        let share = used as f64 / limit.max(1) as f64;
        Self { name, share, used: compact(used), limit: compact(limit) }
    }

    pub(super) fn of_sizes(name: &'static str, used: Size, limit: Size) -> Self {
        Self {
            used: used.to_string(),
            limit: limit.to_string(),
            ..Self::counting(name, used.0, limit.0)
        }
    }
}

/// Such as `2.5 billion`.
fn compact(number: u64) -> String {
    let units = [
        (1e18, "quintillion"),
        (1e15, "quadrillion"),
        (1e12, "trillion"),
        (1e9, "billion"),
        (1e6, "million"),
    ];
    let unit = units.into_iter().find(|(size, _)| number as f64 >= *size);
    unit.map_or(figure(number), |(size, name)| {
        format!("{} {name}", (number as f64 / size * 10.0).floor() / 10.0)
    })
}

/// In its largest unit.
pub(super) fn rough(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub(super) fn length(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.01 => format!("{:.2} ms", seconds * 1000.0),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        seconds @ ..120.0 => format!("{seconds:.1} s"),
        _ => rough(time),
    }
}

/// With its thousands apart.
pub(super) fn figure(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// Such as `out of fuel` for `out_of_fuel`.
pub(super) fn spaced(name: impl ToString) -> String {
    name.to_string().replace('_', " ")
}

/// With a capital letter.
pub(super) fn sentence(text: impl ToString) -> String {
    let mut text = text.to_string();
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

pub(super) fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

/// The class that gives it its colour.
pub(super) fn tone(state: &RunState) -> &'static str {
    match state.outcome() {
        None => "busy",
        Some(Outcome::Succeeded) => "good",
        Some(outcome) if outcome.is_failure() => "bad",
        Some(_) => "idle",
    }
}

/// Its error, its progress or its result, in a line.
pub(super) fn gist(run: &Run) -> String {
    let text = match &run.progress {
        _ if run.error.is_some() => run.gist(),
        Some(progress) if run.state == RunState::Running => progress.message.clone(),
        _ if run.result.is_null() => String::new(),
        _ => run.result.to_string(),
    };
    tickcell_model::shorten(&text, 160).into()
}

/// For what a file has declared.
pub(super) fn warning(source: &Source) -> String {
    match source.as_str() {
        Source::API | Source::API_JOB => String::new(),
        _ => format!(
            "This comes from {source}. When that is applied again, it undoes what you change here."
        ),
    }
}
