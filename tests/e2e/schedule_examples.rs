use serde_json::{Value, json};

use crate::rig::{Folder, in_repository};

fn next(example: &str, after: &str, count: usize) -> Value {
    let (folder, file) = (Folder::new(), in_repository("examples/schedules").join(example));
    folder.text(&format!("check '{}'", file.display()));
    folder.json(&format!("next --file '{}' --after {after} --count {count}", file.display()))
}

#[test]
fn every_72_minutes_starts_afresh_each_morning() {
    let times =
        ["01T08:00", "01T09:12", "01T10:24", "02T08:00"].map(|t| format!("2027-03-{t}:00Z"));
    assert_eq!(next("every-72-minutes.toml", "2027-03-01", 4), json!({"DEFAULT/mornings": times}));
}

#[test]
fn monthly_from_31_january_stays_cut_back_unless_it_is_the_last_day() {
    let at_nine = |days: [&str; 4]| days.map(|day| format!("2027-{day}T09:00:00Z"));
    let expected = json!({
        "DEFAULT/a-month-later": at_nine(["01-31", "02-28", "03-28", "04-28"]),
        "DEFAULT/last-day": at_nine(["01-31", "02-28", "03-31", "04-30"]),
    });
    assert_eq!(next("monthly-from-31-january.toml", "2027-01-01", 4), expected);
}

#[test]
fn every_5_minutes_passes_over_the_weekend() {
    let times =
        ["05T22:50", "05T22:55", "07T23:00", "07T23:05"].map(|t| format!("2027-03-{t}:00Z"));
    let found = next("except-at-weekends.toml", "2027-03-05T23:45+01:00", 4);
    assert_eq!(found, json!({"DEFAULT/weekdays": times}));
}
