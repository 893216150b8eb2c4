use tickcell_model::{
    Outcome,
    api::{Backfill, TriggerState},
};

use crate::rig::{Rig, at, job, key, span};

fn with(trigger: &str) -> String {
    job("a", &format!("trigger = [{{ {trigger} }}]"))
}

fn calendar(lines: &str) -> String {
    format!("[[calendar]]\nname = 'c'\n{lines}\n")
}

#[test]
fn a_fixed_delay_counts_from_the_end_of_the_whole_firing() {
    let mut rig = Rig::new(&job(
        "a",
        "overlap = 'allow'\nretry = { backoff = '0s' }\ntrigger = [{ fixed_delay = '30s' }]",
    ));
    rig.fail_one(None);
    rig.jump("5m").crash();
    let retry = rig.start_one();
    assert_eq!(rig.job("a").triggers[0].state, TriggerState::Scheduled);
    rig.count(&retry);
    rig.run_for("1m");
    assert_eq!(rig.succeeded_times(), ["00:00:00", "00:05:30", "00:06:00"].map(at));

    rig.set_paused("a", true);
    rig.jump("1h").set_paused("a", false);
    assert_eq!(rig.engine.next_wake(), Some(at("01:06:30")));
}

#[test]
fn jitter_delays_the_start_and_leaves_the_scheduled_time() {
    let mut rig = Rig::new(&with("cron = '@hourly', jitter = '10m'"));
    rig.run_for("23h 30m");
    let delays: std::collections::BTreeSet<_> =
        rig.history().iter().map(|run| run.finished_at.unwrap().since(run.scheduled_at)).collect();
    assert_eq!(delays.len(), 24);
    assert!(delays.last() <= Some(&span("10m")));
    assert!(rig.succeeded_times().iter().all(|time| time.seconds() % 3600 == 0));
}

#[test]
fn start_after_counts_from_the_triggers_creation_and_not_from_each_apply() {
    for trigger in ["every = '1m'", "cron = '* * * * *'", "fixed_delay = '1m'"] {
        let manifest = with(&format!("{trigger}, start_after = '10m'"));
        let mut rig = Rig::new(&manifest);
        rig.jump("5m").crash().apply(&manifest);
        assert_eq!(rig.engine.next_wake(), Some(at("00:10:00")), "{trigger}");
    }
}

#[test]
fn restart_moves_the_rhythm_and_restart_remaining_also_loses_what_was_missed() {
    for (policy, minutes, skipped) in
        [("restart", &[25, 35, 45, 55][..], 0), ("restart-remaining", &[25, 35], 2)]
    {
        let mut rig = Rig::new(&with(&format!("every = '10m', times = 4, misfire = '{policy}'")));
        rig.jump("25m").run_for("0s");
        rig.crash().run_for("1d");
        assert_eq!(
            rig.succeeded_times(),
            minutes.iter().map(|m| at(&format!("00:{m}:00"))).collect::<Vec<_>>()
        );
        assert_eq!(rig.job("a").summary.runs[Outcome::Skipped], skipped);
    }
}

#[test]
fn replacing_a_calendar_or_its_base_moves_its_triggers_both_ways() {
    let base = |days| format!("[[calendar]]\nname = 'base'\nweekly = [{days}]");
    let mut rig = Rig::new(
        &(with("cron = '0 9 * * *', calendar = 'c'") + &calendar("base = 'base'") + &base("")),
    );
    rig.apply_from("api", &base("'mon'"), b"").unwrap();
    assert_eq!(rig.crash().engine.next_wake(), Some(at("09:00:00") + span("1d")));
    rig.apply_from("api", &base(""), b"").unwrap();
    assert_eq!(rig.engine.next_wake(), Some(at("09:00:00")));

    let every_day = base("'mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'");
    assert!(rig.refusal(&every_day).contains("the trigger DEFAULT/a never fires"));
    for (name, user) in [("c", "trigger DEFAULT/a"), ("base", "calendar c")] {
        assert!(
            rig.engine
                .delete_calendar(&name.parse().unwrap())
                .unwrap_err()
                .to_string()
                .contains(user)
        );
    }
}

#[test]
fn a_combination_that_never_fires_or_an_unknown_calendar_is_refused() {
    let mut rig = Rig::new("");
    assert!(
        rig.refusal(&(with("every = '7d', calendar = 'c'") + &calendar("weekly = ['Monday']")))
            .contains("never fires")
    );
    let error = rig
        .refusal(&(with("every = '1d', calendar = 'holiday'") + "[[calendar]]\nname = 'holidays'"));
    assert!(
        error.ends_with("no calendar named \"holiday\"; did you mean \"holidays\"?"),
        "{error}"
    );
    assert!(rig.refusal(&calendar("base = 'c'")).contains("cycle"));
}

#[test]
fn an_exception_lifts_the_rules_for_whole_days_but_not_those_for_hours() {
    let office =
        calendar("base = 'b'\nexcept = [2027-01-10]\ndaily = { from = '22:00', to = '11:00' }");
    let base = "[[calendar]]\nname = 'b'\nweekly = ['sat', 'sun']\ncron = '* * * 4-10 1 ?'";
    let mut rig = Rig::new(&(with("every = '6h', calendar = 'c'") + &office + base));
    rig.run_for("7d");
    assert_eq!(rig.succeeded_times(), ["12:00:00", "18:00:00"].map(|time| at(time) + span("6d")));
}

#[test]
fn a_backfill_fires_past_times_in_order_under_any_overlap() {
    for trigger in ["cron = '@daily'", "every = '1d'", "calendar_interval = '1 day'"] {
        let mut rig = Rig::new(&job(
            "a",
            &format!("overlap = 'skip'\ntrigger = [{{ {trigger}, paused = true }}]"),
        ));
        let days_ago = |days| at("00:00:00") - span("1d") * days;
        let range = Backfill { from: days_ago(3), to: None };
        rig.engine.backfill(&key("a"), range, rig.now).unwrap();
        rig.commit();
        rig.crash().run_for("0s");
        assert_eq!(rig.succeeded_times(), [3, 2, 1].map(days_ago), "{trigger}");
        for range in [
            Backfill { from: days_ago(20_000), ..range },
            Backfill { to: Some(at("01:00:00")), ..range },
        ] {
            assert!(rig.engine.backfill(&key("a"), range, rig.now).is_err());
        }
    }
}

#[test]
fn a_fixed_delay_outlives_a_clock_that_steps_back_before_its_start() {
    let mut rig = Rig::new(&with("fixed_delay = '1m', start = 2027-01-04T01:00:00Z"));
    rig.run_for("1h");
    rig.now = at("00:30:00");
    rig.start_due();
    assert_eq!(rig.engine.next_wake(), Some(at("01:00:00")));
}

#[test]
fn a_new_schedule_is_not_silent_because_the_clock_was_once_ahead() {
    let mut rig = Rig::new(&with("cron = '* * * * *'"));
    rig.run_for("1h");
    rig.now = at("00:30:30");
    rig.start_due();
    rig.apply(&with("fixed_delay = '1m'"));
    rig.run_for("1s");
    assert_eq!(rig.history().len(), 62);
}
