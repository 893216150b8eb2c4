use serde_json::json;
use tickcell_model::api::{Applied, TriggerState};

use crate::rig::{Rig, at, job, key};

fn lines(applied: &Applied) -> Vec<String> {
    applied.changes.iter().map(ToString::to_string).collect()
}

#[test]
fn doing_it_again_changes_nothing() {
    let manifest =
        job("a", "data = { count = 0 }\ntrigger = [{ every = '1s' }, { at = 2027-01-04 }]");
    let mut rig = Rig::new(&manifest);
    rig.run_for("3s");
    let stored = rig.crash().stored.len();
    assert_eq!(rig.apply(&manifest), Applied { changes: vec![], unchanged: 3 });
    assert_eq!((rig.stored.len(), rig.data("a")), (stored, json!({"count": 5})));
}

#[test]
fn one_fault_applies_nothing() {
    let mut rig = Rig::new(&job("a", "trigger = [{ name = 't', every = '1s' }]"));
    let stored = rig.stored.len();
    let manifest = [
        job("good", ""),
        job("thief", "trigger = [{ name = 't', every = '1s' }]"),
        "[[job]]\nname = 'c'\nmodule = 'm@9'".into(),
    ];
    let problems = rig.apply_from("other.toml", &manifest.concat(), b"v2").unwrap_err();
    let paths: Vec<_> = problems.iter().map(|problem| problem.path.to_string()).collect();
    assert_eq!(paths, ["/job/1/trigger/0/name", "/job/2/module"]);
    assert_eq!(rig.stored.len(), stored);
}

#[test]
fn only_declared_values_that_changed_replace_stored_ones() {
    let mut rig = Rig::new(&job("a", "data = { count = 0, mode = 'a', unused = 1, cursor = 0 }"));
    let edits = [("count", 9), ("mode", 1), ("cursor", 4)].map(|(k, v)| (k.to_owned(), json!(v)));
    rig.engine.edit_data(&key("a"), edits).unwrap();
    rig.apply(&job("a", "data = { count = 0, mode = 'b', new = true }"));
    assert_eq!(rig.data("a"), json!({"count": 9, "mode": "b", "new": true, "cursor": 4}));
}

#[test]
fn only_a_change_of_schedule_resets_progress() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '10s' }]"));
    rig.run_for("3s");
    rig.apply(&job("a", "trigger = [{ every = '10s', priority = 9, description = 'x' }]"));
    assert_eq!(rig.job("a").summary.next_fire, Some(at("00:00:10")));
    rig.jump("20s").apply(&job("a", "trigger = [{ every = '1h' }]"));
    rig.run_for("0s");
    assert_eq!(rig.states(), ["succeeded", "skipped", "succeeded"]);
    assert_eq!(rig.job("a").summary.next_fire, Some(at("01:00:23")));
}

#[test]
fn a_finished_one_shot_stays_finished_when_a_neighbour_renames_it() {
    let mut rig = Rig::new(&job("a", "trigger = [{ at = 2027-01-01 }]"));
    rig.run_for("1s");
    for triggers in ["{ at = 2030-01-01 }, { at = 2027-01-01 }", "{ at = 2027-01-01 }"] {
        rig.apply(&job("a", &format!("trigger = [{triggers}]")));
        rig.run_for("1s");
    }
    assert_eq!(rig.states(), ["succeeded"]);
}

#[test]
fn a_paused_job_stays_paused() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '1s' }]"));
    rig.engine.pause(&key("a")).unwrap();
    rig.apply(&job("a", "trigger = [{ every = '2s' }, { name = 'new', every = '1s' }]"));
    assert!(rig.job("a").triggers.iter().all(|trigger| trigger.state == TriggerState::Paused));
    assert!(rig.start_due().is_empty());
}

#[test]
fn a_jobs_triggers_replace_only_those_from_the_same_source() {
    let with = |name| job("a", &format!("trigger = [{{ name = '{name}', every = '1s' }}]"));
    let mut rig = Rig::new(&with("first"));
    rig.apply_from("other.toml", &with("theirs"), b"v1").unwrap();
    let applied = rig.apply(&with("second"));
    let expected = [
        "updated job DEFAULT/a",
        "deleted trigger DEFAULT/first",
        "created trigger DEFAULT/second",
    ];
    assert_eq!(lines(&applied), expected);
    assert_eq!(rig.job("a").triggers.len(), 2);
}

#[test]
fn a_changed_file_becomes_a_new_version_which_a_bare_name_follows() {
    let follower = "[[job]]\nname = 'b'\nmodule = 'm'\ntrigger = [{ every = '1s' }]\n";
    let manifest = follower.to_owned() + &job("a", "");
    let mut rig = Rig::new(&manifest);
    let applied = rig.apply_from("jobs.toml", &manifest, b"v2").unwrap();
    assert_eq!(lines(&applied), ["created module m@2", "updated job DEFAULT/a"]);
    assert_eq!(rig.start_one().firing.module.version, 2);
}
