//! What is committed reads back whole, and only for its own tenant.

use std::sync::Arc;

use serde_json::json;
use tickcell_model::{api::RunQuery, *};
use tickcell_store::{Backend, Backup, Batch, Store, StoreError, Table, Write};

use crate::rig::Disk;

on_each_backend![
    state_reads_back_whole_before_and_after_folding,
    a_range_is_read_from_both_ends_as_the_snapshot_saw_it,
    triggers_that_share_a_template_each_read_back_as_they_were_written,
    the_last_change_in_a_batch_wins_and_removal_leaves_nothing,
    the_rows_of_an_account_read_back_whole_and_can_be_removed,
    usage_pages_by_the_hour_and_adds_up_an_hour_that_came_twice,
    the_audit_trail_pages_newest_first_and_a_full_one_drops_its_oldest,
    a_run_and_its_log_read_back_whole,
    history_pages_newest_first_through_any_filter,
    a_tenant_reads_nothing_of_one_whose_name_begins_the_same,
    a_newer_format_is_refused,
    a_period_takes_the_place_of_the_oldest_and_one_with_no_runs_is_empty,
    a_run_is_found_by_its_scheduled_time_in_a_long_history,
    a_backup_is_one_commit_though_commits_and_folds_go_on,
];

const MANIFEST: &str = "
    [[job]]
    name = '报表'
    group = 'a b'
    module = 'm@2'
    description = 'x'
    data = { big = 9223372036854775807, tenth = 0.1, nested = { list = [1, 'two'] } }
    limits = { fuel = 5, memory = '1500KB', timeout = '1h 2ms' }
    args = ['--full']
    env = { MODE = 'fast' }
    [[job.trigger]]
    cron = '0 30 2 L * ?'
    zone = 'Europe/Berlin'
    end = 2030-01-01
    dst_gap = 'skip'
    [[calendar]]
    name = 'office'
    weekly = ['SAT']
    daily = { from = '22:00', to = '23:00:30' }
";

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(1_800_000_000 + seconds)
}

fn firing(job: &str) -> Firing {
    Firing {
        id: FiringId(7),
        job: job.parse().unwrap(),
        trigger: Some("t".parse().unwrap()),
        module: Some(ModuleVersion { name: name("m"), version: 2, hash: CodeHash::of(b"m") }),
        shard: Some((FiringId(3), Shard { index: 1, count: 2 })),
        ended_shards: vec![Arc::new(Run::of(
            &Firing::manual(FiringId(3), "a".parse().unwrap(), None, time(1)),
            RunId(2),
        ))],
        worker: Some("w".into()),
        home: Some("h".into()),
        placement: Some(Arc::new(Placement {
            pool: name("p"),
            address: "http://e/".into(),
            job_id: 7,
            at: time(2),
        })),
        priority: -3,
        scheduled_at: time(1),
        previous: Some(time(0)),
        next: Some(time(2)),
        overlay: serde_json::from_value(json!({"k": u64::MAX})).unwrap(),
        parent: Some(Arc::new(Parent {
            job: "p".parse().unwrap(),
            firing_id: FiringId(6),
            run_id: RunId(5),
            outcome: Outcome::Failed,
            result: json!([1]),
            error: Some("e".into()),
        })),
        refires: 4,
        attempt: 2,
        recovering: true,
        crashes: 1,
        checkpointed: Some(DataChanges::after(
            None,
            &[DataWrite { key: "k".into(), seen: json!(null), value: json!([1]) }],
        )),
        phase: Phase::Running { run: RunId(9), interrupted: true },
        since: time(3),
    }
}

fn run(id: u64, job: &str, outcome: Outcome) -> Run {
    let started_at = Some(time(id as i64));
    Run { state: RunState::Ended(outcome), started_at, ..Run::of(&firing(job), RunId(id)) }
}

