//! A quota refuses or delays new work, and never refuses an outcome or a delete.

use serde_json::{Value, json};
use tickcell_model::{
    Change, CodeHash, Fuel, Name, Outcome, Role, RunData, RunReport, Secret, SecretInfo, Size,
    TokenInfo,
};

use crate::rig::{Rig, at, job, key};

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn text(length: usize) -> [(String, Value); 1] {
    [("text".into(), "x".repeat(length).into())]
}

fn fire(rig: &mut Rig, job: &str, times: usize) {
    for _ in 0..times {
        rig.engine.fire(&key(job), Default::default(), rig.now).unwrap();
    }
}

fn held(rig: &Rig) -> String {
    rig.engine.status().held.unwrap_or_default()
}

/// Adds one more of what a quota counts.
fn add(rig: &mut Rig, quota: &str, id: &str) -> Result<(), String> {
    let (now, hash) = (rig.now, CodeHash::of(id.as_bytes()));
    let mut apply = |text: &str| rig.apply_from(id, text, b"v1").map(drop).map_err(Into::into);
    let added = match quota {
        "jobs" => apply(&job(id, "")),
        "triggers" => apply(&format!("[[trigger]]\njob = 'a'\nname = '{id}'\nevery = '1h'")),
        "calendars" => apply(&format!("[[calendar]]\nname = '{id}'")),
        "modules" => rig.engine.begin_code(hash, 1, now).map(drop),
        "secrets" => {
            let info = SecretInfo { name: name(id), updated_at: now };
            rig.engine.set_secret(Secret { info, sealed: vec![0; 50] })
        }
        "tokens" => {
            let (id, role) = (name(id), Role::View);
            rig.engine.add_token(
                hash,
                TokenInfo { id, name: None, role, created_at: now, expires_at: now },
            )
        }
        _ => rig.engine.fire_once(&key("a"), Default::default(), id, now).map(drop),
    };
    added.map_err(|refusal| refusal.to_string())
}

#[test]
fn each_count_refuses_one_too_many_by_name_and_still_takes_what_it_has() {
    for quota in
        ["jobs", "triggers", "calendars", "modules", "secrets", "tokens", "idempotency_keys"]
    {
        let mut rig = Rig::new(&job("a", ""));
        let limit = json!(rig.used())[quota].as_u64().unwrap() + 1;
        add(rig.set(json!({"quotas": {quota: limit}})), quota, "one").unwrap();
        let refusal = add(&mut rig, quota, "two").unwrap_err();
        assert!(refusal.ends_with(&format!("raise quotas.{quota}")), "{refusal}");
        assert_eq!(json!(rig.used())[quota], limit);
        if quota != "tokens" {
            add(rig.set(json!({"quotas": {quota: 0}})), quota, "one").unwrap();
        }
    }
}

#[test]
fn a_manifest_at_its_quotas_may_swap_one_job_for_another() {
    let mut rig = Rig::new(&job("a", "trigger = [{ every = '1h' }]"));
    rig.set(json!({"quotas": {"jobs": 1, "triggers": 1, "stored": rig.used().stored.0}}));
    rig.options.prune = true;
    rig.apply(&job("b", "trigger = [{ every = '1h' }]"));
    assert!(rig.engine.job(&key("a")).is_err());
}

#[test]
fn past_stored_growth_is_refused_and_runs_wait_but_outcomes_and_deletes_are_taken() {
    let mut rig = Rig::new(&(job("a", "trigger = [{ every = '1s' }]") + &job("b", "")));
    let run = rig.start_one();
    rig.set(json!({"quotas": {"stored": rig.used().stored.0 + 100}}));
    let now = rig.now;
    let refusals = [
        rig.engine.edit_data(&key("a"), text(200)).unwrap_err().to_string(),
        rig.engine.edit_context(text(200)).unwrap_err().to_string(),
        rig.engine.fire(&key("b"), Default::default(), now).unwrap_err().to_string(),
        rig.engine.begin_code(CodeHash::of(b""), 200, now).unwrap_err().to_string(),
        add(&mut rig, "secrets", "S").unwrap_err(),
        add(&mut rig, "jobs", "c").unwrap_err(),
    ];
    assert!(refusals.iter().all(|why| why.ends_with("raise quotas.stored")), "{refusals:?}");

    let mut data = RunData::new(run.data.clone(), Default::default());
    data.set("text".into(), "x".repeat(9000).into()).unwrap();
    let succeeded = RunReport::new(Outcome::Succeeded, None, now);
    rig.report(&run, RunReport { writes: data.writes(), ..succeeded });
    assert_eq!(rig.states(), ["succeeded"]);
    assert!(rig.jump("1s").start_due().is_empty() && rig.engine.next_wake().is_none());
    assert!(held(&rig).contains("quotas.stored"));

    rig.engine.delete_job(&key("b"), rig.now).unwrap();
    rig.engine.edit_data(&key("a"), text(8000)).unwrap();
    rig.engine.edit_data(&key("a"), [("text".into(), Value::Null)]).unwrap();
    rig.start_one();
}

#[test]
fn waiting_firings_that_fill_stored_still_run() {
    let mut rig = Rig::new(&job("a", ""));
    let limit = rig.used().stored.0;
    fire(&mut rig, "a", 3);
    rig.set(json!({"quotas": {"stored": limit + 1000}})).run_for("1s");
    assert_eq!(rig.data("a"), json!({"count": 3}));
}

