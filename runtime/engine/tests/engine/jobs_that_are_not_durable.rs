//! Such a job goes with its last trigger, however that comes to its end.

use crate::rig::{Rig, job, key};

fn passing(trigger: &str) -> String {
    job("a", &format!("durable = false\ntrigger = [{{ name = 't', {trigger} }}]"))
}

fn is_there(rig: &Rig) -> bool {
    rig.engine.job(&key("a")).is_ok()
}

#[test]
fn it_goes_when_another_job_takes_its_last_trigger() {
    let mut rig = Rig::new(&passing("every = '1h'"));
    rig.apply(&job("b", "trigger = [{ name = 't', every = '1h' }]"));
    assert!(!is_there(&rig));
}

#[test]
fn it_goes_when_an_edit_leaves_its_last_trigger_no_time() {
    let mut rig = Rig::new(&passing("every = '1h'"));
    rig.run_for("90m");
    let edited = passing("every = '1h', times = 2");
    rig.apply(&edited);
    assert!(!is_there(&rig));
    assert!(rig.apply(&edited).changes.is_empty());
}

#[test]
fn it_goes_when_a_calendar_excludes_its_last_time() {
    let calendar = |days| format!("[[calendar]]\nname = 'c'\nweekly = [{days}]");
    let mut rig = Rig::new(&(passing("at = 2027-01-04T10:00:00Z, calendar = 'c'") + &calendar("")));
    rig.apply_from("api", &calendar("'mon'"), b"").unwrap();
    assert!(!is_there(&rig));
}

#[test]
fn it_goes_when_the_end_of_its_after_trigger_passes_unless_it_was_created_later() {
    let manifest = passing("after = 'b', end = 2027-01-04T10:00:00Z") + &job("b", "");
    let mut rig = Rig::new(&manifest);
    assert!(is_there(rig.jump("10h").tidy()));
    assert!(!is_there(rig.jump("1s").tidy()));

    let mut rig = Rig::new("");
    rig.jump("11h").apply(&manifest);
    assert!(is_there(rig.jump("1h").tidy()));
}
