use tickcell_model::Source;

use crate::rig::{Rig, job, key};

#[test]
fn a_spent_one_shot_goes_after_a_day_unless_a_manifest_names_it() {
    let mut rig = Rig::new(&job("a", "trigger = [{ at = 2027-01-01 }]"));
    let one_shot = |name, at| format!("[[trigger]]\njob = 'a'\nname = 't{name}'\nat = {at}\n");
    // More than one step takes.
    let spent: String = (0..2500).map(|name| one_shot(name, "2027-01-04T00:00:30Z")).collect();
    rig.apply_from(Source::API, &(spent + &one_shot(9999, "2028-01-01")), b"v1").unwrap();
    rig.run_for("24h");
    assert_eq!(rig.tidy().used().triggers, 2502);
    assert_eq!(rig.jump("1m").tidy().crash().used().triggers, 2);
    assert!(["a", "t9999"].iter().all(|name| rig.engine.trigger(&key(name)).is_ok()));
}

#[test]
fn an_idempotency_key_gets_the_same_firing_for_a_day_through_a_crash() {
    let mut rig = Rig::new(&(job("a", "") + &job("b", "")));
    let fire = |rig: &mut Rig, job| {
        let keyed = rig.engine.fire_once(&key(job), Default::default(), "k", rig.now);
        keyed.map(|keyed| keyed.firing)
    };
    let first = fire(&mut rig, "a").unwrap();
    rig.run_for("24h");
    assert_eq!(fire(rig.tidy().crash(), "a"), Ok(first));
    assert!(fire(&mut rig, "b").unwrap_err().to_string().contains("use a new key"));
    assert_ne!(fire(rig.jump("1s").tidy(), "a").unwrap(), first);
}
