use serde_json::json;
use tickcell_model::{DataWrite, Outcome, Refusal, Stop};

use crate::rig::{Rig, job, key};

const EVERY_SECOND: &str = "data = { count = 0 }\ntrigger = [{ every = '1s' }]";

#[test]
fn any_other_outcome_changes_nothing() {
    let mut rig = Rig::new(&job("a", EVERY_SECOND));
    for outcome in [Outcome::Failed, Outcome::OutOfFuel, Outcome::Interrupted, Outcome::Succeeded] {
        assert_eq!(rig.data("a"), json!({"count": 0}));
        let run = rig.start_one();
        rig.end_counting(&run, outcome);
        rig.jump("1s");
    }
    assert_eq!(rig.crash().data("a"), json!({"count": 1}));
}

#[test]
fn of_two_overlapping_writers_the_second_fails_with_a_conflict() {
    let mut rig = Rig::new(&job("a", &format!("overlap = 'allow'\n{EVERY_SECOND}")));
    for run in rig.jump("1s").start_due() {
        rig.count(&run);
    }
    assert_eq!(rig.states(), ["succeeded", "failed"]);
    assert!(rig.history()[1].error.as_ref().unwrap().contains("conflict: job data key \"count\""));
    assert_eq!(rig.data("a"), json!({"count": 1}));
}

#[test]
fn an_edit_during_a_run_is_never_lost() {
    let mut rig = Rig::new(&job("a", EVERY_SECOND));
    for (edited, value) in [("other", json!("x")), ("count", json!(50))] {
        let run = rig.start_one();
        rig.engine.edit_data(&key("a"), [(edited.to_owned(), value)]).unwrap();
        rig.count(&run);
        rig.jump("1s");
    }
    assert_eq!(rig.states(), ["succeeded", "failed"]);
    assert_eq!(rig.data("a"), json!({"count": 50, "other": "x"}));
}

#[test]
fn without_persist_data_writes_are_discarded() {
    let mut rig = Rig::new(&job("a", &format!("persist_data = false\n{EVERY_SECOND}")));
    rig.run_for("1s");
    assert_eq!((rig.states().len(), rig.data("a")), (2, json!({"count": 0})));
}

#[test]
fn a_checkpoint_outlives_its_run() {
    let mut rig = Rig::new(&job("a", EVERY_SECOND));
    let run = rig.start_one();
    let writes = [DataWrite { key: "count".into(), seen: json!(0), value: json!(7) }];
    rig.engine.checkpoint(run.id, &writes).unwrap();
    rig.commit();
    assert_eq!(rig.crash().start_one().data.get("count"), Some(&json!(7)));
    assert!(matches!(rig.engine.checkpoint(run.id, &writes), Err(Refusal::Conflict(_))));
}

#[test]
fn a_deleted_jobs_run_cannot_write_into_its_successor() {
    let mut rig = Rig::new(&job("a", EVERY_SECOND));
    let run = rig.start_one();
    rig.engine.fire(&key("a"), Default::default(), rig.now).unwrap();
    rig.engine.delete_job(&key("a"), rig.now).unwrap();
    rig.apply(&job("a", EVERY_SECOND));
    assert_eq!(rig.stops, [(run.id, Stop::Abandon)]);
    rig.count(&run);
    assert_eq!(rig.states(), ["interrupted", "interrupted"]);
    assert_eq!(rig.crash().data("a"), json!({"count": 0}));
}
