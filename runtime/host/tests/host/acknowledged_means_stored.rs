use std::{pin::pin, sync::mpsc, time::Duration};

use futures_util::FutureExt;
use tickcell_host::model::{Refusal, RunId};
use tokio::sync::oneshot;

use crate::rig::{Commit, Rig, key, probe, wait_for};

#[tokio::test]
async fn no_reply_and_no_run_gets_ahead_of_its_commit() {
    let rig = Rig::new(&probe("a", "")).await;
    let ((begun, has_begun), (release, released)) = (oneshot::channel(), mpsc::channel());
    rig.script([Commit::Hangs(begun, released)]);

    let job = key("a");
    let mut fire = pin!(rig.tenant.fire(&job, Default::default()));
    assert!((&mut fire).now_or_never().is_none());
    has_begun.await.unwrap();
    assert!((&mut fire).now_or_never().is_none());
    assert!(matches!(rig.tenant.log(RunId(1), 0).await, Err(Refusal::NotFound(_))));

    drop(release);
    let firing = fire.await.unwrap();
    assert_eq!(rig.ended_runs("a", 1).await[0].firing, firing);
}

#[tokio::test]
async fn a_command_whose_commit_fails_is_answered_with_unknown() {
    for (commit, is_stored) in [(Commit::Fails, false), (Commit::SeemsToFail, true)] {
        let rig = Rig::new(&probe("a", "")).await;
        rig.script([commit]);
        assert!(matches!(rig.tenant.pause_job(&key("a")).await, Err(Refusal::Unavailable(_))));
        let job = wait_for(async || rig.tenant.job(&key("a")).await.ok()).await;
        assert_eq!(job.summary.paused, is_stored);
    }
}

#[tokio::test]
async fn a_run_whose_claim_fails_to_commit_does_not_start() {
    for (commit, states) in
        [(Commit::Fails, &["succeeded"][..]), (Commit::SeemsToFail, &["lost", "succeeded"])]
    {
        let rig = Rig::new(&probe("a", "trigger = [{ at = 2027-01-04T00:00:01Z }]")).await;
        rig.script([commit]);
        rig.clock.advance(Duration::from_secs(1));
        assert_eq!(rig.states("a", states.len()).await, states);
        assert_eq!(rig.tenant.job_data(&key("a")).await.unwrap().get("count").unwrap(), 1);
    }
}
