use serde_json::json;
use tickcell_model::{Outcome, RunReport};

use crate::rig::{Rig, job, key};

fn after(name: &str, parent: &str, more: &str) -> String {
    job(name, &format!("trigger = [{{ after = '{parent}', {more} }}]"))
}

fn rig() -> Rig {
    Rig::new(
        &[
            job("parent", "retry = { attempts = 2, backoff = '0s' }\ntrigger = [{ every = '1h' }]"),
            after("any", "parent", "on = 'any'"),
            after("failure", "parent", "on = 'failure'"),
            after("success", "parent", "times = 1"),
        ]
        .concat(),
    )
}

fn started(rig: &mut Rig) -> Vec<String> {
    rig.start_due().iter().map(|run| run.job.key.name().to_owned()).collect()
}

#[test]
fn a_success_passes_its_result_on_even_across_a_crash() {
    let mut rig = rig();
    let run = rig.start_one();
    rig.report(
        &run,
        RunReport { result: json!([7]), ..RunReport::new(Outcome::Succeeded, None, rig.now) },
    );
    assert_eq!(started(rig.crash()), ["any", "success"]);
    let parent = rig.live[1].firing.parent.clone().unwrap();
    assert_eq!((parent.firing_id, &parent.result), (run.firing.id, &json!([7])));

    rig.run_for("1h");
    assert_eq!((rig.data("any"), rig.data("success")), (json!({"count": 2}), json!({"count": 1})));
}

#[test]
fn a_failure_fires_its_followers_once_after_the_last_retry() {
    let mut rig = rig();
    rig.fail_one(None);
    rig.fail_one(None);
    assert_eq!(started(&mut rig), ["any", "failure"]);
}

#[test]
fn an_interrupt_is_no_failure_and_a_paused_follower_is_skipped() {
    let mut rig = rig();
    rig.set_paused("any", true);
    let run = rig.start_one();
    rig.end_counting(&run, Outcome::Interrupted);
    assert!(started(&mut rig).is_empty());
    assert_eq!(rig.states(), ["interrupted", "skipped"]);
}

#[test]
fn interrupting_a_firing_that_waits_for_a_retry_fires_any_but_one_that_never_began_does_not() {
    let mut rig = rig();
    rig.fail_one(None);
    rig.engine.fire(&key("parent"), Default::default(), rig.now).unwrap();
    assert_eq!(rig.engine.interrupt_job(&key("parent"), rig.now).unwrap().len(), 2);
    assert_eq!(started(&mut rig), ["any"]);
    assert_eq!(rig.live[0].firing.parent.as_ref().unwrap().outcome, Outcome::Interrupted);
    rig.run_for("1m");
    assert_eq!(rig.data("any"), json!({"count": 1}));
}

#[test]
fn a_cycle_or_an_unknown_job_is_refused() {
    let mut rig = Rig::new(
        &[job("a", ""), after("b", "a", ""), after("c", "b", ""), after("d", "a", "")].concat(),
    );
    assert!(
        rig.refusal(&after("a", "c", "")).contains("DEFAULT/a → DEFAULT/b → DEFAULT/c → DEFAULT/a")
    );
    assert!(rig.refusal(&after("e", "e", "")).starts_with("/job/0/trigger/0/after: these would"));
    assert!(rig.refusal(&after("e", "zzz", "")).contains("no job has the key"));
    rig.apply(&job("diamond", "trigger = [{ after = 'c' }, { after = 'd' }]"));
}
