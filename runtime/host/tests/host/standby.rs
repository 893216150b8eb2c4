use std::time::Duration;

use tickcell_host::model::{RunId, api::SchedulerState};

use crate::rig::{Rig, key, probe, wait_for};

const SECOND: Duration = Duration::from_secs(1);

/// The state, and whether any run has ever started.
async fn look(rig: &Rig) -> (SchedulerState, bool) {
    // Two questions, so that a whole round has seen the clock as it is now.
    let state = rig.scheduler.info().await.unwrap().state;
    rig.tenant.status().await.unwrap();
    (state, rig.tenant.run(RunId(1)).await.is_ok())
}

#[tokio::test]
async fn in_standby_nothing_starts_and_what_was_due_fires_at_the_start() {
    let rig =
        Rig::new(&(probe("a", "trigger = [{ cron = '1 * * * * ?' }]") + &probe("b", ""))).await;
    rig.scheduler.standby();
    rig.tenant.fire(&key("b"), Default::default()).await.unwrap();
    rig.clock.advance(30 * SECOND);
    assert_eq!(look(&rig).await, (SchedulerState::Standby, false));
    rig.scheduler.start();
    assert_eq!(rig.ended_runs("a", 1).await[0].scheduled_at.to_string(), "2027-01-04T00:00:01Z");
    assert_eq!(rig.states("b", 1).await, ["succeeded"]);
}

#[tokio::test]
async fn a_live_run_goes_on_in_standby() {
    let rig = Rig::new(&probe("a", "data.do = 'sleep'\ntrigger = [{ at = 2027-01-01 }]")).await;
    wait_for(async || rig.tenant.log(RunId(1), 0).await.ok()?.lines.pop()).await;
    rig.scheduler.standby();
    assert_eq!(rig.tenant.interrupt_job(&key("a")).await.unwrap(), [RunId(1)]);
    assert_eq!(rig.states("a", 1).await, ["interrupted"]);
}

#[tokio::test]
async fn a_delayed_start_comes_on_time_unless_a_standby_calls_it_off() {
    let rig = Rig::new(&probe("a", "")).await;
    rig.scheduler.standby();
    rig.tenant.fire(&key("a"), Default::default()).await.unwrap();
    rig.scheduler.start_after(10 * SECOND);
    rig.scheduler.standby();
    assert_eq!(rig.scheduler.info().await.unwrap().starts_at, None);
    rig.clock.advance(10 * SECOND);
    assert_eq!(look(&rig).await, (SchedulerState::Standby, false));

    rig.scheduler.start_after(10 * SECOND);
    rig.clock.advance(9 * SECOND);
    assert_eq!(look(&rig).await, (SchedulerState::Standby, false));
    rig.clock.advance(SECOND);
    assert_eq!(rig.states("a", 1).await, ["succeeded"]);
}

#[tokio::test]
async fn a_scheduler_that_has_shut_down_cannot_start_again() {
    let rig = Rig::new("").await;
    rig.scheduler.shut_down().await.unwrap();
    rig.scheduler.start();
    rig.scheduler.info().await.unwrap_err();
}
