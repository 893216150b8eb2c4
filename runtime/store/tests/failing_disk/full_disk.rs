use crate::{
    contents::Contents,
    disk::Disk,
    workload::{Step, workload},
};

#[test]
fn a_disk_that_fills_up_at_any_point_loses_nothing_acknowledged_and_works_once_reopened() {
    let (original, mut before) = (Disk::new(), Contents::default());
    let store = original.open().unwrap();
    for (number, step) in workload().iter().enumerate() {
        let after = before.after(step);
        for room in 0.. {
            let disk = original.after_power_cut();
            let store = disk.open().unwrap();
            // A store folds only the tenants that it has read or written.
            assert_eq!(Contents::of(&store), before);
            disk.fill_up_after(room);
            if step.take(&store).is_ok() {
                assert!(room > 0, "step {number} needs no space");
                let found = Contents::of(&disk.after_power_cut().open().unwrap());
                assert_eq!(found, after, "step {number} hides a failure after {room}");
                break;
            }
            let place = format!("step {number}, with room for {room}");
            // The host tries this every second.
            store.reopen().ok();
            disk.free_space();
            store.reopen().expect(&place);
            let found = Contents::of(&store);
            assert!(before.may_become(&found, step), "{place}");
            // The host acts on what it finds, so that must be as durable as any commit.
            let durable = Contents::of(&disk.after_power_cut().open().unwrap());
            assert!(durable == found || matches!(step, Step::Purge), "{place}");
            step.take(&store).expect(&place);
            assert_eq!(Contents::of(&store), after, "{place}");
        }
        step.take(&store).unwrap();
        before = after;
    }
}

#[test]
fn a_disk_that_fills_up_while_a_store_is_created_leaves_one_that_opens() {
    for room in 0.. {
        let disk = Disk::new();
        disk.fill_up_after(room);
        if disk.open().is_ok() {
            return assert!(room > 0);
        }
        disk.free_space();
        let store = disk.open().unwrap_or_else(|error| panic!("with room for {room}: {error}"));
        assert_eq!(Contents::of(&store), Contents::default());
    }
}
