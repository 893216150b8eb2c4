use std::sync::mpsc;

use serde_json::json;
use tickcell_host::{Scheduler, model::RunId};
use tokio::sync::oneshot;

use crate::{
    rig::{Commit, Rig, from_json, key, probe, wait_for},
    scripted_plugin::{Calls, Conduct::*},
};

#[tokio::test]
async fn a_veto_or_the_lack_of_an_answer_keeps_the_guest_from_starting() {
    let unanswered = "the plugin b could not say whether it may run:";
    for (conduct, state, error) in [
        (Objects, "vetoed", "the plugin b vetoed it: not today".into()),
        (Errs, "failed", format!("{unanswered} it broke")),
        (Panics, "failed", format!("{unanswered} it panicked")),
        (Hangs, "failed", format!("{unanswered} it took more than 5s")),
    ] {
        let (calls, only_x) = (Calls::default(), from_json(json!({"job": {"name": "x"}})));
        let builder = Scheduler::builder()
            .plugin(calls.plugin("a", Agrees, Dawdles))
            .plugin_matching(calls.plugin("b", Agrees, conduct), only_x)
            .plugin(calls.plugin("c", Agrees, Agrees));
        let rig = Rig::with(builder, &(probe("x", "") + &probe("y", ""))).await;

        let run = rig.fire("x").await;
        assert_eq!((run.state.to_string(), run.error), (state.into(), Some(error)));
        assert_eq!(run.started_at, None);
        assert_eq!(calls.with("veto?"), ["a: veto? DEFAULT/x", "b: veto? DEFAULT/x"]);
        assert!(rig.fire("y").await.succeeded());
    }
}

#[tokio::test]
async fn a_veto_is_no_failure_so_nothing_is_retried() {
    let builder = Scheduler::builder().plugin(Calls::default().plugin("a", Agrees, Objects));
    let jobs = probe("x", "retry = { attempts = 3 }")
        + &probe("on-failure", "trigger = [{ after = 'x', on = 'failure' }]");
    let rig = Rig::with(builder, &jobs).await;
    assert_eq!(rig.fire("x").await.attempt, 1);
    let status = rig.tenant.status().await.unwrap();
    assert_eq!((status.running, status.waiting), (0, 0));
    assert!(rig.ended_runs("on-failure", 0).await.is_empty());
}

#[tokio::test]
async fn plugins_are_asked_only_once_the_firing_is_stored() {
    let calls = Calls::default();
    let builder = Scheduler::builder().plugin(calls.plugin("a", Agrees, Objects));
    let rig = Rig::with(builder, &probe("x", "")).await;
    let ((begun, has_begun), (release, released)) = (oneshot::channel(), mpsc::channel());
    rig.script([Commit::Hangs(begun, released)]);
    tokio::join!(rig.fire("x"), async {
        has_begun.await.unwrap();
        assert!(calls.with("veto?").is_empty());
        drop(release);
    });
    assert_eq!(calls.with("veto?").len(), 1);
}

#[tokio::test]
async fn a_run_that_waits_for_a_plugin_can_be_interrupted() {
    let calls = Calls::default();
    let builder = Scheduler::builder().plugin(calls.plugin("a", Agrees, Hangs));
    let rig = Rig::with(builder, &probe("x", "")).await;
    rig.tenant.fire(&key("x"), Default::default()).await.unwrap();
    wait_for(async || calls.with("veto?").pop()).await;
    rig.tenant.interrupt_run(RunId(1)).await.unwrap();
    assert_eq!(rig.states("x", 1).await, ["interrupted"]);
}
