//! Each time is used once, whatever the clock does.

use std::{sync::Arc, time::Duration};

use tickcell_schedule::{
    Calendar, DstGap, Exclusions, Misfire, Progress, Rule, Schedule, Skipped, Stretch, Timestamp,
    Zone,
};

const MINUTE: Duration = Duration::from_secs(60);

fn at(time: &str) -> Timestamp {
    format!("{time}:00Z").parse().expect(time)
}

fn cron(text: &str) -> Schedule {
    Rule::Cron { cron: text.parse().expect(text), zone: Zone::UTC, gap: DstGap::Shift }.into()
}

#[test]
fn every_first_fires_now_or_at_its_next_time_after_a_past_start() {
    let now = at("2027-01-01T10:20");
    let mut hourly = Schedule::from(Rule::Every(60 * MINUTE));
    assert_eq!(Progress::begin(&hourly, now).next, Some(now));
    hourly.start = Some(at("2026-01-01T00:00"));
    assert_eq!(Progress::begin(&hourly, now).next, Some(at("2027-01-01T11:00")));
}

#[test]
fn start_and_end_are_inclusive_and_times_caps_the_firings() {
    let (start, end) = (at("2027-01-01T10:00"), at("2027-01-01T10:02"));
    for rule in [Rule::Every(MINUTE), cron("* * * * *").rule] {
        let mut schedule = Schedule { start: Some(start), end: Some(end), ..rule.into() };
        let fired = |schedule: &Schedule| {
            let mut progress = Progress::begin(schedule, at("2027-01-01T00:00"));
            std::iter::from_fn(|| progress.fire(schedule)).collect::<Vec<_>>()
        };
        assert_eq!(fired(&schedule), [start, start + MINUTE, end]);
        schedule.times = Some(2);
        assert_eq!(fired(&schedule), [start, start + MINUTE]);
    }
}

#[test]
fn a_misfire_fires_for_the_latest_time_and_counts_the_rest() {
    let daily = cron("0 0 * * *");
    let mut progress = Progress::begin(&daily, at("2027-01-01T12:00"));
    let skipped = progress.misfire(&daily, Misfire::FireOnce, at("2027-01-05T09:00"));
    assert_eq!(skipped.map(|s| (s.first, s.count)), Some((at("2027-01-02T00:00"), 3)));
    assert_eq!(progress.fire(&daily), Some(at("2027-01-05T00:00")));
    assert_eq!(progress.next, Some(at("2027-01-06T00:00")));
}

#[test]
fn a_century_of_missed_seconds_is_counted_exactly() {
    let schedule = cron("* * * * * ?");
    let (from, until) = (at("2027-01-01T00:00"), at("2127-01-01T00:00"));
    let skipped = Progress::begin(&schedule, from).skip_through(&schedule, until).unwrap();
    assert_eq!(skipped.count, until.since(from).as_secs() + 1);
}

#[test]
fn a_wrong_step_forward_silences_nothing_and_what_ran_does_not_run_again() {
    let daily = cron("0 0 * * *");
    let mut progress = Progress::begin(&daily, at("2027-01-01T12:00"));
    progress.misfire(&daily, Misfire::FireOnce, at("2027-01-04T12:00"));
    assert_eq!(progress.fire(&daily), Some(at("2027-01-04T00:00")));

    assert!(progress.rewind(&daily, at("2027-01-01T12:10")));
    let fired: Vec<_> = std::iter::from_fn(|| progress.fire(&daily)).take(3).collect();
    assert_eq!(fired, [at("2027-01-02T00:00"), at("2027-01-03T00:00"), at("2027-01-05T00:00")]);
}

#[test]
fn a_trigger_created_under_a_wrong_clock_starts_when_it_is_put_right() {
    for schedule in [cron("0 * * * *"), Rule::Every(60 * MINUTE).into()] {
        let mut progress = Progress::begin(&schedule, at("2028-01-01T00:00"));
        progress.fire(&schedule);
        progress.rewind(&schedule, at("2027-01-01T10:20"));
        assert_eq!(progress.next, Some(at("2027-01-01T11:00")));
    }
}

#[test]
fn a_new_schedule_never_goes_back_before_a_used_time() {
    let now = at("2027-01-01T10:00");
    let mut progress = Progress::begin(&cron("0 * * * *"), now);
    progress.fire(&cron("0 * * * *"));
    progress.restart(&cron("*/30 * * * *"), now);
    assert_eq!(progress.next, Some(at("2027-01-01T10:30")));
    progress.restart(&Rule::At(now - MINUTE).into(), now);
    assert_eq!(progress.next, None);
}

#[test]
fn a_fixed_delay_that_its_calendar_puts_off_is_listed_and_skipped_like_any_other() {
    let (sunday, monday) = (at("2027-01-03T12:00"), at("2027-01-04T00:00"));
    let (dates, annual, monthly, daily, cron, except) = Default::default();
    let weekly = ["sun".parse().expect("a day")].into();
    let sundays =
        Exclusions { zone: Zone::UTC, weekly, dates, annual, monthly, daily, cron, except };
    let calendar = Calendar(vec![Arc::new(sundays)]);
    let schedule = Schedule { calendar, ..Rule::FixedDelay(MINUTE).into() };
    let begun = || Progress::begin(&schedule, sunday);

    let around = Stretch { first: monday - MINUTE, last: monday + MINUTE };
    assert_eq!(Vec::from_iter(begun().times_within(&schedule, around)), [monday]);
    let skipped = Some(Skipped { first: monday, last: monday, count: 1 });
    assert_eq!(begun().misfire(&schedule, Misfire::Skip, around.last), skipped);
    assert_eq!(begun().resume(&schedule, Misfire::FireOnce, around), skipped);
}