/// One change of each kind that is loaded, in the order of loading.
fn tenant_state() -> Vec<Change> {
    let file = ManifestFile::parse(Document::new("jobs.toml", MANIFEST)).unwrap();
    let DeclaredJob { key, spec, mut triggers } = file.declarations.jobs[0].clone();
    let DeclaredTrigger { key: trigger, spec: trigger_spec, schedule, .. } = triggers.remove(0);
    let mut progress = Progress::begin(&schedule, time(0));
    progress.skip_through(&schedule, time(9_000_000));
    progress.fire(&schedule);
    let mut runs = RunCounts::default();
    runs.add(Outcome::Lost, 3);
    let source = Source::from("jobs.toml");
    let paused = Some(Arc::new(Pause { since: time(4), by: "someone".into() }));
    let failing = Failing::after(None, &run(9, "a", Outcome::Trapped), Outcome::Trapped, time(5));
    let channel = json!({ "source": "s", "spec": { "name": "ops", "email": ["a@example.com"] }, "delivery": { "at": time(6), "error": "e" } });
    let news = News::Failed { job: key.clone(), failing: failing.clone() };
    vec![
        Change::Module(firing("a").module.unwrap()),
        Change::Calendar(Arc::new(CalendarDef::new(
            "s".into(),
            file.declarations.calendars[0].clone(),
        ))),
        Change::Job(Job::new(&source, spec.clone(), &mut Default::default())),
        Change::JobState(key.clone(), JobState { paused: paused.clone(), runs }),
        Change::JobData(key.clone(), spec.data.clone()),
        Change::Trigger(Trigger::new(
            trigger.clone(),
            key.clone(),
            &source,
            trigger_spec,
            &mut Default::default(),
        )),
        Change::TriggerState { key: trigger, progress, paused: paused.clone() },
        Change::Firing(Arc::new(firing("a"))),
        Change::Tally(Tally {
            last_run: RunId(9),
            last_firing: FiringId(7),
            last_audit: 3,
            last_alert: 2,
            runs,
            disorder: std::time::Duration::from_millis(5),
        }),
        Change::Retired(
            key.clone(),
            Some(Retired { source: "s".into(), triggers: [(key.clone(), "at".into())].into() }),
        ),
        Change::Context(spec.data.clone()),
        Change::PausedGroups(PausedGroups {
            jobs: ["*".into()].into(),
            triggers: ["etl".into()].into(),
        }),
        Change::Channel(name("ops"), Some(serde_json::from_value(channel).unwrap())),
        Change::Alert(
            name("ops"),
            2,
            Some(Arc::new(Alert { number: 2, at: time(5), news, dropped: 1 })),
        ),
        Change::Health(
            key.clone(),
            Some(Arc::new(Health {
                failing: Some(failing),
                deadline: Some(time(7)),
                ..Health::default()
            })),
        ),
        Change::Activity(Period::Hour, Activity { runs, started: 2, ..Activity::nothing(time(0)) }),
    ]
}

fn commit(store: &Store, tenant: &str, changes: &[Change]) {
    let mut batch = Batch::default();
    changes.iter().for_each(|change| batch.add(&name(tenant), change));
    store.commit(batch).unwrap();
}

fn load(store: &Store, tenant: &str) -> Vec<Change> {
    let mut changes = Vec::new();
    store.load(&name(tenant), |change| changes.push(change)).unwrap();
    changes
}

#[test]
fn state_reads_back_whole_after_reopening() {
    let folder = tempfile::tempdir().unwrap();
    commit(&Store::open(folder.path()).unwrap(), "acme", &tenant_state());
    let store = Store::open(folder.path()).unwrap();
    store.reopen().unwrap();
    assert_eq!(load(&store, "acme"), tenant_state());
    store.fold().unwrap();
    assert_eq!(load(&store, "acme"), tenant_state());
}

fn state_reads_back_whole_before_and_after_folding(disk: &Disk) {
    commit(&disk.store(), "acme", &tenant_state());
    assert_eq!(load(&disk.store(), "acme"), tenant_state());
    let store = disk.store();
    commit(&store, "acme", &tenant_state());
    store.fold().unwrap();
    assert_eq!((disk.entries(Table::Journal), load(&disk.store(), "acme")), (0, tenant_state()));
}

fn a_range_is_read_from_both_ends_as_the_snapshot_saw_it(disk: &Disk) {
    let entry = |number: u8| (vec![1, number], vec![number]);
    let writes = (0..200).map(entry).map(|(key, value)| Write::put(key, value));
    disk.commit(Table::Pages, &Vec::from_iter(writes)).unwrap();
    let snapshot = disk.snapshot(Table::Pages).unwrap();
    disk.commit(Table::Pages, &[Write::delete(vec![1, 50])]).unwrap();
    let mut random = fastrand::Rng::with_seed(9);
    for length in [0, 1, 2, 9, 10, 73, 150] {
        let mut range = snapshot.range(&[1, 7][..]..&[1, 7 + length][..]).unwrap();
        let mut expected = (7..7 + length).map(entry);
        for _ in 0..=length {
            match random.bool() {
                true => assert_eq!(range.next().transpose().unwrap(), expected.next()),
                false => assert_eq!(range.next_back().transpose().unwrap(), expected.next_back()),
            }
        }
    }
}

