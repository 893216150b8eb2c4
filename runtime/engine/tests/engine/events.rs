use tickcell_model::Outcome;
use tickcell_model::api::Pausable;

use crate::rig::{Rig, job};

fn heard(rig: &mut Rig) -> String {
    rig.commit();
    rig.events.drain(..).map(|event| event.kind.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_step_in_a_jobs_life_is_announced_once() {
    let mut rig =
        Rig::new(&job("a", "retry = { backoff = '0s' }\ntrigger = [{ every = '1h', times = 2 }]"));
    assert_eq!(heard(&mut rig), "job_added trigger_scheduled");

    rig.fail_one(None);
    rig.run_for("0s");
    assert_eq!(heard(&mut rig), "trigger_fired run_finished run_finished trigger_completed");

    let late = rig.jump("2h").start_one();
    rig.end_counting(&late, Outcome::Vetoed);
    assert_eq!(
        heard(&mut rig),
        "trigger_misfired trigger_fired run_vetoed trigger_completed trigger_finalized"
    );

    for (what, name) in [(Pausable::Job, "job"), (Pausable::Trigger, "trigger")] {
        for (paused, verb) in [(true, "paused"), (false, "resumed")] {
            rig.engine.set_groups_paused(what, &"*".parse().unwrap(), paused, rig.now);
            assert_eq!(heard(&mut rig), format!("{name}_{verb} {name}_group_{verb}"));
        }
    }
    rig.apply(&job("a", ""));
    rig.engine.clear(rig.now);
    assert_eq!(heard(&mut rig), "job_updated trigger_unscheduled job_deleted data_cleared");
}
