//! From text to fields: which dialect it is, and how its two day fields combine.

use std::{
    collections::BTreeSet,
    str::FromStr,
    sync::{Arc, LazyLock},
};

use quick_cache::{OptionsBuilder, UnitWeighter, sync::Cache};

use super::{
    Cron, CronError, Parsed,
    days::{self, Days},
    field::Field,
};

/// Room to list every value of every field.
const MAX_LENGTH: usize = 2000;

/// Many triggers have one expression, which they then share, and which is parsed once. There is room
/// for one for each second of a day.
static KNOWN: LazyLock<Cache<String, Cron>> = LazyLock::new(|| {
    let mut options = OptionsBuilder::new();
    let options = options.estimated_items_capacity(1000).weight_capacity(100_000).build();
    let options = options.expect("all options are set");
    Cache::with_options(options, UnitWeighter, Default::default(), Default::default())
});
const MAX_KNOWN_LENGTH: usize = 64;

impl FromStr for Cron {
    type Err = CronError;

    fn from_str(text: &str) -> Result<Self, CronError> {
        if text.len() > MAX_KNOWN_LENGTH {
            return Self::parse(text);
        }
        KNOWN.get_or_insert_with(text, || Self::parse(text))
    }
}

impl Cron {
    fn parse(text: &str) -> Result<Self, CronError> {
        if text.len() > MAX_LENGTH {
            return Err(CronError(format!("a cron expression is at most {MAX_LENGTH} bytes long")));
        }
        let upper = text.trim().to_ascii_uppercase();
        let fields: Vec<&str> = expand_nickname(&upper)?.split_whitespace().collect();
        let (second, minute, hour, date, month, weekday, year) = match fields[..] {
            [minute, hour, date, month, weekday] => ("0", minute, hour, date, month, weekday, "*"),
            [a, b, c, d, e, f] => (a, b, c, d, e, f, "*"),
            [a, b, c, d, e, f, g] => (a, b, c, d, e, f, g),
            _ => return Err(wrong_field_count(fields.len())),
        };
        let days = if fields.len() == 5 { crontab_days } else { quartz_days };
        Ok(Self(Arc::new(Parsed {
            text: text.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            seconds: Field::Second.mask(second)?,
            minutes: Field::Minute.mask(minute)?,
            hours: Field::Hour.mask(hour)?,
            days: days(date, weekday)?,
            months: Field::Month.mask(month)?,
            years: years(year)?,
        })))
    }
}

fn expand_nickname(text: &str) -> Result<&str, CronError> {
    Ok(match text {
        "@YEARLY" | "@ANNUALLY" => "0 0 1 1 *",
        "@MONTHLY" => "0 0 1 * *",
        "@WEEKLY" => "0 0 * * 0",
        "@DAILY" | "@MIDNIGHT" => "0 0 * * *",
        "@HOURLY" => "0 * * * *",
        _ if text.starts_with('@') => {
            return Err(CronError(format!(
                "no schedule is named {:?}; use @yearly, @monthly, @weekly, @daily or @hourly",
                text.to_lowercase()
            )));
        }
        _ => text,
    })
}

fn wrong_field_count(count: usize) -> CronError {
    CronError(format!(
        "a cron expression has 5, 6 or 7 fields, and this has {count}; write \"minute hour \
         day-of-month month day-of-week\", or Quartz's form with the second first and the year last"
    ))
}

fn quartz_days(date: &str, weekday: &str) -> Result<Days, CronError> {
    let any = |field| if field == "?" { "*" } else { field };
    let days = Days {
        of_month: days::parse(Field::DayOfMonth, any(date))?,
        of_week: days::parse(Field::DayOfWeek, any(weekday))?,
        either: false,
    };
    let remedy = match (date, weekday) {
        ("?", "?") => "cannot both be ?; write * in one of them",
        ("?" | "*", _) | (_, "?" | "*") => return Ok(days),
        _ => "cannot both be restricted; write ? in one of them",
    };
    Err(CronError(format!("the day-of-month and day-of-week fields {remedy}")))
}

fn crontab_days(date: &str, weekday: &str) -> Result<Days, CronError> {
    // Most likely a Quartz expression that lost a field, which would fire at quite other times.
    if date == "?" || weekday == "?" {
        return Err(CronError(
            "five fields are crontab's form, whose day fields take no ?; \
             write * there, or add the second field in front for Quartz's form"
                .into(),
        ));
    }
    Ok(Days {
        of_month: days::parse(Field::DayOfMonth, date)?,
        of_week: days::parse(Field::CrontabDayOfWeek, weekday)?,
        // Vixie cron looks only at the first character, so "*/2" counts as unrestricted.
        either: !date.starts_with('*') && !weekday.starts_with('*'),
    })
}

fn years(list: &str) -> Result<Option<Box<[i32]>>, CronError> {
    if list == "*" {
        return Ok(None);
    }
    let years: BTreeSet<u32> = Field::Year.list(list)?.into_iter().collect();
    Ok(Some(years.into_iter().map(u32::cast_signed).collect()))
}
