//! A firing has no hold on a trigger whose key has gone to another job.

use tickcell_model::{Instruction, Outcome, Run, RunReport, RunRequest, api::TriggerState};

use crate::rig::{Rig, job};

/// With a live run of the job `a`, and then one of `b`, both from the trigger `t`.
fn moved() -> (Rig, RunRequest) {
    let with_trigger = |name| {
        let trigger = format!("name = 't', fixed_delay = '1m', data = {{ owner = '{name}' }}");
        job(name, &format!("overlap = 'allow'\ntrigger = [{{ {trigger} }}]"))
    };
    let mut rig = Rig::new(&with_trigger("a"));
    let old = rig.start_one();
    rig.apply(&with_trigger("b"));
    rig.jump("1m").start_one();
    (rig, old)
}

#[test]
fn its_end_does_not_begin_the_other_jobs_delay() {
    let (mut rig, old) = moved();
    rig.count(&old);
    assert!(rig.jump("1h").start_due().is_empty());
}

#[test]
fn it_does_not_unschedule_the_other_job() {
    let (mut rig, old) = moved();
    let instruction = Some(Instruction::UnscheduleTrigger);
    rig.report(&old, RunReport { instruction, ..RunReport::new(Outcome::Failed, None, rig.now) });
    assert_eq!(rig.job("b").triggers[0].state, TriggerState::Scheduled);
}

#[test]
fn its_retry_is_not_given_the_other_jobs_data() {
    let (mut rig, old) = moved();
    rig.end_counting(&old, Outcome::Failed);
    rig.engine.retry(&[Run::clone(&rig.history()[0])], rig.now).unwrap();
    assert_eq!(rig.start_one().firing.overlay.get("owner"), None);
}
