//! Kinds of fault that other schedulers have shipped.

use tickcell_model::{Outcome, Timestamp};

use crate::rig::{Rig, at, job, span};

/// A job whose trigger is created at `time`.
fn created(time: &str, trigger: &str) -> Rig {
    let mut rig = Rig::new("");
    rig.now = time.parse().unwrap();
    rig.apply(&job("a", &format!("trigger = [{{ {trigger} }}]")));
    rig
}

fn times<const N: usize>(texts: [&str; N]) -> [Timestamp; N] {
    texts.map(|text| text.parse().unwrap())
}

#[test]
fn a_daily_time_fires_once_on_the_day_when_it_does_not_exist() {
    for rule in [
        "cron = '0 30 2 * * ?'",
        "daily = { every = '1d', from = '02:30' }",
        "calendar_interval = '1 day', start = 2025-03-01T02:30:00",
    ] {
        let mut rig =
            created("2025-03-09T00:00:00Z", &format!("{rule}, zone = 'America/Los_Angeles'"));
        rig.run_for("2d");
        let expected = times(["2025-03-09T03:30:00-07:00", "2025-03-10T02:30:00-07:00"]);
        assert_eq!(rig.succeeded_times(), expected, "{rule}");
    }
}

#[test]
fn a_frequent_cron_is_not_silent_in_the_repeated_hour() {
    let mut rig =
        created("2025-10-26T00:00:00Z", "cron = '*/15 * * * * ?', zone = 'Europe/Berlin'");
    rig.run_for("2h");
    assert_eq!(rig.succeeded_times().len(), 2 * 240 + 1);
}

#[test]
fn an_interval_that_lands_in_the_gap_fires_once_and_returns_to_its_time() {
    let trigger =
        "calendar_interval = '2 weeks', start = 2024-02-25T02:01:00, zone = 'America/Chicago'";
    let mut rig = created("2024-02-26T00:00:00Z", trigger);
    rig.run_for("30d");
    let expected = times(["2024-03-10T03:01:00-05:00", "2024-03-24T02:01:00-05:00"]);
    assert_eq!(rig.succeeded_times(), expected);
}

#[test]
fn an_hourly_daily_trigger_moves_on_through_both_changes_of_the_clocks() {
    for (midnight, length, count) in
        [("2027-03-28T00:00:00+01:00", "22h 59m", 23), ("2027-10-31T00:00:00+02:00", "24h 59m", 24)]
    {
        let mut rig = created(midnight, "daily = { every = '1h' }, zone = 'Europe/Berlin'");
        rig.run_for(length);
        assert!(rig.succeeded_times().is_sorted_by(|a, b| a < b));
        assert_eq!(rig.succeeded_times().len(), count);
    }
}

#[test]
fn a_trigger_from_before_a_change_of_the_clocks_keeps_its_wall_time_after_a_restart() {
    let mut rig = created("2027-03-27T19:00:00Z", "cron = '1 0 18 * * *', zone = 'Europe/Dublin'");
    rig.crash().run_for("2d");
    let expected = times(["2027-03-28T18:00:01+01:00", "2027-03-29T18:00:01+01:00"]);
    assert_eq!(rig.succeeded_times(), expected);
}

#[test]
fn the_last_day_of_a_month_leads_to_the_last_day_of_a_shorter_one() {
    let mut rig = created("2025-08-31T00:00:00Z", "cron = '0 37 15 L * ?'");
    rig.run_for("40d");
    assert_eq!(rig.succeeded_times(), times(["2025-08-31T15:37:00Z", "2025-09-30T15:37:00Z"]));
}

#[test]
fn a_late_firing_knows_which_day_it_is_for() {
    let mut rig = created("2027-01-03T12:00:00Z", "cron = '@daily'");
    let run = rig.jump("21h").crash().start_one();
    assert_eq!((run.firing.scheduled_at, run.firing.since), (at("00:00:00"), at("09:00:00")));
}

#[test]
fn after_an_outage_each_kind_follows_its_policy_and_goes_on() {
    for rule in [
        "cron = '* * * * *'",
        "every = '1m'",
        "calendar_interval = '1 minute'",
        "daily = { every = '1m' }",
    ] {
        for (policy, made_up) in [("skip", 0), ("fire-once", 1), ("catch-up", 101)] {
            let mut rig = created("2027-01-04T00:00:00Z", &format!("{rule}, misfire = '{policy}'"));
            rig.run_for("0s");
            rig.jump("101m 30s").crash().run_for("2m");
            let runs = rig.job("a").summary.runs;
            let counts = (runs[Outcome::Succeeded], runs[Outcome::Skipped]);
            assert_eq!(counts, (3 + made_up, 101 - made_up), "{rule} {policy}");
            assert_eq!(rig.succeeded_times().last(), Some(&at("01:43:00")));
        }
    }
}

#[test]
fn triggers_of_one_job_that_are_due_together_run_one_at_a_time() {
    let triggers = "trigger = [{ cron = '@daily' }, { every = '1d' }, { at = 2027-01-04 }]";
    let mut rig = Rig::new(&job("a", triggers));
    for _ in 0..3 {
        let run = rig.start_one();
        assert!(rig.jump("1s").start_due().is_empty());
        rig.count(&run);
    }
    assert_eq!(rig.succeeded_times(), [at("00:00:00"); 3]);
}

#[test]
fn each_kind_is_on_time_again_once_a_clock_that_was_set_back_is_restored() {
    for rule in [
        "cron = '@hourly'",
        "every = '1h'",
        "daily = { every = '1h' }",
        "at = 2027-01-04T01:00:00Z",
    ] {
        let mut rig = created("2027-01-04T00:00:00Z", rule);
        rig.run_for("30m");
        rig.now = rig.now - span("1d");
        rig.run_for("10m");
        rig.now = at("00:40:00");
        rig.run_for("20m");
        assert_eq!(rig.succeeded_times().last(), Some(&at("01:00:00")), "{rule}");
    }
}

#[test]
fn a_kill_just_before_a_firing_does_not_lose_it() {
    for rule in [
        "at = 2027-01-04T10:00:00Z",
        "cron = '0 10 * * *'",
        "every = '1d', start_after = '10h'",
        "fixed_delay = '1d', start = 2027-01-04T10:00:00Z",
    ] {
        for outage in ["1s", "30s", "5h"] {
            let mut rig = created("2027-01-04T00:00:00Z", rule);
            rig.run_for("9h 59m 58s");
            rig.jump(outage).crash().run_for("1m");
            assert_eq!(rig.succeeded_times(), [at("10:00:00")], "{rule} {outage}");
        }
    }
}
