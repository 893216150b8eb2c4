use serde_json::json;
use tickcell_model::{Reason, Why, api::Pausable};

use crate::rig::{Rig, job, key};

const NIGHTLY: &str =
    "trigger = [{ cron = '0 30 2 * * ?', zone = 'Europe/Berlin', calendar = 'office' }]
    [[calendar]]\nname = 'office'\nbase = 'holidays'\nweekly = ['sat']
    [[calendar]]\nname = 'holidays'\ndates = ['2027-01-06']";

fn obstacle(rig: &Rig) -> Option<Why> {
    rig.engine.obstacle(&key("a"), false, rig.now).unwrap()
}

fn at(rig: &Rig, time: &str) -> Why {
    let times = rig.engine.stretch_of(&key("a"), time.parse().unwrap(), None);
    rig.engine.unrecorded(&key("a"), times, false, rig.now).unwrap()
}

#[track_caller]
fn assert_says(why: impl Into<Option<Why>>, reason: Reason, words: &str) {
    let why = why.into().unwrap();
    assert!(why.reason == reason && why.answer.contains(words), "{why:?}");
}

#[test]
fn a_pause_names_who_made_it_after_a_crash_and_in_the_times_that_it_skipped() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '1m' }]"));
    let (deed, now) = (["token 7 (ci)", "job pause", "a"].map(String::from), rig.now);
    rig.engine
        .audited(deed, now, |engine| engine.set_paused(Pausable::Job, &key("a"), true, now))
        .unwrap();
    rig.commit();
    assert_says(obstacle(rig.crash().jump("10m")), Reason::Paused, "by token 7 (ci) at 2027");
    rig.set_paused("a", false);
    assert_says(Why::of_run(&rig.history()[0]), Reason::Paused, "paused by token 7 (ci)");
}

#[test]
fn a_live_run_blocks_only_once_a_later_time_has_had_to_wait_or_was_skipped() {
    for overlap in ["wait", "skip"] {
        let mut rig =
            Rig::new(&job("a", &format!("overlap = '{overlap}'\ntrigger = [{{ every = '1m' }}]")));
        let run = rig.start_one();
        assert_says(obstacle(rig.jump("30s")), Reason::Running, "Run 1 has been running");
        rig.jump("40s").start_due();
        assert_eq!(
            obstacle(&rig).map(|why| (why.reason, why.run)),
            Some((Reason::Blocked, Some(run.id)))
        );
    }
}

#[test]
fn a_due_job_tells_which_quota_or_lack_of_room_holds_it() {
    let mut rig = Rig::new(&job("a", "retry = { backoff = '1h' }\ntrigger = [{ every = '1d' }]"));
    assert_says(rig.engine.obstacle(&key("a"), true, rig.now).unwrap(), Reason::Standby, "start");
    assert_says(obstacle(rig.jump("5s")), Reason::NoSlot, "max_running");
    assert_says(
        obstacle(rig.set(json!({ "quotas": { "running": 0 } }))),
        Reason::Quota,
        "quotas.running",
    );
    rig.set(json!({ "quotas": null })).fail_one(None);
    assert_says(obstacle(&rig), Reason::Retrying, "for attempt 2");
}

#[test]
fn a_time_with_no_record_is_told_apart_by_the_schedule_and_its_calendars() {
    let mut rig = Rig::new(&job("a", NIGHTLY));
    rig.run_for("2d 12h");
    let base = "calendar holidays, which office is based on";
    assert_says(rig.engine.last_exclusion(&key("a"), None, rig.now), Reason::Excluded, base);
    for (time, reason, words) in [
        ("2027-01-06 02:30", Reason::Excluded, base),
        (
            "2027-01-09",
            Reason::Excluded,
            "2027-01-09T01:30:00Z is excluded by the calendar office.",
        ),
        ("2027-01-07T01:30:00Z", Reason::Scheduled, "yet to fire"),
        ("2027-01-05 14:00", Reason::NotScheduled, "after it is 2027-01-07T01:30:00Z"),
        ("2027-01-03 02:30", Reason::NotScheduled, "only created at"),
        ("2027-01-05 02:30", Reason::NoRecord, "trimmed"),
    ] {
        assert_says(at(&rig, time), reason, words);
    }
}

#[test]
fn a_job_that_nothing_holds_tells_what_it_waits_for() {
    let mut rig = Rig::new(&job("other", ""));
    for (trigger, reason) in [
        ("", Reason::NotScheduled),
        ("{ after = 'other' }", Reason::Waiting),
        ("{ every = '1h' }", Reason::Scheduled),
        ("{ at = 2020-01-01T00:00:00Z, name = 'once' }", Reason::Finished),
    ] {
        rig.apply(&job("a", &format!("trigger = [{trigger}]")));
        rig.run_for("1m");
        assert_eq!(
            (obstacle(&rig), rig.engine.outlook(&key("a"), rig.now).unwrap().reason),
            (None, reason)
        );
    }
}

#[test]
fn a_paused_trigger_is_named_beside_one_that_fires_later() {
    let triggers =
        "trigger = [{ name = 'often', every = '1m', paused = true }, { cron = '@yearly' }]";
    let rig = Rig::new(&job("a", triggers));
    assert_says(rig.engine.outlook(&key("a"), rig.now).unwrap(), Reason::Paused, "DEFAULT/often");
}

#[test]
fn a_child_tells_of_a_parent_that_fails_or_is_gone() {
    let mut rig = Rig::new(
        &(job("a", "trigger = [{ after = 'b' }]") + &job("b", "trigger = [{ every = '1d' }]")),
    );
    rig.fail_one(None);
    assert_says(at(&rig, "2027-01-04"), Reason::Waiting, "failing. Run 1 failed: no");
    rig.engine.delete_job(&key("b"), rig.now).unwrap();
    assert_says(at(&rig, "2027-01-04"), Reason::NotScheduled, "no such job");
}

#[test]
fn a_whole_minute_means_its_first_second_only_if_that_is_a_time_of_the_jobs() {
    for (cron, seconds) in [("0,30 * * * * ?", 0), ("30 * * * * ?", 59)] {
        let rig = Rig::new(&job("a", &format!("trigger = [{{ cron = '{cron}' }}]")));
        let times = rig.engine.stretch_of(&key("a"), "2027-01-04 09:00".parse().unwrap(), None);
        assert_eq!(times.last.since(times.first).as_secs(), seconds);
    }
}
