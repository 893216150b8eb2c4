use tickcell_model::{Outcome, RunReport};

use crate::rig::{Rig, job, key};

const ONCE: &str = "trigger = [{ at = 2027-01-04T00:00:00Z }]";

#[test]
fn it_runs_again_as_the_same_firing_with_the_same_module() {
    let mut rig = Rig::new(&job("a", ONCE));
    let first = rig.start_one();
    rig.apply_from("jobs.toml", &job("a", ONCE), b"v2").unwrap();
    let second = rig.jump("1h").crash().start_one();
    assert_eq!(rig.states(), ["lost"]);
    assert_ne!(second.id, first.id);
    let (first, second) = (first.firing, second.firing);
    assert_eq!((second.id, second.scheduled_at), (first.id, first.scheduled_at));
    assert_eq!(
        (second.recovering, second.attempt, second.module.as_ref().unwrap().version),
        (true, 1, 1)
    );
}

#[test]
fn a_manual_firing_that_had_not_started_is_kept() {
    let mut rig = Rig::new(&job("a", ""));
    let firing = rig.engine.fire(&key("a"), Default::default(), rig.now).unwrap();
    rig.commit();
    let run = rig.crash().start_one();
    assert_eq!((run.firing.id, run.firing.recovering), (firing, false));
}

#[test]
fn unless_the_job_says_recover_false() {
    let mut rig = Rig::new(&job("a", &format!("recover = false\n{ONCE}")));
    rig.start_one();
    assert!(rig.crash().start_due().is_empty());
    assert_eq!(rig.states(), ["lost"]);
}

#[test]
fn unless_its_interrupt_was_acknowledged() {
    let mut rig = Rig::new(&job("a", ONCE));
    let run = rig.start_one();
    rig.engine.interrupt_run(run.id).unwrap();
    rig.commit();
    assert!(rig.crash().start_due().is_empty());
    assert_eq!(rig.states(), ["interrupted"]);
}

#[test]
fn a_job_that_crashes_the_process_does_not_take_its_neighbours_with_it() {
    let later = job("later", "trigger = [{ at = 2027-01-04T00:00:01Z }]");
    let mut rig = Rig::new(&[job("culprit", ONCE), job("neighbour", ONCE), later].concat());
    assert_eq!(rig.start_due().len(), 2);
    assert_eq!(rig.crash().start_due().len(), 2);

    let started = rig.jump("1s").crash().start_due();
    let names: Vec<_> = started.iter().map(|run| run.job.key.name()).collect();
    assert_eq!(names, ["culprit", "later"], "last tries go one at a time, and others go on");
    rig.crash().run_for("1h");

    let runs = |name| rig.job(name).summary.runs;
    assert_eq!((runs("culprit")[Outcome::Lost], runs("culprit")[Outcome::Succeeded]), (3, 0));
    assert_eq!(runs("neighbour")[Outcome::Succeeded], 1);
}

#[test]
fn a_checkpoint_or_a_shutdown_is_not_held_against_it() {
    let mut rig = Rig::new(&job("a", ONCE));
    for _ in 0..5 {
        let run = rig.start_one();
        rig.engine.checkpoint(run.id, &[]).unwrap();
        rig.commit();
        rig.crash();
    }
    for _ in 0..5 {
        let run = rig.start_one();
        rig.report(&run, RunReport::new(Outcome::Lost, None, rig.now));
    }
    rig.run_for("0s");
    assert_eq!(rig.states().last().unwrap(), "succeeded");
}

#[test]
fn a_firing_that_is_replaced_during_recovery_does_not_come_back() {
    let follower = job("b", "overlap = 'replace'\ntrigger = [{ after = 'a', on = 'failure' }]");
    let mut rig = Rig::new(&(job("a", "recover = false") + &follower));
    for name in ["a", "b"] {
        rig.engine.fire(&key(name), Default::default(), rig.now).unwrap();
    }
    assert_eq!(rig.start_due().len(), 2);
    assert_eq!(rig.crash().states(), ["lost", "interrupted"]);
    assert!(rig.start_one().firing.parent.is_some());
}
