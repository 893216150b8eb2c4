//! Small pieces of English.

pub(crate) const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

pub(crate) fn month_name(month: u32) -> &'static str {
    chrono::Month::try_from(month as u8).map_or("", |month| month.name())
}

/// Such as `a, b and c`.
pub fn list(items: impl IntoIterator<Item = String>) -> String {
    match &*Vec::from_iter(items) {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        one => one.concat(),
    }
}

/// Such as `1 job` or `2 jobs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn ordinal(number: u32) -> String {
    let ending = match (number % 10, number / 10 % 10) {
        (0 | 4.., _) | (_, 1) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
    };
    format!("{number}{ending}")
}
