use serde_json::json;
use tickcell_model::{Outcome, Run, RunReport, RunRequest, api::Pausable};

use crate::rig::{Rig, job, key};

const ONCE: &str = "trigger = [{ at = 2027-01-04T00:00:00Z }]";

fn end(rig: &mut Rig, run: &RunRequest, outcome: Outcome) {
    let error = (outcome != Outcome::Succeeded).then(|| "no".into());
    let result = error.as_ref().map_or(json!(run.firing.part().index), |_: &String| json!(null));
    rig.report(run, RunReport { result, ..RunReport::new(outcome, error, rig.now) });
}

fn indices(runs: &[RunRequest]) -> Vec<u32> {
    runs.iter().map(|run| run.firing.part().index).collect()
}

#[test]
fn a_retry_repeats_only_its_shard_and_the_firing_ends_once() {
    let sharded = job("a", &format!("shards = 3\nretry = {{ backoff = '1s' }}\n{ONCE}"));
    let mut rig = Rig::new(&(sharded + &job("child", "trigger = [{ after = 'a' }]")));
    let runs = rig.start_due();
    assert_eq!(indices(&runs), [0, 1, 2]);
    assert!(runs.iter().all(|run| run.firing.whole() == runs[0].firing.whole()));
    end(&mut rig, &runs[2], Outcome::Succeeded);
    end(&mut rig, &runs[1], Outcome::Failed);
    end(&mut rig, &runs[0], Outcome::Succeeded);

    let again = rig.crash().jump("2s").start_one();
    assert_eq!((again.firing.part().index, again.firing.attempt, rig.ends.len()), (1, 2, 0));
    end(&mut rig, &again, Outcome::Succeeded);
    assert_eq!(rig.start_one().firing.parent.as_ref().unwrap().result, json!([0, 1, 2]));
    assert_eq!((rig.ends.len(), rig.engine.status().waiting), (1, 0));
}

#[test]
fn a_failed_shard_fails_the_firing_and_a_manual_retry_keeps_the_others() {
    let mut rig = Rig::new(&job("a", &format!("shards = 3\n{ONCE}")));
    for (run, fails) in rig.start_due().iter().zip([false, true, false]) {
        end(&mut rig, run, if fails { Outcome::Trapped } else { Outcome::Succeeded });
    }
    assert_eq!(rig.ends[0].error.as_deref(), Some("shard 1 of 3: no"));
    assert_eq!((&rig.ends[0].result, rig.job("a").summary.failing), (&json!([0, null, 2]), true));

    let last_runs = Vec::from_iter(rig.history().iter().map(|run| Run::clone(run)));
    rig.engine.retry(&last_runs, rig.now).unwrap();
    let again = rig.start_one();
    assert!(rig.engine.retry(&last_runs, rig.now).is_err());
    end(&mut rig, &again, Outcome::Succeeded);
    assert_eq!((&rig.ends[1].result, rig.ends[1].firing), (&json!([0, 1, 2]), rig.ends[0].firing));
}

#[test]
fn overlap_counts_firings_and_not_shards() {
    for (overlap, begun) in [("", 2), ("overlap = 'allow'\nconcurrency = 2", 4)] {
        let mut rig = Rig::new(&job("a", &format!("shards = 2\n{overlap}")));
        // A pause holds no shard of a manual firing.
        rig.engine.set_paused(Pausable::Job, &key("a"), true, rig.now).unwrap();
        rig.engine.fire(&key("a"), Default::default(), rig.now).unwrap();
        rig.start_due();
        for _ in 0..2 {
            rig.engine.fire(&key("a"), Default::default(), rig.now).unwrap();
        }
        rig.start_due();
        let runs = rig.live.clone();
        assert_eq!(runs.len(), begun);
        end(&mut rig, &runs[0], Outcome::Succeeded);
        assert_eq!(rig.start_due().len(), 0);
        end(&mut rig, &runs[1], Outcome::Succeeded);
        assert_eq!(indices(&rig.start_due()), [0, 1]);
    }
}

#[test]
fn an_interrupt_or_a_deletion_ends_every_shard() {
    for is_deleted in [false, true] {
        let mut rig = Rig::new(&job("a", &format!("shards = 4\n{ONCE}")));
        rig.slots = 2;
        let runs = rig.start_due();
        end(&mut rig, &runs[0], Outcome::Succeeded);
        match is_deleted {
            true => rig.engine.delete_job(&key("a"), rig.now).unwrap(),
            false => drop(rig.engine.interrupt_job(&key("a"), rig.now).unwrap()),
        }
        end(&mut rig, &runs[1], Outcome::Interrupted);
        assert_eq!(rig.states(), ["succeeded", "interrupted", "interrupted", "interrupted"]);
        let status = rig.crash().engine.status();
        assert_eq!((rig.ends.len(), status.waiting, status.running), (1, 0, 0));
    }
}

#[test]
fn a_pool_with_no_room_delays_no_other_job() {
    let on = |pool| format!("run_on = {{ pool = '{pool}' }}\n{ONCE}");
    let jobs =
        [job("a", &on("empty")), job("b", &(on("three") + "\nshards = 'all'")), job("c", ONCE)];
    let mut rig = Rig::new(&jobs.concat());
    (rig.workers, rig.slots) = ([("three", 3)].into(), 0);
    assert_eq!(indices(&rig.start_due()), [0, 1, 2]);
    rig.slots = 100;
    assert_eq!(rig.start_one().job.key, key("c"));
    assert_eq!(rig.engine.next_wake_where(|pool| pool.is_none()), None);

    rig.apply(&job("a", ONCE));
    assert_eq!(rig.start_one().job.key, key("a"));
}

#[test]
fn a_workers_run_outlasts_a_crash_and_three_dead_workers_end_its_firing() {
    let mut rig = Rig::new(&job("a", &format!("run_on = {{ pool = 'p' }}\n{ONCE}")));
    rig.workers = [("p", 1)].into();
    let first = rig.start_one();
    assert_eq!((rig.crash().live[0].id, rig.history().len()), (first.id, 0));
    while let Some(run) = rig.live.first().cloned() {
        let lost = RunReport::new(Outcome::Lost, None, rig.now);
        rig.report(&run, RunReport { has_crashed: true, ..lost });
        rig.start_due();
    }
    end(&mut rig, &first, Outcome::Succeeded);
    assert_eq!(rig.states(), ["lost", "lost", "lost"]);
}
