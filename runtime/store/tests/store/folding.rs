//! However far folding has come, and wherever it fails, the store reads the same.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use tickcell_model::{api::RunQuery, *};
use tickcell_store::{Batch, Table};

use crate::rig::Disk;

on_each_backend![
    it_agrees_with_a_map_through_commits_folds_failures_and_restarts,
    a_long_journal_folds_away_and_deleted_rows_leave_no_pages,
    a_fold_that_fails_leaves_the_backlog_for_the_next,
];

fn key(number: u32) -> Key {
    format!("job-{number}").parse().unwrap()
}

fn data(text: String) -> JobDataMap {
    JobDataMap::new(vec![("k".into(), json!(text))]).unwrap()
}

fn run(id: u64) -> Change {
    let module = ModuleVersion { name: Name::DEFAULT_TENANT, version: 1, hash: CodeHash([0; 32]) };
    let firing = Firing::manual(FiringId(id), key(id as u32 % 3), Some(module), Timestamp::MIN);
    let state = RunState::Ended(Outcome::Succeeded);
    Change::Run(Arc::new(Run { state, ..Run::of(&firing, RunId(id)) }))
}

fn it_agrees_with_a_map_through_commits_folds_failures_and_restarts(disk: &Disk) {
    let mut random = fastrand::Rng::with_seed(6);
    let tenants: [Name; 2] = ["acme", "acme2"].map(|name| name.parse().unwrap());
    let (mut models, mut last_runs) = ([BTreeMap::new(), BTreeMap::new()], [0; 2]);
    let mut store = disk.store();
    for step in 0..60 {
        let (index, mut batch) = (random.usize(..2), Batch::default());
        let (tenant, model) = (&tenants[index], &mut models[index]);
        let (first, removals) = (random.u32(..600), [10, 50, 95][step / 5 % 3]);
        for number in first..first + random.u32(..200) {
            let (key, size) = (key(number), if random.u8(..100) == 0 { 40_000 } else { 400 });
            let change = if random.u8(..100) < removals {
                model.remove(&key);
                Change::JobRemoved(key)
            } else {
                let data = data(format!("{step}{}", "x".repeat(random.usize(..size))));
                model.insert(key.clone(), data.clone());
                Change::JobData(key, data)
            };
            last_runs[index] += 1;
            [change, run(last_runs[index])].iter().for_each(|change| batch.add(tenant, change));
        }
        store.commit(batch).unwrap();

        if random.bool() {
            disk.allow_commits(random.isize(0..4));
            store.fold().ok();
            disk.allow_commits(isize::MAX);
        }
        if random.u8(..4) == 0 {
            store = disk.store();
        }
        let mut loaded = Vec::new();
        store.load(tenant, |change| loaded.push(change)).unwrap();
        let expected = model.iter().map(|(key, data)| Change::JobData(key.clone(), data.clone()));
        assert!(loaded.into_iter().eq(expected), "step {step}");

        let cursor = random.u64(1..=last_runs[index] + 1);
        for (job, every) in [(None, 1), (Some(key(0)), 3)] {
            let query = RunQuery { job, cursor: Some(RunId(cursor)), ..RunQuery::default() };
            let ids = store.runs(tenant, &query).unwrap().items.into_iter().map(|run| run.id.0);
            assert!(
                ids.eq((1..cursor).rev().filter(|id| id % every == 0).take(100)),
                "step {step}"
            );
        }
    }
}

fn a_long_journal_folds_away_and_deleted_rows_leave_no_pages(disk: &Disk) {
    let tenant = Name::DEFAULT_TENANT;
    let store = disk.store();
    let commit_and_fold = |change: &dyn Fn(u32) -> Option<Change>| {
        let (mut batch, mut count) = (Batch::default(), 0);
        (0..4000).filter_map(change).for_each(|change| batch.add(&tenant, &change));
        store.commit(batch).unwrap();
        store.fold().unwrap();
        assert_eq!(disk.entries(Table::Journal), 0);
        store.load(&tenant, |_| count += 1).unwrap();
        (count, disk.entries(Table::Pages))
    };
    let large = data("x".repeat(5000));
    assert_eq!(
        commit_and_fold(&|number| Some(Change::JobData(key(number), large.clone()))).0,
        4000
    );
    let all_but_few = |number| (number % 40 > 0).then(|| Change::JobRemoved(key(number)));
    assert!(matches!(commit_and_fold(&all_but_few), (100, ..=100)));
    assert_eq!(commit_and_fold(&|number| Some(Change::JobRemoved(key(number)))), (0, 0));
}

fn a_fold_that_fails_leaves_the_backlog_for_the_next(disk: &Disk) {
    let (tenant, mut batch) = (Name::DEFAULT_TENANT, Batch::default());
    let store = disk.store();
    batch.add(&tenant, &run(1));
    store.commit(batch).unwrap();
    for commits in 0..=2 {
        assert!(store.backlog(&tenant) > 0);
        disk.allow_commits(commits);
        assert_eq!(store.fold().is_ok(), commits == 2);
    }
    assert_eq!(store.backlog(&tenant), 0);
}
