//! An expression in plain English. It goes by the parsed sets, so every spelling reads the same.

use super::{Cron, Parsed, days::Item};
use crate::{
    TimeOfDay,
    words::{DAYS, counted, list, month_name, ordinal},
};

const EVERY_DATE: u64 = (1 << 32) - 2;
const EVERY_WEEKDAY: u64 = (1 << 8) - 2;
const EVERY_MONTH: u64 = (1 << 13) - 2;
/// More than this read better as a rhythm.
const MAX_TIMES_LISTED: usize = 4;

impl Cron {
    /// Such as `at 02:30, on Monday to Friday`.
    pub fn in_words(&self) -> String {
        let cron = &*self.0;
        let (times, are_listed) = cron.times();
        let months = (cron.months != EVERY_MONTH).then(|| {
            format!("in {}", ranges(&values(cron.months), |month| month_name(month).into()))
        });
        let years = cron.years.as_deref().map(|years| {
            let years: Vec<u32> = years.iter().map(|year| year.cast_unsigned()).collect();
            format!("in {}", ranges(&years, |year| year.to_string()))
        });
        let days = cron.days_in_words().or(are_listed.then(|| "every day".into()));
        [Some(times), days, months, years].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Parsed {
    /// Also returns whether they are listed one by one.
    fn times(&self) -> (String, bool) {
        let [hours, minutes, seconds] = [self.hours, self.minutes, self.seconds].map(values);
        if hours.len() * minutes.len() * seconds.len() <= MAX_TIMES_LISTED {
            let times = itertools::iproduct!(&hours, &minutes, &seconds)
                .map(|(hour, minute, second)| TimeOfDay((hour * 60 + minute) * 60 + second));
            return (format!("at {}", list(times.map(|time| time.to_string()))), true);
        }

        let mut parts = Vec::new();
        // Whether the smaller unit is a rhythm, which needs no "every minute" after it.
        let mut repeats = false;
        for (unit, size, values) in [("second", 60, &seconds), ("minute", 60, &minutes)] {
            match step(values, size) {
                _ if parts.is_empty() && values == &[0] => {}
                Some(1) if repeats => {}
                Some(step) => {
                    parts.push(every(step, unit, repeats));
                    repeats = true;
                }
                None => {
                    let word = if repeats { "during" } else { "at" };
                    parts.push(format!("{word} {unit} {}", ranges(values, |it| it.to_string())));
                    repeats = false;
                }
            }
        }
        match (step(&hours, 24), &hours[..]) {
            (Some(1), _) if repeats => {}
            (Some(step), _) => parts.push(every(step, "hour", repeats)),
            (None, [first, .., last] | [first @ last])
                if (last - first) as usize + 1 == hours.len() && !parts.is_empty() =>
            {
                parts.push(format!("between {first:02}:00 and {last:02}:59"));
            }
            _ if parts.is_empty() => {
                parts.push(format!("on the hour, {}", ranges(&hours, |it| format!("{it:02}:00"))));
            }
            _ => parts.push(format!("in the hours {}", ranges(&hours, |it| it.to_string()))),
        }
        (parts.join(", "), false)
    }

    /// `None` for every day.
    fn days_in_words(&self) -> Option<String> {
        let field = |items: &[Item]| {
            let is_all =
                |item| matches!(item, &Item::Dates(EVERY_DATE) | &Item::Weekly(EVERY_WEEKDAY));
            (!items.iter().any(is_all)).then(|| list(items.iter().filter_map(|it| in_words(*it))))
        };
        let dates = field(&self.days.of_month).map(|dates| format!("{dates} of the month"));
        match (dates, field(&self.days.of_week), self.days.either) {
            (Some(dates), Some(days), true) => Some(format!("on {dates}, and on {days}")),
            (Some(dates), Some(days), false) => Some(format!("on {dates}, if it is {days}")),
            (Some(days), None, false) | (None, Some(days), false) => Some(format!("on {days}")),
            _ => None,
        }
    }
}

fn in_words(item: Item) -> Option<String> {
    let day = |day: u32| DAYS[day as usize - 1].to_owned();
    let before_last = |days: u8| match days {
        0 => "the last day".into(),
        _ => format!("{} before the last day", counted(days.into(), "day")),
    };
    Some(match item {
        Item::Dates(0) | Item::Weekly(0) => return None,
        Item::Dates(mask) => format!("the {}", ranges(&values(mask), ordinal)),
        Item::Weekly(mask) => ranges(&values(mask), day),
        Item::BeforeLast(days) => before_last(days),
        Item::WeekdayNear(date) => format!("the weekday nearest the {}", ordinal(date.into())),
        Item::WeekdayNearBeforeLast(0) => "the last weekday".into(),
        Item::WeekdayNearBeforeLast(days) => format!("the weekday nearest {}", before_last(days)),
        Item::Nth { day: which, nth } => {
            format!("the {} {} of the month", ordinal(nth.into()), day(which.into()))
        }
        Item::Last { day: which } => format!("the last {} of the month", day(which.into())),
    })
}

fn values(mask: u64) -> Vec<u32> {
    (0..u64::BITS).filter(|value| mask >> value & 1 == 1).collect()
}

/// The step, if the values go evenly from 0 all the way round.
fn step(values: &[u32], size: u32) -> Option<u32> {
    let step = *values.get(1)?;
    let is_even = values.iter().copied().eq((0..size).step_by(step as usize));
    (is_even && size.is_multiple_of(step)).then_some(step)
}

/// After a smaller unit that `repeats`, it tells when that one does.
fn every(step: u32, unit: &str, repeats: bool) -> String {
    match step {
        1 => format!("every {unit}"),
        _ if repeats => format!("during every {} {unit}", ordinal(step)),
        _ => format!("every {step} {unit}s"),
    }
}

/// Such as `1 to 5, 7 and 8`.
fn ranges(values: &[u32], name: impl Fn(u32) -> String) -> String {
    list(values.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match *run {
        [first, _, .., last] => vec![format!("{} to {}", name(first), name(last))],
        _ => run.iter().copied().map(&name).collect(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_reads_as_what_it_does() {
        for (cron, words) in [
            ("0 30 2 * * ?", "at 02:30, every day"),
            ("@weekly", "at 00:00, on Sunday"),
            ("15 0 9,17 ? * MON-FRI", "at 09:00:15 and 17:00:15, on Monday to Friday"),
            ("* * * * * ?", "every second"),
            ("*/5 * * * *", "every 5 minutes"),
            ("*/25 * * * *", "at minute 0, 25 and 50, every hour"),
            ("@hourly", "every hour"),
            ("0 */2 * * *", "every 2 hours"),
            ("0 9-17 * * *", "on the hour, 09:00 to 17:00"),
            (
                "*/15 9-17 * * 1,3",
                "every 15 minutes, between 09:00 and 17:59, on Monday and Wednesday",
            ),
            ("*/10 5 3,8 * * ?", "every 10 seconds, during minute 5, in the hours 3 and 8"),
            ("*/10 */3 * * * ?", "every 10 seconds, during every 3rd minute"),
            ("30 * * * * ?", "at second 30, every minute"),
            ("0 0 12 ? * 6L", "at 12:00, on the last Friday of the month"),
            ("0 0 12 ? * 2#3", "at 12:00, on the 3rd Monday of the month"),
            ("0 0 0 LW * ?", "at 00:00, on the last weekday of the month"),
            (
                "0 0 0 L-2 JAN-MAR ? 2030",
                "at 00:00, on 2 days before the last day of the month, in January to March, in 2030",
            ),
            ("0 0 1,11,22 * 5", "at 00:00, on the 1st, 11th and 22nd of the month, and on Friday"),
            ("0 0 1-31 * 5", "at 00:00, every day"),
        ] {
            assert_eq!(cron.parse::<Cron>().unwrap().in_words(), words, "{cron}");
        }
    }
}
