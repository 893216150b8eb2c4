//! The two day fields, with Quartz's `L`, `W` and `#`.

use chrono::{Datelike, NaiveDate};

use super::{
    CronError,
    field::{Field, number},
};

const SUNDAY: u32 = 1;
const SATURDAY: u32 = 7;
const EVERY_SEVENTH_DAY: u64 = 1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;

#[derive(Debug, PartialEq)]
pub(super) struct Days {
    pub(super) of_month: Box<[Item]>,
    pub(super) of_week: Box<[Item]>,
    /// A day needs to match only one of the two fields, as in crontab when both are restricted.
    pub(super) either: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    /// A mask of days of the month.
    Dates(u64),
    /// `L-n`
    BeforeLast(u8),
    /// `nW`
    WeekdayNear(u8),
    /// `L-nW`
    WeekdayNearBeforeLast(u8),
    /// A mask of days of the week.
    Weekly(u64),
    /// `day#nth`
    Nth { day: u8, nth: u8 },
    /// `dayL`
    Last { day: u8 },
}

impl Days {
    /// The matching days of the month that begins with `first`, as a mask.
    pub(super) fn in_month(&self, first: NaiveDate) -> u64 {
        let month = Month {
            length: first.num_days_in_month().into(),
            first_weekday: first.weekday().number_from_sunday(),
        };
        let union = |items: &[Item]| items.iter().fold(0, |mask, &item| mask | month.days(item));
        let (of_month, of_week) = (union(&self.of_month), union(&self.of_week));
        let days = if self.either { of_month | of_week } else { of_month & of_week };
        days & ((2 << month.length) - 2)
    }
}

struct Month {
    length: u32,
    first_weekday: u32,
}

impl Month {
    /// May include days past the month's end.
    fn days(&self, item: Item) -> u64 {
        let before_last = |offset: u8| self.length.saturating_sub(offset.into());
        match item {
            Item::Dates(mask) => mask,
            Item::BeforeLast(offset) => 1 << before_last(offset),
            Item::WeekdayNear(date) => self.weekday_near(date.into()),
            Item::WeekdayNearBeforeLast(offset) => self.weekday_near(before_last(offset)),
            Item::Weekly(mask) => (SUNDAY..=SATURDAY)
                .filter(|day| mask >> day & 1 == 1)
                .fold(0, |days, day| days | EVERY_SEVENTH_DAY << self.first(day)),
            Item::Nth { day, nth } => 1 << (self.first(day.into()) + 7 * u32::from(nth - 1)),
            Item::Last { day } => 1 << (self.length - (self.length - self.first(day.into())) % 7),
        }
    }

    /// The date of the month's first such day of the week.
    fn first(&self, day: u32) -> u32 {
        (day + 7 - self.first_weekday) % 7 + 1
    }

    /// The nearest of Monday to Friday that is within the month.
    fn weekday_near(&self, date: u32) -> u64 {
        if !(1..=self.length).contains(&date) {
            return 0;
        }
        1 << match (self.first_weekday + date - 2) % 7 + 1 {
            SATURDAY if date == 1 => 3,
            SATURDAY => date - 1,
            SUNDAY if date == self.length => date - 2,
            SUNDAY => date + 1,
            _ => date,
        }
    }
}

/// Reads either day field. `list` is in upper case.
pub(super) fn parse(field: Field, list: &str) -> Result<Box<[Item]>, CronError> {
    let of_month = field == Field::DayOfMonth;
    let mut items = Vec::new();
    let mut plain = 0;
    for item in list.split(',') {
        match if of_month { special_date(item) } else { special_weekday(field, item) } {
            Some(Item::Weekly(mask)) => plain |= mask,
            Some(special) => items.push(special),
            None => plain |= field.mask(item)?,
        }
    }
    items.push(if of_month { Item::Dates(plain) } else { Item::Weekly(plain) });
    items.sort_unstable();
    items.dedup();
    Ok(items.into())
}

fn special_date(item: &str) -> Option<Item> {
    let before_last = |text: &str| match text.strip_prefix('L')? {
        "" => Some(0),
        offset => {
            number(offset.strip_prefix('-')?).filter(|&days| days <= 30).map(|days| days as u8)
        }
    };
    match item.strip_suffix('W') {
        Some(date) => before_last(date)
            .map(Item::WeekdayNearBeforeLast)
            .or_else(|| Some(Item::WeekdayNear(Field::DayOfMonth.value(date)? as u8))),
        None => before_last(item).map(Item::BeforeLast),
    }
}

fn special_weekday(field: Field, item: &str) -> Option<Item> {
    if let Some((day, nth)) = item.split_once('#') {
        let nth = number(nth).filter(|nth| (1..=5).contains(nth))?;
        return Some(Item::Nth { day: field.value(day)? as u8, nth: nth as u8 });
    }
    match item.strip_suffix('L')? {
        "" => Some(Item::Weekly(1 << SATURDAY)),
        day => Some(Item::Last { day: field.value(day)? as u8 }),
    }
}
