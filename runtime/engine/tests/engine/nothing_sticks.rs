use tickcell_model::{Outcome, api::TriggerState};

use crate::rig::{Rig, job, key};

#[test]
fn a_busy_job_holds_its_own_triggers_and_no_others() {
    let three = "trigger = [{ every = '1s' }, { every = '2s' }, { every = '3s' }]";
    let mut rig =
        Rig::new(&[job("busy", three), job("other", "trigger = [{ every = '1s' }]")].concat());
    rig.slots = 2;
    let started = rig.start_due();
    rig.count(&started[1]);
    assert!(rig.job("busy").triggers.iter().all(|t| t.state == TriggerState::Blocked));
    assert_eq!(rig.jump("1s").start_one().job.key, key("other"));
}

#[test]
fn a_blocked_job_goes_on_after_any_outcome() {
    let mut rig = Rig::new(&job("a", "recover = false\ntrigger = [{ every = '1s' }]"));
    for outcome in Outcome::ALL {
        let run = rig.start_one();
        assert!(rig.jump("1s").start_due().is_empty());
        rig.end_counting(&run, outcome);
    }
    rig.start_one();
    assert_eq!(rig.crash().job("a").triggers[0].state, TriggerState::Scheduled);
}

#[test]
fn allowing_overlap_frees_a_blocked_job_at_once() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '1s' }]"));
    rig.jump("2s").start_one();
    rig.apply(&job("a", "overlap = 'allow'\ntrigger = [{ every = '1s' }]"));
    assert_eq!(rig.start_due().len(), 2);
}

#[test]
fn a_manual_firing_waits_its_turn_but_not_for_a_resume() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '1s' }]"));
    let first = rig.start_one();
    rig.set_paused("a", true);
    rig.engine.fire(&key("a"), Default::default(), rig.now).unwrap();
    assert!(rig.jump("5s").start_due().is_empty());
    rig.count(&first);
    assert_eq!(rig.start_one().firing.trigger, None);
}
