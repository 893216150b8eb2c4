use serde_json::json;
use tickcell_model::api::{Applied, IfExists, TriggerState};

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
    rig.set_paused("a", true);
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
    assert_eq!(rig.start_one().firing.module.as_ref().unwrap().version, 2);
}

#[test]
fn two_sources_that_declare_one_job_never_reset_its_counter() {
    let (first, second) = (job("a", "data.count = 0\ntrigger = [{ every = '1s' }]"), job("a", ""));
    let mut rig = Rig::new(&first);
    rig.run_for("2s");
    for _ in 0..2 {
        rig.apply_from("other.toml", &second, b"v1").unwrap();
        rig.apply(&first);
    }
    assert_eq!(rig.data("a"), json!({"count": 3}));
}

#[test]
fn a_finished_one_shot_stays_finished_when_a_neighbour_takes_its_key() {
    let mut rig = Rig::new(&job("a", "trigger = [{ at = 2027-01-01 }]"));
    rig.run_for("1s");
    rig.apply(&job("a", "trigger = [{ name = 'first', at = 2027-01-01 }, { cron = '@hourly' }]"));
    rig.run_for("1h");
    assert_eq!(rig.succeeded_times()[1..], [at("01:00:00")]);
}

#[test]
fn a_new_end_or_number_of_times_keeps_the_rhythm_and_the_count() {
    let with = |bounds| job("a", &format!("trigger = [{{ every = '1h', {bounds} }}]"));
    let mut rig = Rig::new(&with("end = 2030-01-01"));
    for bounds in ["end = 2031-01-01", "times = 3", "times = 2"] {
        rig.run_for("50m");
        rig.apply(&with(bounds));
    }
    rig.run_for("1d");
    assert_eq!(rig.succeeded_times(), [at("00:00:00"), at("01:00:00"), at("02:00:00")]);
}

#[test]
fn a_dry_run_says_what_would_change_and_changes_nothing() {
    let mut rig = Rig::new("");
    rig.options.dry_run = true;
    let foreseen = rig.apply(&job("a", "trigger = [{ every = '1s' }]"));
    assert_eq!(rig.stored, []);
    rig.options.dry_run = false;
    assert_eq!(rig.apply(&job("a", "trigger = [{ every = '1s' }]")), foreseen);
}

#[test]
fn pruning_removes_only_its_own_and_needs_force_for_data_that_runs_wrote() {
    let counting = job("counting", "trigger = [{ every = '1s' }]");
    let mut rig =
        Rig::new(&(counting.clone() + &job("idle", "data.n = 1") + "[[calendar]]\nname = 'c'"));
    rig.apply_from("other.toml", &job("theirs", ""), b"v1").unwrap();
    rig.run_for("0s");
    rig.options.prune = true;
    assert!(rig.refusal("").contains("pruning DEFAULT/counting would delete data"));
    assert_eq!(lines(&rig.apply(&counting)), ["deleted job DEFAULT/idle", "deleted calendar c"]);
    rig.options.force = true;
    rig.apply("");
    assert_eq!((rig.crash().engine.status().jobs, rig.engine.status().triggers), (1, 0));
}

#[test]
fn what_exists_can_be_kept_or_make_the_manifest_fail() {
    let with = |text| job("a", &format!("description = '{text}'"));
    let mut rig = Rig::new(&with("old"));
    rig.options.if_exists = IfExists::Keep;
    assert_eq!(lines(&rig.apply(&(with("new") + &job("b", "")))), ["created job DEFAULT/b"]);
    rig.options.if_exists = IfExists::Fail;
    assert!(rig.refusal(&with("new")).contains("DEFAULT/a exists"));
    assert_eq!(rig.apply(&with("old")).unchanged, 1);
}

#[test]
fn a_trigger_can_be_added_to_a_stored_job() {
    let mut rig = Rig::new(&job("report", ""));
    let lone = |job| format!("[[trigger]]\njob = '{job}'\nname = 't'\nevery = '1s'");
    assert!(rig.refusal(&lone("reprot")).contains("did you mean \"DEFAULT/report\"?"));
    rig.apply_from("api", &lone("report"), b"").unwrap();
    rig.apply(&job("report", ""));
    assert_eq!(rig.start_one().firing.trigger, Some(key("t")));
}

#[test]
fn a_job_that_is_not_durable_goes_with_its_last_trigger_and_its_manifest_does_not_bring_it_back() {
    let with = |more| {
        job(
            "a",
            &format!(
                "durable = false\ntrigger = [{{ name = 't', every = '1s', times = 2 }}, {more}]"
            ),
        )
    };
    let mut rig = Rig::new(&with(""));
    rig.run_for("5s");
    assert_eq!(rig.engine.status().jobs, 0);
    assert_eq!(rig.crash().apply(&with("")).changes, []);

    rig.apply(&with("{ name = 'later', at = 2030-01-01 }"));
    rig.run_for("5s");
    assert_eq!((rig.states().len(), rig.engine.status().jobs), (2, 1));
    rig.engine.delete_trigger(&key("later"), rig.now).unwrap();
    assert_eq!(rig.engine.status().jobs, 0);
}

#[test]
fn an_export_applies_to_the_same_schedule_with_the_declared_data() {
    let triggers = "trigger = [{ every = '1h', start = 2027-01-04, calendar = 'c' }, { cron = '@daily', group = 'g' }]";
    let mut rig = Rig::new(
        &(job("a", &format!("data.count = 0\n{triggers}"))
            + "[[calendar]]\nname = 'c'\nweekly = ['sun']"),
    );
    rig.run_for("90m");
    let next_times = |rig: &Rig| {
        rig.job("a").triggers.into_iter().map(|t| (t.key, t.next_fire)).collect::<Vec<_>>()
    };
    let (export, before) = (rig.engine.export().to_toml().unwrap(), next_times(&rig));
    assert!(export.contains("count = 0"), "{export}");
    rig.apply(&export);
    assert_eq!((next_times(&rig), rig.data("a")), (before, json!({"count": 3})));
}
