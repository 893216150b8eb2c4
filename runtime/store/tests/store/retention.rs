//! History is trimmed fairly, by bytes and by age.

use std::{ops::Range, sync::Arc, time::Duration};

use tickcell_model::{api::RunQuery, *};
use tickcell_store::{Batch, Store};

use crate::rig::Disk;

on_each_backend![
    a_chatty_job_pushes_out_neither_a_nightly_jobs_history_nor_its_own_failures,
    many_jobs_with_one_large_run_each_lose_only_what_does_not_fit,
    old_runs_go_but_for_the_ten_newest_of_a_job_that_still_exists,
    a_clock_that_is_a_year_ahead_costs_six_hours_of_history_a_pass,
];

const TENANT: Name = Name::DEFAULT_TENANT;

fn hour(number: u64) -> Timestamp {
    Timestamp::from_seconds(1_800_000_000) + Duration::from_secs(3600 * number)
}

/// Stores a job, and a run of it for each id, which ended that many hours in.
fn add(store: &Store, job: &str, outcome: Outcome, ids: Range<u64>, log_bytes: usize) {
    let (key, mut batch): (Key, _) = (job.parse().unwrap(), Batch::default());
    let spec = serde_json::from_value(serde_json::json!({"name": job, "module": "m"})).unwrap();
    batch.add(&TENANT, &Change::Job(Job::new(&"s".into(), spec, &mut Default::default())));
    for id in ids {
        let module = ModuleVersion { name: TENANT, version: 1, hash: CodeHash::of(b"") };
        let firing = Firing::manual(FiringId(id), key.clone(), Some(module), hour(id));
        let (state, finished_at) = (RunState::Ended(outcome), Some(hour(id)));
        let run = Arc::new(Run { state, finished_at, ..Run::of(&firing, RunId(id)) });
        let line =
            LogLine { number: 1, at: hour(id), level: Level::Info, text: "x".repeat(log_bytes) };
        batch.add(&TENANT, &Change::Run(run.clone()));
        batch.add(&TENANT, &Change::Log(run, [line].into()));
    }
    store.commit(batch).unwrap();
}

/// History is kept for 100 hours. Returns the bytes that are left.
fn trim(store: &Store, history: Size, now: Option<Timestamp>) -> Size {
    let defaults = TenantDef::new(TENANT, hour(0)).settings.quotas;
    let quotas = Quotas { history, history_age: TimeSpan::from_secs(100 * 3600), ..defaults };
    Size(store.trim(&TENANT, &quotas, now, &mut |batch| store.commit(batch).is_ok()).unwrap())
}

/// Oldest first.
fn kept(store: &Store, job: Option<&str>) -> Vec<u64> {
    let job = job.map(|job| job.parse().unwrap());
    let runs = store.runs(&TENANT, &RunQuery { job, limit: Some(1000), ..RunQuery::default() });
    runs.unwrap().items.iter().rev().map(|run| run.id.0).collect()
}

fn a_chatty_job_pushes_out_neither_a_nightly_jobs_history_nor_its_own_failures(disk: &Disk) {
    let store = disk.store();
    add(&store, "nightly", Outcome::Succeeded, 0..20, 1000);
    add(&store, "chatty", Outcome::Failed, 20..25, 1000);
    add(&store, "chatty", Outcome::Succeeded, 25..1200, 1000);
    let left = trim(&store, Size::kib(200), None);
    assert!((Size::kib(170)..=Size::kib(180)).contains(&left), "{left}");

    let kept = kept(&store, None);
    assert_eq!(kept, Vec::from_iter((0..25).chain(kept[25]..1200)));
    assert_eq!(store.log(&TENANT, RunId(25)).unwrap(), []);
    assert_eq!(trim(&store, Size::kib(200), None), left);
}

fn many_jobs_with_one_large_run_each_lose_only_what_does_not_fit(disk: &Disk) {
    let store = disk.store();
    (0..21).for_each(|id| add(&store, &format!("j{id}"), Outcome::Succeeded, id..id + 1, 10_000));
    assert!(trim(&store, Size::kib(200), None) <= Size::kib(180));
    assert!(kept(&store, None).len() >= 17);
}

fn old_runs_go_but_for_the_ten_newest_of_a_job_that_still_exists(disk: &Disk) {
    let store = disk.store();
    add(&store, "deleted", Outcome::Succeeded, 0..3, 1);
    add(&store, "rare", Outcome::Succeeded, 3..15, 1);
    add(&store, "busy", Outcome::Succeeded, 15..130, 1);
    let mut batch = Batch::default();
    batch.add(&TENANT, &Change::JobRemoved("deleted".parse().unwrap()));
    store.commit(batch).unwrap();
    for _ in 0..2 {
        trim(&store, Size::mib(9), Some(hour(118)));
    }
    assert_eq!(kept(&store, None), Vec::from_iter((5..15).chain(18..130)));
    assert_eq!(kept(&store, Some("deleted")), [0; 0]);
}

fn a_clock_that_is_a_year_ahead_costs_six_hours_of_history_a_pass(disk: &Disk) {
    let store = disk.store();
    add(&store, "hourly", Outcome::Succeeded, 0..50, 1);
    trim(&store, Size::mib(9), Some(hour(24 * 365)));
    trim(&store, Size::mib(9), Some(hour(50)));
    assert_eq!(kept(&store, None), Vec::from_iter(6..50));
}
