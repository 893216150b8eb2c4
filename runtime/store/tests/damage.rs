//! Damaged bytes give an error, and never a panic, an endless loop or a huge allocation.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::time::Duration;

use tickcell_model::{Name, Stretch, TenantDef, Timestamp, api::RunQuery};
use tickcell_store::{Backend, Redb, Store, StoreError, Table, Write};

const TENANT: Name = Name::DEFAULT_TENANT;
// The kinds of row.
const TRIGGER: u8 = 6;
const TALLY: u8 = 9;
const USAGE: u8 = 64;
const JOB_RUN: u8 = 67;

/// `blocks` has each block of the journal under the end of its key.
fn with_blocks(blocks: &[(&[u8], Vec<u8>)]) -> Store {
    let redb = Redb::in_memory().unwrap();
    for table in Table::ALL {
        redb.commit(table, &[Write::put(b"\0format".into(), "1".into())]).unwrap();
    }
    for (key, block) in blocks {
        let write = Write::put([b"default\0", *key].concat(), block.clone());
        redb.commit(Table::Journal, &[write]).unwrap();
    }
    Store::new(redb).unwrap()
}

fn block(rows: &[(&[u8], Vec<u8>)]) -> Vec<u8> {
    let rows = rows.iter().flat_map(|(key, value)| {
        let (key_size, value_size) = (key.len() as u16, value.len() as u32);
        [&key_size.to_le_bytes()[..], &value_size.to_le_bytes(), key, value].concat()
    });
    lz4_flex::block::compress_prepend_size(&Vec::from_iter(rows))
}

fn with_rows(rows: &[(&[u8], Vec<u8>)]) -> Store {
    with_blocks(&[(&[0; 8], block(rows))])
}

fn packed(record: impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(&record).unwrap()
}

/// Of a run with no outcome, which ended at the start of 1970.
fn summary(size: u64) -> Vec<u8> {
    packed((None::<u8>, false, size, 0, [None::<u64>; 2]))
}

/// With this own cron expression, or with no own time.
fn trigger(settings: &str, cron: Option<&str>) -> Vec<u8> {
    packed((format!(r#"["source",{settings}]"#), "", "g/job", cron))
}

#[track_caller]
fn assert_damaged<T>(result: Result<T, StoreError>, cause: &str) {
    let error = result.err().unwrap();
    assert!(matches!(&error, StoreError::Damaged(why) if why.contains(cause)), "{error}");
}

#[test]
fn a_block_that_claims_gigabytes_is_refused_before_room_is_made_for_them() {
    let store = with_blocks(&[(&[0; 8], vec![0xff, 0xff, 0xff, 0xff, 0])]);
    assert_damaged(store.load(&TENANT, drop), "larger than the compressed data");
}

#[test]
fn a_row_that_no_page_could_hold_is_not_folded() {
    let store = with_rows(&[(&[u8::MAX], vec![1])]);
    assert_damaged(store.load(&TENANT, drop), "unknown kind of row");
    assert_damaged(store.fold(), "unknown kind of row");
}

#[test]
fn a_trigger_with_no_schedule_is_refused_though_another_has_its_template() {
    let (whole, broken) = (trigger("{}", Some("@daily")), trigger("{}", None));
    let store = with_rows(&[(&[TRIGGER, b'a'], whole), (&[TRIGGER, b'b'], broken)]);
    assert_damaged(store.load(&TENANT, drop), "b of default: a trigger has exactly one of");
}

#[test]
fn a_trigger_with_an_interval_of_nothing_is_refused() {
    let store = with_rows(&[(&[TRIGGER, b'a'], trigger(r#"{"every":"0s"}"#, None))]);
    assert_damaged(store.load(&TENANT, drop), "the shortest interval");
}

#[test]
fn a_tally_with_an_impossible_disorder_is_refused() {
    let store = with_rows(&[(&[TALLY], packed(([0u64; 14], Duration::MAX)))]);
    let query = RunQuery { since: Some(Timestamp::MIN), ..RunQuery::default() };
    assert_damaged(store.runs(&TENANT, &query), "further apart than any times");
}

#[test]
fn a_run_of_an_impossible_size_is_not_trimmed() {
    let store = with_rows(&[(&[JOB_RUN, 1], summary(u64::MAX)), (&[JOB_RUN, 2], summary(1))]);
    let quotas = TenantDef::new(TENANT, Timestamp::MIN).settings.quotas;
    assert_damaged(store.trim(&TENANT, &quotas, None, &mut |_| true), "larger than a row");
}

#[test]
fn usage_that_adds_up_to_too_much_stays_at_the_most() {
    let most = || packed((1u64, 0, [u64::MAX; 6]));
    let store = with_rows(&[(&[USAGE, 0, 1], most()), (&[USAGE, 0, 2], most())]);
    assert_eq!(store.usage(&TENANT, Default::default()).unwrap().items[0].runs, u64::MAX);
}

#[test]
fn a_journal_is_folded_across_a_gap_of_any_size() {
    let tally = |number: u64| block(&[(&[TALLY], packed(([number; 14], Duration::ZERO)))]);
    let store = with_blocks(&[(&[0; 8], tally(1)), (&[1, 0, 0, 0, 0, 0, 0, 0], tally(2))]);
    let load = || {
        let mut changes = Vec::new();
        store.load(&TENANT, |change| changes.push(change)).map(|()| changes).unwrap()
    };
    let before = load();
    store.fold().unwrap();
    assert_eq!(load(), before);
}

#[test]
fn a_block_whose_key_is_no_number_is_refused() {
    for key in [&[0; 9][..], &[1], &[0xff; 8]] {
        let store = with_blocks(&[(key, block(&[])), (&[2; 8], block(&[]))]);
        assert_damaged(store.load(&TENANT, drop), "is not the key of a block");
    }
}

#[test]
fn a_search_for_a_time_ends_though_an_index_key_is_too_long() {
    for id in [0, u64::MAX] {
        let key = [&[JOB_RUN][..], b"g/job\0", &[0xf0], &id.to_be_bytes()].concat();
        let times = Stretch { first: Timestamp::MAX, last: Timestamp::MAX };
        let store = with_rows(&[(&key, summary(1))]);
        assert_eq!(store.runs_around(&TENANT, &"g/job".parse().unwrap(), times).unwrap(), []);
    }
}
