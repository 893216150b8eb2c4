use std::time::Duration;

use tickcell_model::{Instruction, Outcome, Refusal, api::TriggerState};

use crate::rig::{Rig, job, key};

const HOURLY: &str =
    "trigger = [{ name = 'hourly', every = '1h' }, { name = 'later', at = 2030-01-01 }]";

fn rig(lines: &str) -> Rig {
    Rig::new(&job("a", &format!("{lines}\n{HOURLY}")))
}

fn seconds_to_next(rig: &mut Rig) -> u64 {
    let wake = rig.engine.next_wake().unwrap();
    wake.since(std::mem::replace(&mut rig.now, wake)).as_secs()
}

#[test]
fn waits_double_up_to_their_cap_and_survive_a_crash() {
    let mut rig = rig("retry = { attempts = 5, backoff = '10s', max_backoff = '50s' }");
    let firing = rig.fail_one(None).firing.id;
    for (attempt, range) in (2..).zip([10..=12, 20..=25, 40..=50, 40..=50]) {
        assert_eq!(rig.crash().job("a").triggers[0].state, TriggerState::Blocked);
        assert!(range.contains(&seconds_to_next(&mut rig)));
        let run = rig.fail_one(None);
        assert_eq!((run.firing.id, run.firing.attempt), (firing, attempt));
    }
    assert_eq!(rig.engine.status().waiting, 0);
}

#[test]
fn only_a_fault_of_the_job_is_retried() {
    for outcome in Outcome::ALL.into_iter().filter(|&outcome| outcome != Outcome::Lost) {
        let mut rig = rig("retry = {}");
        let run = rig.start_one();
        rig.end_counting(&run, outcome);
        assert_eq!(rig.engine.status().waiting == 1, outcome.is_fault(), "{outcome}");
    }
}

#[test]
fn refiring_uses_no_attempt_and_is_bounded() {
    let mut rig = rig("");
    for refires in 0..=100 {
        let run = rig.fail_one(Some(Instruction::RefireNow));
        assert_eq!((run.firing.refires, run.firing.attempt), (refires, 1));
    }
    assert_eq!(rig.engine.status().waiting, 0);
}

#[test]
fn a_job_can_choose_its_wait_or_refuse_a_retry() {
    let mut rig = rig("retry = { attempts = 9 }");
    rig.fail_one(Some(Instruction::RetryAfter(Duration::from_secs(77))));
    assert_eq!(seconds_to_next(&mut rig), 77);
    rig.fail_one(Some(Instruction::NoRetry));
    assert_eq!(rig.engine.status().waiting, 0);
}

#[test]
fn a_job_can_unschedule_its_trigger_or_all_and_its_manifest_does_not_undo_that() {
    use TriggerState::{Finished, Scheduled};
    for (instruction, states) in [
        (Instruction::UnscheduleTrigger, [Finished, Scheduled]),
        (Instruction::UnscheduleAll, [Finished; 2]),
    ] {
        let mut rig = rig("retry = {}");
        rig.fail_one(Some(instruction));
        rig.crash().apply(&job("a", HOURLY));
        rig.run_for("1d");
        assert_eq!(rig.job("a").triggers.iter().map(|t| t.state).collect::<Vec<_>>(), states);
        assert_eq!(rig.states(), ["failed"]);
    }
}

#[test]
fn a_pause_holds_a_retry_and_an_interrupt_ends_it() {
    let mut rig = rig("retry = {}");
    rig.fail_one(None);
    rig.set_paused("a", true);
    assert!(rig.jump("5m").start_due().is_empty());
    assert!(matches!(
        rig.engine.fire(&key("a"), Default::default(), rig.now),
        Err(Refusal::Conflict(_))
    ));
    rig.engine.interrupt_job(&key("a"), rig.now).unwrap();
    rig.set_paused("a", false);
    assert!(rig.start_due().is_empty());
    assert_eq!(rig.states(), ["failed", "interrupted"]);
}

#[test]
fn an_ended_firing_can_be_retried_by_hand_until_it_succeeds() {
    let mut rig = rig("");
    let first = rig.fail_one(None).firing;
    let failed = rig.history()[0].clone();
    rig.jump("1m");
    rig.engine.retry(std::slice::from_ref(&failed), rig.now).unwrap();
    assert!(rig.engine.retry(std::slice::from_ref(&failed), rig.now).is_err());
    let run = rig.start_one();
    assert_eq!(
        (run.firing.id, run.firing.scheduled_at, run.firing.attempt),
        (first.id, first.scheduled_at, 2)
    );
    rig.count(&run);
    assert!(rig.engine.retry(&[(*rig.history()[1]).clone()], rig.now).is_err());
}
