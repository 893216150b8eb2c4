//! Cron expressions, in Quartz's dialect and in crontab's.

mod days;
mod field;
mod parse;
mod search;
mod words;

use std::{fmt, sync::Arc};

use days::Days;

/// A parsed cron expression: a set of wall-clock times.
///
/// Six or seven fields follow Quartz's rules, and five follow crontab's.
#[derive(Clone, Debug)]
pub struct Cron(Arc<Parsed>);

/// In each mask, bit n stands for the value n.
#[derive(Debug)]
struct Parsed {
    text: Box<str>,
    seconds: u64,
    minutes: u64,
    hours: u64,
    days: Days,
    months: u64,
    /// In order, or `None` for every year.
    years: Option<Box<[i32]>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CronError(String);

impl Cron {
    pub fn as_str(&self) -> &str {
        &self.0.text
    }
}

/// Two spellings of the same fields are equal, so that tidying an expression resets nothing.
impl PartialEq for Cron {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&*self.0, &*other.0);
        (a.seconds, a.minutes, a.hours, a.months) == (b.seconds, b.minutes, b.hours, b.months)
            && (&a.days, &a.years) == (&b.days, &b.years)
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

crate::serde_as_text!(Cron, "a cron expression such as \"0 30 2 * * ?\"");
