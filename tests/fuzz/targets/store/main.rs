//! Damaged records and blocks. Each reader of the store gives a value or an error, and what it loads
//! can be stored again.
//!
//! An input's first byte says which layer the rest is. Rows are compressed here, as few mutations of
//! a compressed block reach its records.

#![no_main]

mod memory;

use memory::Memory;
use tickcell_fuzz as _;
use tickcell_model::{
    Change, Key, Name, Period, Progress, Quotas, Size, Stretch, TenantDef, Timestamp, api::RunQuery,
};
use tickcell_store::{Batch, Store, StoreError, Table, Write};

const TENANT: Name = Name::DEFAULT_TENANT;
/// Stands after each key and each value. With lengths in its place, most mutations would be refused.
const SEPARATOR: &[u8] = b"\n--\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match bytes {
    [b'R', rows @ ..] => check_rows(rows),
    [b'E', entries @ ..] => check_entries(entries),
    _ => {}
});

/// The rows of one block in the journal. Folding it changes nothing that a reader sees.
fn check_rows(rows: &[u8]) {
    let mut block = Vec::new();
    for [key, value] in pairs(rows) {
        block.extend((key.len() as u16).to_le_bytes());
        block.extend((value.len() as u32).to_le_bytes());
        block.extend([key, value].concat());
    }
    let key = [TENANT.as_str().as_bytes(), &[0], &0u64.to_be_bytes()].concat();
    let write = Write::put(key, lz4_flex::block::compress_prepend_size(&block));
    let store = store_with([(Table::Journal, write)]).unwrap();
    let before = read_all(&store);
    store.fold().ok();
    assert_eq!(read_all(&store), before);
}

/// A backend's entries. The first byte of each key chooses its table.
fn check_entries(entries: &[u8]) {
    let entries = pairs(entries).into_iter().filter_map(|[key, value]| {
        let (table, key) = key.split_first()?;
        Some((Table::ALL[usize::from(table % 2)], Write::put(key.into(), value.into())))
    });
    let Ok(store) = store_with(entries) else { return };
    read_all(&store);
    store.fold().ok();
    read_all(&store);
    store.purge(&TENANT).unwrap();
    assert_eq!(load(&store).unwrap(), []);
}

/// What every reader returns, as text.
fn read_all(store: &Store) -> String {
    let now = Timestamp::from_seconds(1_800_000_000);
    let changes = load(store);
    changes.iter().flatten().for_each(|change| check_loaded(change, now));

    let job: Key = "a".parse().unwrap();
    let runs = store.runs(&TENANT, &RunQuery::default());
    let details = runs.iter().flat_map(|page| &page.items);
    let details = details.map(|run| (store.log(&TENANT, run.id), store.relatives(&TENANT, run)));
    let of_job = RunQuery { job: Some(job.clone()), since: Some(now), ..RunQuery::default() };
    let history = (
        Vec::from_iter(details),
        store.runs(&TENANT, &of_job),
        store.runs_around(&TENANT, &job, Stretch { first: now, last: now }),
        store.last_runs(&TENANT, &[job], 3),
    );
    let ledgers = (
        store.usage(&TENANT, Default::default()),
        store.activity(&TENANT, Period::Hour, now),
        store.audit(&TENANT, Default::default()),
    );
    let quotas = Quotas { history: Size(400), ..TenantDef::new(TENANT, now).settings.quotas };
    let left = store.trim(&TENANT, &quotas, Some(now), &mut |_| true);
    format!("{:?}", (changes, runs, history, ledgers, left, store.tenants()))
}

fn check_loaded(change: &Change, now: Timestamp) {
    // The engine takes a trigger's schedule on trust.
    if let Change::Trigger(trigger) = change {
        let schedule = trigger.schedule();
        Progress::begin(&schedule, now).fire(&schedule);
    }
    let (store, mut batch) = (Store::new(Memory::default()).unwrap(), Batch::default());
    batch.add(&TENANT, change);
    store.commit(batch).unwrap();
    assert_eq!(load(&store).unwrap(), std::slice::from_ref(change));
}

fn load(store: &Store) -> Result<Vec<Change>, StoreError> {
    let mut changes = Vec::new();
    store.load(&TENANT, |change| changes.push(change)).map(|()| changes)
}

fn store_with(entries: impl IntoIterator<Item = (Table, Write)>) -> Result<Store, StoreError> {
    let memory = Memory::default();
    // This marks both tables with the format.
    Store::new(memory.clone())?;
    entries.into_iter().for_each(|(table, write)| memory.write(table, &write));
    Store::new(memory)
}

fn pairs(mut bytes: &[u8]) -> Vec<[&[u8]; 2]> {
    let parts = std::iter::from_fn(|| {
        let end = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR)?;
        Some(&bytes.split_off(..end + SEPARATOR.len())?[..end])
    });
    Vec::from_iter(parts).as_chunks().0.into()
}