fn triggers_that_share_a_template_each_read_back_as_they_were_written(disk: &Disk) {
    let (store, mut templates) = (disk.store(), Templates::default());
    let specs = [
        json!({"name": "a", "cron": "0 0 1 * * ?", "data": {"n": 1}}),
        json!({"name": "b", "cron": "0 0 2 * * ?"}),
        json!({"name": "c", "cron": "0 0 2 * * ?", "start": "2030-01-01"}),
        json!({"name": "d", "at": "2030-01-01T00:00:00.000001Z"}),
        json!({"name": "e", "at": "2030-01-01 10:00", "zone": "Asia/Tokyo"}),
        json!({"name": "f", "group": "DEFAULT", "every": "1h", "start": "2030-01-01"}),
        json!({"name": "g", "after": "other"}),
    ];
    let specs = specs.map(|spec| serde_json::from_value::<TriggerSpec>(spec).unwrap());
    let changes = specs.clone().map(|spec| {
        let key = Key::new(&Name::DEFAULT_GROUP, spec.name.as_ref().unwrap());
        Change::Trigger(Trigger::new(key, "j".parse().unwrap(), &"s".into(), spec, &mut templates))
    });
    commit(&store, "acme", &changes);
    let trigger = |change| if let Change::Trigger(it) = change { it } else { panic!() };
    let loaded: Vec<_> = load(&store, "acme").into_iter().map(trigger).collect();
    assert_eq!(Vec::from_iter(loaded.iter().map(Trigger::spec)), specs);
    assert!(loaded.iter().all(|it| it.schedule() == it.spec().schedule().unwrap()));
    assert!(Arc::ptr_eq(&loaded[0].template, &loaded[1].template));
}

fn the_last_change_in_a_batch_wins_and_removal_leaves_nothing(disk: &Disk) {
    let store = disk.store();
    let key: Key = "a b/报表".parse().unwrap();
    let removals = [
        Change::JobRemoved(key.clone()),
        Change::Retired(key.clone(), None),
        Change::CalendarRemoved(name("office")),
        Change::TriggerRemoved(key),
        Change::FiringEnded(FiringId(7)),
    ];
    commit(&store, "acme", &[&removals, &*tenant_state()].concat());
    assert_eq!(load(&store, "acme"), tenant_state());
    commit(&store, "acme", &[&*tenant_state(), &removals].concat());
    let is_left = |change: &Change| {
        use Change::*;
        matches!(change, Module(_) | Tally(_) | Context(_) | PausedGroups(_))
            || matches!(change, Channel(..) | Alert(..) | Health(..) | Activity(..))
    };
    assert_eq!(load(&store, "acme"), Vec::from_iter(tenant_state().into_iter().filter(is_left)));
}

fn the_rows_of_an_account_read_back_whole_and_can_be_removed(disk: &Disk) {
    let (store, hash) = (disk.store(), CodeHash::of(b"ab"));
    let code = Code { hash, size: Code::CHUNK_SIZE.0 + 1, uploaded_at: time(1), is_whole: true };
    let (id, role) = (name("id"), Role::Operate);
    let token =
        TokenInfo { id, name: Some(name("ci")), role, created_at: time(1), expires_at: time(2) };
    let info = SecretInfo { name: name("KEY"), updated_at: time(3) };
    let keyed = KeyedFiring { firing: FiringId(4), at: time(5), digest: hash, after_run: RunId(6) };
    let rows = [
        Change::Module(firing("a").module.unwrap()),
        Change::Code(code),
        Change::Token(hash, Some(Arc::new(token))),
        Change::Secret(name("KEY"), Some(Arc::new(Secret { info, sealed: vec![0, 255] }))),
        Change::KeyedFiring("any \0 text/é".into(), Some(keyed)),
    ];
    let settings =
        json!({"zone": "Asia/Tokyo", "allow_networks": ["10.0.0.0/8"], "quotas": {"stored": 1025}});
    let tenant = TenantDef::new(name("acme"), time(0))
        .patched(serde_json::from_value(settings).unwrap())
        .unwrap();
    let others = [
        Change::Tenant(Arc::new(tenant.clone())),
        Change::CodeChunk(hash, 1, "b".into()),
        Change::CodeChunk(hash, 0, "a".into()),
    ];
    commit(&store, "acme", &[&rows[..], &others].concat());
    assert_eq!((load(&store, "acme"), store.tenants().unwrap()), (rows.into(), vec![tenant]));
    assert_eq!(store.code(&name("acme"), hash).unwrap().unwrap(), b"ab");

    let removals = [
        Change::ModuleRemoved(firing("a").module.unwrap()),
        Change::CodeRemoved(code),
        Change::Token(hash, None),
        Change::Secret(name("KEY"), None),
        Change::KeyedFiring("any \0 text/é".into(), None),
    ];
    commit(&store, "acme", &removals);
    assert_eq!((load(&store, "acme"), store.code(&name("acme"), hash).unwrap()), (vec![], None));
}

