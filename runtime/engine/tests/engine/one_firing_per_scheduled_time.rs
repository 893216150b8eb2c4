use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tickcell_model::{Outcome, api::TriggerState};

use crate::rig::{Rig, at, job, span};

#[test]
fn a_year_of_nights_fires_once_each() {
    let nightly = "trigger = [{ cron = '0 30 2 * * ?', zone = 'Europe/Berlin' }]";
    let mut rig = Rig::new(&job("a", nightly));
    rig.run_for("365d");
    assert_eq!(rig.data("a"), json!({"count": 365}));
}

#[test]
fn nothing_starts_a_microsecond_early() {
    let mut rig = Rig::new(&job("a", "trigger = [{ at = 2027-01-04T10:00:00Z }]"));
    assert_eq!(rig.engine.next_wake(), Some(at("10:00:00")));
    rig.now = at("09:59:59.999999");
    assert!(rig.start_due().is_empty());
    rig.now = at("10:00:00");
    assert_eq!(rig.start_one().firing.scheduled_at, rig.now);
    assert_eq!(rig.job("a").triggers[0].state, TriggerState::Finished);
}

#[test]
fn a_time_in_the_past_fires_at_once() {
    let mut rig = Rig::new(&job("a", "trigger = [{ at = 2020-01-01T00:00:00Z }]"));
    assert_eq!(rig.start_one().firing.scheduled_at.to_string(), "2020-01-01T00:00:00Z");
}

#[test]
fn a_backlog_goes_by_time_then_priority_then_key() {
    let once = |name, time, priority| {
        job(
            name,
            &format!("trigger = [{{ at = 2027-01-04T00:00:0{time}Z, priority = {priority} }}]"),
        )
    };
    let jobs =
        [once("d", 2, 5), once("c", 2, 5), once("b", 2, -1), once("e", 2, 9), once("z", 1, 0)];
    let mut rig = Rig::new(&jobs.concat());
    rig.slots = 1;
    rig.jump("5s").run_for("0s");
    let order: String = rig.history().iter().map(|run| run.job.name().to_owned()).collect();
    assert_eq!(order, "zecdb");
}

#[test]
fn a_long_outage_fires_once_and_the_rest_is_on_record() {
    let mut rig = Rig::new(&job("a", "trigger = [{ cron = '* * * * *' }]"));
    rig.run_for("0s");
    rig.jump("101m 30s").crash().run_for("1m");
    assert_eq!(rig.succeeded_times(), [at("00:00:00"), at("01:41:00"), at("01:42:00")]);
    let record = &rig.history()[1];
    assert_eq!(
        record.skipped.map(|s| (s.first, s.last, s.count)),
        Some((at("00:01:00"), at("01:40:00"), 100))
    );
    assert!(record.error.as_ref().unwrap().starts_with("misfired"));
    assert_eq!(rig.job("a").summary.runs[Outcome::Skipped], 100);
}

#[test]
fn lateness_within_the_threshold_loses_no_time() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '1s' }]"));
    rig.jump("60s").run_for("0s");
    assert_eq!(rig.data("a"), json!({"count": 61}));
}

#[test]
fn resuming_fires_nothing_for_the_paused_times_except_a_one_shot() {
    let triggers = "trigger = [{ every = '10s' }, { at = 2027-01-04T00:00:15Z }]";
    let mut rig = Rig::new(&job("a", triggers));
    rig.run_for("1s");
    rig.set_paused("a", true);
    rig.run_for("34s");
    assert_eq!(rig.crash().job("a").triggers[0].state, TriggerState::Paused);
    rig.set_paused("a", false);
    rig.run_for("5s");
    assert_eq!(rig.succeeded_times(), [at("00:00:00"), at("00:00:15"), at("00:00:40")]);
    assert_eq!(rig.job("a").summary.runs[Outcome::Skipped], 3);
}

#[test]
fn a_clock_that_is_set_back_a_day_and_restored_repeats_nothing() {
    let mut rig = Rig::new(&job("a", "trigger = [{ cron = '@hourly' }]"));
    rig.run_for("2d");
    let true_time = rig.now;
    rig.now = true_time - span("1d");
    rig.run_for("3h");
    rig.now = true_time;
    rig.run_for("1h");
    assert_eq!(rig.data("a"), json!({"count": 50}));
}

#[test]
fn a_clock_that_was_a_year_ahead_silences_nothing() {
    for restart in [false, true] {
        let mut rig = Rig::new(&job("a", "trigger = [{ cron = '@hourly' }]"));
        rig.run_for("30m");
        rig.jump("365d").run_for("0s");
        rig.now = at("00:40:00");
        if restart {
            rig.crash();
        }
        rig.run_for("30m");
        assert_eq!(rig.succeeded_times().last(), Some(&at("01:00:00")));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_time_is_accounted_for_exactly_once(
        overlap in prop::sample::select(vec!["wait", "allow"]),
        steps in prop::collection::vec((0..8u8, 0..90u64), 0..80),
    ) {
        let mut rig = Rig::new(&job("a", &format!("overlap = '{overlap}'\ntrigger = [{{ every = '10s' }}]")));
        for (step, seconds) in steps {
            match (step, rig.live.first().cloned()) {
                (0, _) => drop(rig.crash()),
                (1, _) => rig.set_paused("a", true),
                (2, _) => rig.set_paused("a", false),
                (3, Some(run)) => rig.end_counting(&run, Outcome::Trapped),
                (4 | 5, Some(run)) => rig.count(&run),
                _ => drop(rig.jump(&format!("{seconds}s")).start_due()),
            }
            prop_assert!(overlap == "allow" || rig.live.len() <= 1);
        }
        rig.set_paused("a", false);
        rig.run_for("0s");

        let mut covered = std::collections::BTreeMap::new();
        for run in rig.history() {
            for index in 0..run.skipped.map_or(1, |skipped| skipped.count) {
                let time = run.scheduled_at + span("10s") * index as u32;
                prop_assert_eq!(*covered.entry(time).or_insert(run.firing), run.firing);
            }
        }
        prop_assert_eq!(covered.len() as u64, rig.now.since(at("00:00:00")).as_secs() / 10 + 1);
        let count = rig.data("a")["count"].as_u64().unwrap_or(0);
        prop_assert_eq!(count, rig.job("a").summary.runs[Outcome::Succeeded]);
    }
}
