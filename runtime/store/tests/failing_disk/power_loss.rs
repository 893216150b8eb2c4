use std::fs;

use tickcell_store::{Store, Table};

use crate::{
    contents::Contents,
    disk::{Disk, Moment, Survivors},
    workload::{Step, workload},
};

const LOSSES: [Survivors; 5] = [
    Survivors::None,
    Survivors::All,
    Survivors::Headers,
    Survivors::AllSectorsButOneIn(2),
    Survivors::AllSectorsButOneIn(40),
];

/// Each disk that a power cut may leave, with words for a failure.
fn cuts(moments: &[Moment]) -> impl Iterator<Item = (Disk, String)> {
    assert!(!moments.is_empty(), "nothing was synced");
    moments.iter().zip(0..).flat_map(|(moment, sync)| {
        LOSSES.into_iter().map(move |survivors| {
            let disk = moment.cut_power(survivors, sync);
            (disk, format!("sync {sync}, which leaves {survivors:?}"))
        })
    })
}

#[test]
fn a_power_cut_at_any_sync_loses_nothing_acknowledged_and_splits_no_commit() {
    let (disk, mut before) = (Disk::new(), Contents::default());
    let store = disk.open().unwrap();
    for (number, step) in workload().iter().enumerate() {
        let ((), during) = disk.watch(|| step.take(&store).unwrap());
        let after = before.after(step);
        for (disk, cut) in cuts(&during) {
            let store = disk.open().unwrap_or_else(|error| panic!("step {number}, {cut}: {error}"));
            assert!(before.may_become(&Contents::of(&store), step), "step {number}, {cut}");
            step.take(&store).unwrap();
            assert_eq!(Contents::of(&store), after, "step {number} again, after {cut}");
        }
        assert_eq!(
            Contents::of(&disk.after_power_cut().open().unwrap()),
            after,
            "after step {number}"
        );
        before = after;
    }
}

#[test]
fn a_second_power_cut_during_the_repair_or_one_during_a_shutdown_loses_nothing() {
    let (disk, mut expected) = (Disk::new(), Contents::default());
    let store = disk.open().unwrap();
    for step in &workload()[..6] {
        step.take(&store).unwrap();
        expected = expected.after(step);
    }
    let ((), folding) = disk.watch(|| Step::Fold.take(&store).unwrap());
    let ((), mut moments) = disk.watch(|| store.close().unwrap());
    for moment in [&folding[0], folding.last().unwrap()] {
        let disk = moment.cut_power(Survivors::Headers, 0);
        moments.extend(disk.watch(|| disk.open().unwrap()).1);
    }
    for (disk, cut) in cuts(&moments) {
        assert_eq!(Contents::of(&disk.open().expect(&cut)), expected, "{cut}");
    }
}

#[test]
fn a_power_cut_while_a_store_is_created_leaves_one_that_opens() {
    let disk = Disk::new();
    let (_store, moments) = disk.watch(|| disk.open().unwrap());
    for (disk, cut) in cuts(&moments) {
        assert_eq!(Contents::of(&disk.open().expect(&cut)), Contents::default(), "{cut}");
    }
}

#[test]
fn a_file_that_was_half_made_is_made_again_but_one_that_was_in_use_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join(Table::Journal.file_name());
    fs::write(journal.with_extension("new"), [0; 4096]).unwrap();
    Store::open(folder.path()).unwrap().close().unwrap();
    assert!(!journal.with_extension("new").exists());

    fs::write(journal, [0; 4096]).unwrap();
    assert!(Store::open(folder.path()).is_err());
}