fn usage_pages_by_the_hour_and_adds_up_an_hour_that_came_twice(disk: &Disk) {
    let (store, acme) = (disk.store(), name("acme"));
    let usage = |hour: i64, n: u64| Usage {
        runs: n,
        fuel: Fuel(2 * n),
        time_us: 3 * n,
        network_bytes: 4 * n,
        log_bytes: 5 * n,
        stored_bytes: 6,
        ..Usage::nothing(time(3600 * hour))
    };
    let rows = [(1, 0), (2, 1), (3, 2), (4, 1)].map(|(n, hour)| Change::Usage(n, usage(hour, n)));
    commit(&store, "acme", &rows);
    assert_eq!(load(&store, "acme"), rows[3..]);

    let page = |query| store.usage(&acme, serde_json::from_value(query).unwrap()).unwrap();
    let first = page(json!({"limit": 2}));
    assert_eq!(first.items, [usage(0, 1), usage(1, 6)]);
    assert_eq!(page(json!({"cursor": first.next})).items, [usage(2, 3)]);
    assert_eq!(page(json!({"since": time(3601), "until": time(7200)})).items, [usage(1, 6)]);
    assert_eq!(page(json!({"since": time(7200), "until": time(0)})).items, []);
}

fn the_audit_trail_pages_newest_first_and_a_full_one_drops_its_oldest(disk: &Disk) {
    let (store, last) = (disk.store(), AuditEntry::MAX_KEPT + 1);
    let entry = |number| AuditEntry {
        number,
        at: time(0),
        who: "w".into(),
        action: "a".into(),
        subject: "s".into(),
    };
    commit(&store, "acme", &[1, 2, 3, last].map(entry).map(Change::Audit));
    let page =
        |cursor| store.audit(&name("acme"), api::AuditQuery { cursor, limit: Some(2) }).unwrap();
    assert_eq!(page(None).items, [entry(last), entry(3)]);
    assert_eq!(page(page(None).next), api::Page { items: vec![entry(2)], next: None });
}

fn a_run_and_its_log_read_back_whole(disk: &Disk) {
    let store = disk.store();
    let run = Run {
        worker: Some("w".into()),
        error: Some("why".into()),
        result: json!([1, {"a": null}]),
        fuel: Fuel(5),
        peak_memory: Size(6),
        progress: Some(RunProgress { done: 1, total: Some(2), message: "half".into() }),
        skipped: Some(Skipped { first: time(1), last: time(5), count: 5 }),
        finished_at: Some(time(10)),
        ..run(1, "a", Outcome::TimedOut)
    };
    let log = vec![LogLine { number: 4, at: time(1), level: Level::Warn, text: "é".into() }];
    commit(
        &store,
        "acme",
        &[
            Change::Run(Arc::new(run.clone())),
            Change::Log(Arc::new(run.clone()), log.clone().into()),
        ],
    );
    assert_eq!(store.log(&name("acme"), run.id).unwrap(), log);
    assert_eq!(store.run(&name("acme"), run.id).unwrap(), Some(run));
}

fn history_pages_newest_first_through_any_filter(disk: &Disk) {
    let store = disk.store();
    let runs = (1..=12).map(|id| {
        let outcome = if id % 3 == 0 { Outcome::Failed } else { Outcome::Succeeded };
        Change::Run(Arc::new(run(id, if id % 2 == 0 { "a" } else { "ab" }, outcome)))
    });
    commit(&store, "acme", &runs.collect::<Vec<_>>());
    let ids = |query: Value| {
        let mut query = RunQuery { limit: Some(2), ..serde_json::from_value(query).unwrap() };
        let mut ids = Vec::new();
        loop {
            let page = store.runs(&name("acme"), &query).unwrap();
            ids.extend(page.items.iter().map(|run| run.id.0));
            query.cursor = page.next;
            if page.next.is_none() {
                return ids;
            }
        }
    };
    assert_eq!(ids(json!({"job": "a"})), [12, 10, 8, 6, 4, 2]);
    assert_eq!(ids(json!({"state": "failed"})), [12, 9, 6, 3]);
    assert_eq!(ids(json!({"job": "ab", "state": "failed"})), [9, 3]);
    assert_eq!(ids(json!({"since": time(10)})), [12, 11, 10]);

    let slow_to_start = Run { started_at: Some(time(10)), ..run(2, "a", Outcome::Succeeded) };
    let tally = Tally { disorder: std::time::Duration::from_secs(8), ..Tally::default() };
    commit(&store, "acme", &[Change::Run(Arc::new(slow_to_start)), Change::Tally(tally)]);
    assert_eq!(ids(json!({"since": time(10)})), [12, 11, 10, 2]);
}