#[test]
fn running_rate_and_fuel_delay_runs_say_so_and_lose_none() {
    let cases = [
        ("running", 2, 2, None),
        ("firings_per_second", 2, 3, Some("00:00:00.5")),
        ("fuel_per_hour", 10, 0, Some("01:00:00")),
    ];
    for (quota, limit, at_once, wake) in cases {
        let mut rig = Rig::new(&job("a", "overlap = 'allow'\npersist_data = false"));
        fire(&mut rig, "a", 1);
        let run = rig.start_one();
        rig.report(
            &run,
            RunReport { fuel: Fuel(10), ..RunReport::new(Outcome::Failed, None, rig.now) },
        );
        rig.set(json!({"quotas": {quota: limit}})).crash();

        fire(&mut rig, "a", 6);
        assert_eq!(rig.start_due().len(), at_once, "{quota}");
        assert_eq!(rig.engine.next_wake(), wake.map(at), "{quota}");
        assert!(held(&rig).ends_with(&format!("quotas.{quota}")));
        rig.run_for("1h 1m");
        assert_eq!(rig.succeeded_times().len(), 6, "{quota}");
    }
}

#[test]
fn a_clock_that_steps_back_does_not_leave_the_rate_in_debt() {
    let mut rig = Rig::new(&job("a", "overlap = 'allow'"));
    rig.set(json!({"quotas": {"firings_per_second": 1}})).jump("1000d");
    fire(&mut rig, "a", 4);
    rig.start_due();
    rig.now = at("00:00:00");
    rig.run_for("5s");
    assert_eq!(rig.history().len(), 4);
}

#[test]
fn a_job_that_asks_for_more_than_is_granted_is_refused_with_what_to_raise() {
    let mut rig = Rig::new("");
    rig.set(json!({
        "ceilings": {"fuel": 1000, "memory": "1MiB", "timeout": "1s"},
        "allow_http": ["https://*.example.com"],
        "mounts": {"in": {"path": "/in"}},
    }));
    for (asked, remedy) in [
        ("limits.fuel = 1001", "ceilings.fuel"),
        ("limits.memory = '2MiB'", "ceilings.memory"),
        ("limits.timeout = '2s'", "ceilings.timeout"),
        ("allow_http = ['*']", "the tenant's allow_http"),
        ("allow_http = ['http://a.example.com']", "the tenant's allow_http"),
        ("mounts = ['out']", "the tenant's mounts"),
    ] {
        assert!(rig.refusal(&job("a", asked)).ends_with(remedy), "{asked}");
    }
    rig.apply(&job(
        "a",
        "limits.fuel = 1000\nallow_http = ['https://a.example.com']\nmounts = ['in']",
    ));
}

#[test]
fn a_run_gets_the_ceilings_and_grants_of_the_moment_that_it_starts() {
    let mut rig = Rig::new(&job("a", "limits.fuel = 9000\ntrigger = [{ every = '1h' }]"));
    let run =
        rig.set(json!({"ceilings": {"fuel": 5, "memory": "1MiB"}, "allow_http": []})).start_one();
    assert_eq!((run.limits().fuel, run.limits().memory), (Fuel(5), Size::mib(1)));
    assert_eq!(run.tenant.settings.allow_http, []);
}

#[test]
fn the_weight_is_the_same_after_a_reload_and_comes_back_to_zero() {
    let mut rig = Rig::new(
        &[
            job(
                "a",
                "data.k = [1]\nretry = {}\nargs = ['x']\ntrigger = [{ every = '1h', data.t = 1 }]",
            ),
            job("b", "trigger = [{ after = 'a', on = 'any', jitter = '1d' }]"),
            job("once", "durable = false\ntrigger = [{ at = 2027-01-01 }]"),
            "[[calendar]]\nname = 'c'\ndates = ['2027-05-06']".into(),
        ]
        .concat(),
    );
    rig.run_for("59m");
    rig.jump("1m").fail_one(None);
    fire(&mut rig, "a", 2);
    add(&mut rig, "secrets", "S").unwrap();
    add(&mut rig, "modules", "unclaimed").unwrap();
    rig.engine.edit_context(text(9)).unwrap();
    rig.commit();
    let before = rig.used();
    assert_eq!(rig.crash().used(), before);

    rig.engine.clear(rig.now);
    rig.engine.delete_secret(&name("S")).unwrap();
    rig.engine.delete_module(&name("m"), None).unwrap();
    rig.engine.edit_context([("text".into(), Value::Null)]).unwrap();
    assert_eq!(rig.jump("1h").tidy().used().stored, Rig::new("").used().stored);
    assert_eq!(rig.crash().used().stored, Size(0));
}

#[test]
fn a_run_is_billed_once_in_the_commit_of_its_outcome_even_if_its_job_is_deleted() {
    let mut rig = Rig::new(&job("a", "overlap = 'allow'"));
    fire(&mut rig, "a", 2);
    let runs = rig.start_due();
    let report = RunReport { fuel: Fuel(7), ..RunReport::new(Outcome::Failed, None, rig.now) };
    let before = rig.stored.len();
    rig.report(&runs[0], report.clone());
    assert!(rig.stored[before..].iter().any(|change| matches!(change, Change::Usage(..))));

    rig.engine.delete_job(&key("a"), rig.now).unwrap();
    for run in [&runs[0], &runs[1], &runs[1]] {
        rig.report(run, report.clone());
    }
    assert_eq!(rig.crash().used().fuel_per_hour, Fuel(14));
}
