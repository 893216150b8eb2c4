//! Values as both job XML and properties write them.

use std::{str::FromStr, time::Duration};

use tickcell_model::{TimeSpan, shorten};

pub(crate) fn flag(text: &str) -> Result<bool, String> {
    match &*text.to_ascii_lowercase() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(format!("{:?} is neither true nor false; write one of those", shorten(text, 80))),
    }
}

pub(crate) fn number<T: FromStr>(text: &str, what: &str) -> Result<T, String> {
    text.parse()
        .map_err(|_| format!("{:?} is not {what}; write it in digits alone", shorten(text, 80)))
}

pub(crate) fn millis(text: &str) -> Result<TimeSpan, String> {
    span(text, "a number of milliseconds", Duration::from_millis)
}

pub(crate) fn seconds(text: &str) -> Result<TimeSpan, String> {
    span(text, "a number of seconds", Duration::from_secs)
}

fn span(text: &str, what: &str, unit: fn(u64) -> Duration) -> Result<TimeSpan, String> {
    /// Well within what a `TimeSpan` reads back, so that it can be stored.
    const LONGEST: Duration = Duration::from_secs(10_000 * 365 * 86_400);
    match unit(number(text, what)?) {
        span if span > LONGEST => Err(format!("{text} is over 10,000 years; write less")),
        span => Ok(span.into()),
    }
}

/// A Java or .NET class without its package, its outer class or its assembly.
pub(crate) fn last_name(class: &str) -> &str {
    without_assembly(class).rsplit(['.', '$', '+']).next().unwrap_or(class)
}

pub(crate) fn without_assembly(class: &str) -> &str {
    class.split_once(',').map_or(class, |(class, _)| class).trim()
}
