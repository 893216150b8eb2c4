//! Cron expressions against Quartz's own answers, and the daylight-saving rule.

use std::time::Duration;

use proptest::{prelude::*, test_runner::RngSeed};
use serde::Deserialize;
use tickcell_schedule::{Cron, DstGap, Progress, Rule, Schedule, Timestamp};

#[derive(Deserialize)]
struct Row {
    id: String,
    expr: String,
    #[serde(default)]
    zone: String,
    #[serde(default)]
    after: String,
    #[serde(default)]
    next: Vec<String>,
}

fn rows(file: &str) -> Vec<Row> {
    let path = format!("{}/../../tests/vectors/{file}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).expect("the vectors are checked in");
    text.lines().map(|line| serde_json::from_str(line).expect("a row")).collect()
}

fn schedule(cron: &str, zone: &str, gap: DstGap) -> Schedule {
    Rule::Cron { cron: cron.parse().expect(cron), zone: zone.parse().expect(zone), gap }.into()
}

fn times(schedule: &Schedule, after: &str, count: usize) -> Vec<String> {
    let times = schedule.times_after(after.parse().expect(after));
    times.take(count).map(|time| time.to_string()).collect()
}

fn next(cron: &str, zone: &str, after: &str, count: usize) -> Vec<String> {
    times(&schedule(cron, zone, DstGap::Shift), after, count)
}

fn days(cron: &str, after: &str, count: usize) -> Vec<String> {
    let times = next(cron, "UTC", &format!("{after}T12:00:00Z"), count);
    times.iter().map(|time| time[..10].to_owned()).collect()
}

#[test]
fn every_expression_fires_when_it_does_in_quartz() {
    let rows = rows("cron.jsonl");
    assert_eq!(rows.len(), 2500);
    for row in rows {
        assert_eq!(next(&row.expr, &row.zone, &row.after, 8), row.next, "{} {}", row.id, row.expr);
    }
}

#[test]
fn every_expression_that_quartz_refuses_is_refused() {
    let rows = rows("cron_invalid.jsonl");
    assert_eq!(rows.len(), 80);
    for row in rows {
        assert!(row.expr.parse::<Cron>().is_err(), "{} {:?}", row.id, row.expr);
    }
}

#[test]
fn nonsense_that_quartz_accepts_is_refused_by_field() {
    for (text, field) in [
        ("L 30 * * * ?", "second"),
        ("5x * * * * ?", "second"),
        ("0 1.5 * * * ?", "minute"),
        ("0 1-5-9 * * * ?", "minute"),
        ("0 1,,2 * * * ?", "minute"),
        ("0 *5 * * * ?", "minute"),
        ("0 */0 * * * ?", "minute"),
        ("0 */+5 * * * ?", "minute"),
        ("*/90 * * * *", "minute"),
        ("10 59 4RR * * ?", "hour"),
        ("0 0 99 * * ?", "hour"),
        ("0 0 0 0W * ?", "day-of-month"),
        ("0 0 0 1 JAN5 ?", "month"),
        ("0 0 0 ? * MONKEY", "day-of-week"),
        ("0 0 0 ? * MON2027", "day-of-week"),
        ("0 0 0 ? * 9#1", "day-of-week"),
        ("0 0 * * 8", "day-of-week"),
        ("0 0 0 1 * MON", "both be restricted"),
        ("0 0 0 * * ? 99", "year"),
        ("0 0 0 * * ? 2030 1", "has 8"),
        ("0 0 12 * ?", "add the second field"),
        ("@reboot", "@daily"),
    ] {
        let error = text.parse::<Cron>().expect_err(text).to_string();
        assert!(error.contains(field), "{text}: {error}");
    }
}

#[test]
fn days_that_quartz_gets_wrong_are_right() {
    assert_eq!(days("0 0 0 31W * ?", "2027-04-01", 2), ["2027-05-31", "2027-07-30"]);
    assert_eq!(days("0 0 0 L-28W * ?", "2027-01-31", 1), ["2027-03-03"]);
    assert_eq!(days("0 0 0 L * ?", "2025-08-31", 1), ["2025-09-30"]);
    let odd_days = ["2027-01-04", "2027-01-06", "2027-01-08"];
    assert_eq!(days("0 0 0 ? * MON-FRI/2", "2027-01-01", 3), odd_days);
}

#[test]
fn a_list_may_hold_any_item() {
    let dates = ["2027-05-14", "2027-05-29", "2027-05-31", "2027-06-01"];
    assert_eq!(days("0 0 0 1,15W,L-2,L * *", "2027-05-02", 4), dates);
    let weekdays = ["2027-05-03", "2027-05-17", "2027-05-28"];
    assert_eq!(days("0 0 0 * * MON#1,2#3,FRIL", "2027-05-01", 3), weekdays);
}

#[test]
fn five_fields_follow_crontab() {
    for sunday in ["0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly", "0 0 0 ? * 1"] {
        assert_eq!(days(sunday, "2027-01-01", 1), ["2027-01-03"], "{sunday}");
    }
    assert_eq!(days("0 0 * * 6-7", "2027-01-01", 3), ["2027-01-02", "2027-01-03", "2027-01-09"]);
    assert_eq!(days("0 0 * * 0-7", "2027-01-03", 2), ["2027-01-04", "2027-01-05"]);
    // Two restricted day fields match either, unless one starts with a star.
    assert_eq!(days("0 0 13 * 5", "2027-01-07", 3), ["2027-01-08", "2027-01-13", "2027-01-15"]);
    assert_eq!(days("0 0 */2 * 5", "2027-01-01", 2), ["2027-01-15", "2027-01-29"]);
}

#[test]
fn the_rarest_day_is_found_and_an_impossible_one_is_known() {
    assert_eq!(days("0 0 0 ? FEB SUN#5", "2088-03-01", 1), ["2128-02-29"]);
    assert!(
        !schedule("0 0 0 30 2 ?", "UTC", DstGap::Shift)
            .ever_fires("2027-01-01T00:00:00Z".parse().unwrap())
    );
    assert!(
        schedule("0 0 0 1 1 ? 2020", "UTC", DstGap::Shift)
            .ever_fires("2027-01-01T00:00:00Z".parse().unwrap())
    );
}

#[test]
fn a_time_in_the_gap_moves_forward_by_its_length() {
    let (zone, after) = ("America/Los_Angeles", "2025-03-09T00:00:00Z");
    let shifted = ["2025-03-09T10:30:00Z", "2025-03-10T09:30:00Z"];
    assert_eq!(next("0 30 2 * * ?", zone, after, 2), shifted);
    assert_eq!(next("0 30 2,3 * * ?", zone, after, 2), shifted, "it merges with 03:30");
    assert_eq!(times(&schedule("0 30 2 * * ?", zone, DstGap::Skip), after, 1), shifted[1..]);
}

#[test]
fn a_repeated_time_fires_in_its_first_pass_unless_every_hour_matches() {
    let (zone, after) = ("Europe/Berlin", "2025-10-25T23:59:00Z");
    let once = ["2025-10-26T00:30:00Z", "2025-10-27T01:30:00Z"];
    assert_eq!(next("0 30 2 * * ?", zone, after, 2), once);
    assert_eq!(next("0 30 2 * * ?", zone, "2025-10-26T01:10:00Z", 1), once[1..]);
    let both = next("*/15 * * * * ?", zone, after, 4 + 2 * 240);
    assert_eq!(both.last().unwrap(), "2025-10-26T02:00:00Z");
}

#[test]
fn a_zone_keeps_its_rules_and_not_its_offset() {
    let evenings = ["2027-03-27T18:00:01Z", "2027-03-28T17:00:01Z"];
    assert_eq!(next("1 0 18 * * *", "europe/DUBLIN", "2027-03-27T12:00:00Z", 2), evenings);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn skipped_times_are_counted_as_stepping_through_them_would(
        cron in prop::sample::select(vec![
            "0 */7 * * * ?", "0 10,40 1-3 * * ?", "5,6 30 2 * * ?", "0 0 */5 ? * SUN", "0 15 0 L * ?",
        ]),
        (zone, change) in prop::sample::select(vec![
            ("Europe/Berlin", "2027-03-28T01:00:00Z"),
            ("Europe/Berlin", "2027-10-31T01:00:00Z"),
            ("Australia/Lord_Howe", "2027-04-03T15:00:00Z"),
            ("Australia/Lord_Howe", "2027-10-02T15:30:00Z"),
            ("Pacific/Apia", "2011-12-30T10:00:00Z"),
        ]),
        gap in prop::sample::select(vec![DstGap::Shift, DstGap::Skip]),
        before in 0..200_000u64,
        length in 0..400_000u64,
    ) {
        let schedule = schedule(cron, zone, gap);
        let from = change.parse::<Timestamp>().unwrap() - Duration::from_secs(before);
        let until = from + Duration::from_secs(length);
        let stepped: Vec<_> =
            schedule.times_after(from.just_before()).take_while(|&time| time <= until).collect();
        let skipped = Progress::begin(&schedule, from).skip_through(&schedule, until);
        prop_assert_eq!(skipped.map_or(0, |skipped| skipped.count), stepped.len() as u64);
        prop_assert_eq!(skipped.map(|skipped| skipped.last), stepped.last().copied());
    }
}
