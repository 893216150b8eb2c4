use std::{num::NonZeroU32, time::Duration};

use tickcell_host::{Scheduler, model::RunId};

use crate::rig::{Commit, Rig, key, probe, wait_for};

#[tokio::test]
async fn an_outcome_outlasts_failed_commits_and_its_job_goes_on() {
    for failures in [vec![Commit::Fails, Commit::Fails], vec![Commit::SeemsToFail]] {
        let rig = Rig::new(&probe("a", "trigger = [{ cron = '1-59 * * * * ?' }]")).await;
        rig.script([Commit::Works].into_iter().chain(failures));
        for count in 1..=2 {
            rig.clock.advance(Duration::from_secs(1));
            assert_eq!(rig.states("a", count).await, vec!["succeeded"; count]);
        }
        assert_eq!(rig.tenant.job_data(&key("a")).await.unwrap().get("count").unwrap(), 2);
    }
}

#[tokio::test]
async fn a_live_run_goes_on_through_a_failed_commit_and_can_still_be_stopped() {
    let rig = Rig::new(&probe("a", "data.do = 'sleep'\ntrigger = [{ at = 2027-01-01 }]")).await;
    wait_for(async || rig.tenant.log(RunId(1), 0).await.ok()?.lines.pop()).await;
    rig.script([Commit::SeemsToFail]);
    assert!(rig.tenant.interrupt_run(RunId(1)).await.is_err());
    assert_eq!(rig.states("a", 1).await, ["interrupted"]);
}

#[tokio::test]
async fn deleting_a_job_frees_its_slot_for_the_backlog() {
    let jobs = probe("hog", "data.do = 'sleep'\ntrigger = [{ at = 2027-01-01 }]")
        + &probe("next", "trigger = [{ at = 2027-01-02 }]");
    let rig = Rig::with(Scheduler::builder().max_running(NonZeroU32::MIN), &jobs).await;
    wait_for(async || rig.tenant.log(RunId(1), 0).await.ok()?.lines.pop()).await;
    assert_eq!(rig.tenant.status().await.unwrap().running, 1);
    rig.tenant.delete_job(&key("hog")).await.unwrap();
    assert_eq!(rig.states("next", 1).await, ["succeeded"]);
    assert_eq!(rig.tenant.log(RunId(1), 0).await.unwrap().lines[0].text, "ready");
}
