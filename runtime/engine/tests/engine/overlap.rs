use tickcell_model::{Outcome, Stop};

use crate::rig::{Rig, at, job, key};

fn rig(lines: &str) -> Rig {
    Rig::new(&job("a", &format!("{lines}\ntrigger = [{{ every = '1s' }}]")))
}

#[test]
fn allow_runs_up_to_its_concurrency() {
    let mut rig = rig("overlap = 'allow'\nconcurrency = 3");
    let runs = rig.jump("9s").start_due();
    assert_eq!(runs.len(), 3);
    rig.count(&runs[1]);
    assert_eq!(rig.start_one().firing.scheduled_at, at("00:00:03"));
}

#[test]
fn skip_records_each_time_that_finds_the_job_busy() {
    let mut rig = rig("overlap = 'skip'");
    let run = rig.start_one();
    assert!(rig.jump("2s").start_due().is_empty());
    rig.engine.fire(&key("a"), Default::default(), rig.now).unwrap();
    rig.count(&run);
    assert_eq!(rig.states(), ["skipped", "skipped", "skipped", "succeeded"]);
    assert_eq!(rig.jump("1s").start_one().firing.scheduled_at, at("00:00:03"));
}

#[test]
fn replace_interrupts_the_older_firing_and_starts_when_it_has_ended() {
    let mut rig = rig("overlap = 'replace'");
    let run = rig.start_one();
    assert!(rig.jump("2s").start_due().is_empty());
    assert_eq!(rig.stops[0], (run.id, Stop::Interrupt));
    rig.end_counting(&run, Outcome::Interrupted);
    assert_eq!(rig.start_one().firing.scheduled_at, at("00:00:02"));
    assert_eq!(rig.states(), ["interrupted", "interrupted"]);
}
