use tickcell_model::api::Pausable;
use tickcell_model::{Outcome, api::TriggerState};

use crate::rig::{Rig, at, job, key};

fn in_group(group: &str, name: &str) -> String {
    job(name, &format!("group = '{group}'\ntrigger = [{{ every = '1s' }}]"))
}

fn firing_jobs(rig: &mut Rig) -> Vec<String> {
    let runs = rig.jump("1s").start_due();
    rig.run_for("0s");
    runs.iter().map(|run| run.job.key.to_string()).collect()
}

#[test]
fn a_paused_group_also_pauses_what_is_added_to_it_later() {
    for what in [Pausable::Job, Pausable::Trigger] {
        let mut rig = Rig::new(
            &[in_group("etl-1", "a"), in_group("etl-2", "a"), in_group("web", "a")].concat(),
        );
        let set = |rig: &mut Rig, pattern: &str, paused| {
            let changed =
                rig.engine.set_groups_paused(what, &pattern.parse().unwrap(), paused, rig.now);
            rig.commit();
            changed.groups
        };
        assert_eq!(set(&mut rig, "etl*", true), ["etl-1", "etl-2"]);
        rig.crash().apply(&in_group("etl-1", "b"));
        assert_eq!(firing_jobs(&mut rig), ["web/a"]);

        set(&mut rig, "*", true);
        rig.apply(&in_group("new", "a"));
        set(&mut rig, "etl-2", false);
        rig.apply(&[in_group("etl-2", "b"), in_group("web", "b")].concat());
        assert_eq!(firing_jobs(&mut rig), ["etl-2/b", "etl-2/a"]);

        set(&mut rig, "*", false);
        assert_eq!(firing_jobs(&mut rig).len(), 7);
        assert!(
            rig.engine.groups().iter().all(|group| !group.jobs_paused && !group.triggers_paused)
        );
    }
}

#[test]
fn resuming_a_job_leaves_a_trigger_that_was_paused_by_itself() {
    let mut rig = Rig::new(&in_group("DEFAULT", "a"));
    rig.engine.set_paused(Pausable::Trigger, &key("a"), true, rig.now).unwrap();
    rig.set_paused("a", true);
    rig.set_paused("a", false);
    rig.apply(&job("a", "trigger = [{ every = '2s' }]"));
    assert_eq!(rig.job("a").triggers[0].state, TriggerState::Paused);
}

#[test]
fn a_trigger_that_catches_up_loses_only_the_times_of_the_pause() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '10s', misfire = 'catch-up' }]"));
    rig.jump("25s").set_paused("a", true);
    rig.jump("20s").set_paused("a", false);
    rig.crash().run_for("5s");
    assert_eq!(rig.succeeded_times(), ["00:00:00", "00:00:10", "00:00:20", "00:00:50"].map(at));
    assert_eq!(rig.job("a").summary.runs[Outcome::Skipped], 2);
}

#[test]
fn a_backlog_from_before_a_pause_is_on_record_when_a_new_schedule_drops_it() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '10s', misfire = 'catch-up' }]"));
    rig.jump("25s").set_paused("a", true);
    rig.jump("20s").set_paused("a", false);
    rig.apply(&job("a", "trigger = [{ every = '1h' }]"));
    assert_eq!(rig.job("a").summary.runs[Outcome::Skipped], 5);
}

#[test]
fn a_trigger_that_catches_up_loses_the_times_of_both_of_two_pauses_that_overlap() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '10s', misfire = 'catch-up' }]"));
    rig.jump("5s").engine.set_paused(Pausable::Trigger, &key("a"), true, at("00:00:05")).unwrap();
    rig.jump("20s").set_paused("a", true);
    rig.jump("20s").set_paused("a", false);
    rig.engine.set_paused(Pausable::Trigger, &key("a"), false, rig.now).unwrap();
    rig.run_for("5s");
    assert_eq!(rig.succeeded_times(), ["00:00:00", "00:00:50"].map(at));
    assert_eq!(rig.job("a").summary.runs[Outcome::Skipped], 4);
}
