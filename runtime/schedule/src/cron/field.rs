//! The items that any field may hold: values, ranges and steps.

use cron::TimeUnitSpec;

use super::CronError;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Second,
    Minute,
    Hour,
    DayOfMonth,
    Month,
    /// Sunday is 1.
    DayOfWeek,
    /// Written with Sunday as 0 or 7, and read into the values of `DayOfWeek`.
    CrontabDayOfWeek,
    Year,
}

impl Field {
    /// An error about `item` that says what this field takes.
    pub(super) fn refuse(self, item: &str) -> CronError {
        let takes = match self {
            Self::Second | Self::Minute => "0-59",
            Self::Hour => "0-23",
            Self::DayOfMonth => "1-31, L, L-3, LW or 15W",
            Self::Month => "1-12 or JAN-DEC",
            Self::DayOfWeek => "1-7 (Sunday is 1), SUN-SAT, FRIL or MON#2",
            Self::CrontabDayOfWeek => "0-7 (Sunday is 0 or 7), SUN-SAT, FRIL or MON#2",
            Self::Year => "1970-2100",
        };
        self.error(
            item,
            &format!("use {takes}, or *, with lists (a,b), ranges (a-b) or steps (a/n)"),
        )
    }

    fn error(self, item: &str, remedy: &str) -> CronError {
        let name = match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::DayOfMonth => "day-of-month",
            Self::Month => "month",
            Self::DayOfWeek | Self::CrontabDayOfWeek => "day-of-week",
            Self::Year => "year",
        };
        CronError(format!("the {name} field cannot hold {item:?}; {remedy}"))
    }

    fn bounds(self) -> (u32, u32) {
        match self {
            Self::Second | Self::Minute => (0, 59),
            Self::Hour => (0, 23),
            Self::DayOfMonth => (1, 31),
            Self::Month => (1, 12),
            Self::DayOfWeek | Self::CrontabDayOfWeek => (1, 7),
            Self::Year => (1970, 2100),
        }
    }

    /// The values of a whole list, as a mask.
    pub(super) fn mask(self, list: &str) -> Result<u64, CronError> {
        Ok(self.list(list)?.into_iter().fold(0, |mask, value| mask | 1 << value))
    }

    pub(super) fn list(self, list: &str) -> Result<Vec<u32>, CronError> {
        let items = list.split(',').map(|item| self.item(item));
        Ok(items.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn item(self, item: &str) -> Result<Vec<u32>, CronError> {
        let Some((range, step)) = item.split_once('/') else {
            return self.range(item).ok_or_else(|| self.refuse(item));
        };
        let (min, max) = self.bounds();
        let range = match self.value(range) {
            Some(first) => Some((first..=max).collect()),
            None => self.range(if range.is_empty() { "*" } else { range }),
        };
        let (range, step) = range.zip(number(step)).ok_or_else(|| self.refuse(item))?;
        let size = max - min + 1;
        if !(1..=size).contains(&step) {
            let remedy = format!("a step is from 1 to {size}, and `every` takes any interval");
            return Err(self.error(item, &remedy));
        }
        Ok(range.into_iter().step_by(step as usize).collect())
    }

    /// The values of `*`, `a` or `a-b`, in the order that a step counts them.
    fn range(self, range: &str) -> Option<Vec<u32>> {
        let (min, max) = self.bounds();
        if range == "*" || (self == Self::CrontabDayOfWeek && range == "0-7") {
            return Some((min..=max).collect());
        }
        self.plain(range).or_else(|| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            match (self.value(first)?, self.value(last)?) {
                (first, last) if first <= last => Some((first..=last).collect()),
                _ if self == Self::Year => None,
                (first, last) => Some((first..=max).chain(min..=last).collect()),
            }
        })
    }

    /// One number or name.
    pub(super) fn value(self, text: &str) -> Option<u32> {
        match (self, number(text)) {
            (Self::CrontabDayOfWeek, Some(day)) => (day <= 7).then_some(day % 7 + 1),
            (Self::CrontabDayOfWeek, None) => Self::DayOfWeek.value(text),
            _ if text.contains('-') => None,
            _ => self.plain(text)?.first().copied(),
        }
    }

    /// A value or a rising range, as the cron crate reads it.
    fn plain(self, text: &str) -> Option<Vec<u32>> {
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            return None;
        }
        // The crate takes a hundred times as long to say the same.
        if let Some(value) = number(text).filter(|_| self != Self::CrontabDayOfWeek) {
            let (min, max) = self.bounds();
            return (min..=max).contains(&value).then(|| vec![value]);
        }
        // The crate takes only whole expressions, and needs no space between fields. With all
        // seven given, it cannot read "JAN5" as two.
        let parse = |position: usize| {
            let mut fields = ["*"; 7];
            fields[position] = text;
            fields.join(" ").parse::<cron::Schedule>().ok()
        };
        Some(match self {
            Self::Second => parse(0)?.seconds().iter().collect(),
            Self::Minute => parse(1)?.minutes().iter().collect(),
            Self::Hour => parse(2)?.hours().iter().collect(),
            Self::DayOfMonth => parse(3)?.days_of_month().iter().collect(),
            Self::Month => parse(4)?.months().iter().collect(),
            Self::DayOfWeek => parse(5)?.days_of_week().iter().collect(),
            Self::Year => parse(6)?.years().iter().collect(),
            Self::CrontabDayOfWeek => return None,
        })
    }
}

/// Digits only, where `str::parse` would also take a sign.
pub(super) fn number(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}