fn a_tenant_reads_nothing_of_one_whose_name_begins_the_same(disk: &Disk) {
    let store = disk.store();
    let hash = CodeHash::of(b"m");
    let rest =
        [Change::CodeChunk(hash, 0, "m".into()), Change::Run(Arc::new(run(1, "a", Outcome::Lost)))];
    commit(&store, "acme", &[&*tenant_state(), &rest].concat());
    assert!(store.code(&name("acme"), hash).unwrap().is_some());
    for other in ["acm", "acme2"] {
        assert_eq!(load(&store, other), []);
        assert!(store.code(&name(other), hash).unwrap().is_none());
        assert_eq!(store.runs(&name(other), &RunQuery::default()).unwrap().items, []);
    }
}

#[test]
fn a_folder_serves_one_store_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let first = Store::open(folder.path()).unwrap();
    assert!(matches!(Store::open(folder.path()), Err(StoreError::InUse(_))));
    first.close().unwrap();
    assert!(Store::open(folder.path()).is_ok());
}

fn a_newer_format_is_refused(disk: &Disk) {
    disk.commit(Table::Journal, &[Write::put(b"\0format".into(), "2".into())]).unwrap();
    assert!(matches!(Store::new(disk.clone()), Err(StoreError::NewerFormat(2))));
}

#[test]
fn a_folder_that_has_lost_one_of_its_files_is_refused() {
    for table in Table::ALL {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        commit(&store, "acme", &tenant_state());
        store.fold().unwrap();
        commit(&store, "acme", &tenant_state());
        drop(store);
        std::fs::remove_file(folder.path().join(table.file_name())).unwrap();
        for _ in 0..2 {
            let error = Store::open(folder.path()).err().unwrap().to_string();
            assert!(error.contains(table.file_name()), "{error}");
        }
    }
}

fn a_period_takes_the_place_of_the_oldest_and_one_with_no_runs_is_empty(disk: &Disk) {
    let (store, minute) = (disk.store(), |count: i64| time(60 * count));
    let of = |count| Activity { started: count as u64, ..Activity::nothing(minute(count)) };
    commit(&store, "acme", &[1, 2, 3, 61].map(|count| Change::Activity(Period::Minute, of(count))));
    let all = store.activity(&name("acme"), Period::Minute, minute(62)).unwrap();
    assert_eq!((all.len(), all[0], all[58]), (60, of(3), of(61)));
    assert_eq!(all.iter().map(|activity| activity.started).sum::<u64>(), 3 + 61);
}

fn a_run_is_found_by_its_scheduled_time_in_a_long_history(disk: &Disk) {
    let store = disk.store();
    let ended = |id: u64| {
        let (scheduled_at, finished_at) = (time(id as i64), Some(time(id as i64 + id as i64 % 7)));
        Change::Run(Arc::new(Run { scheduled_at, finished_at, ..run(id, "a", Outcome::Succeeded) }))
    };
    commit(&store, "acme", &Vec::from_iter((1..=5000).map(ended)));
    for id in [1, 2500, 4321, 5000] {
        let times = Stretch { first: time(id), last: time(id) };
        let runs = store.runs_around(&name("acme"), &"a".parse().unwrap(), times).unwrap();
        assert!(runs.iter().any(|run| run.id.0 == id as u64) && runs.len() < 120, "{id}");
    }
}

fn a_backup_is_one_commit_though_commits_and_folds_go_on(disk: &Disk) {
    let (folder, store) = (tempfile::tempdir().unwrap(), disk.store());
    let tenants = ["a", "b", "c"].map(name);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for round in 1..=300 {
                let tally = Change::Tally(Tally { last_audit: round, ..Tally::default() });
                let mut batch = Batch::default();
                tenants.iter().for_each(|tenant| batch.add(tenant, &tally));
                store.commit(batch).unwrap();
                if round % 3 == 0 {
                    store.fold().unwrap();
                }
            }
        });
        for number in (0..).take_while(|number| *number < 3 || !writer.is_finished()) {
            let (file, restored) =
                (folder.path().join("backup"), folder.path().join(number.to_string()));
            store.back_up(std::fs::File::create(&file).unwrap()).unwrap();
            let restored = Backup::open(&file).unwrap().restore(&restored).unwrap();
            assert_eq!(load(&restored, "a"), load(&restored, "c"));
        }
    });
}
