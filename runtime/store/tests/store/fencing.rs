//! On PostgreSQL, only a tenant's present node can write it.

use std::{
    thread,
    time::{Duration, Instant},
};

use tickcell_model::{api::*, *};
use tickcell_store::{Batch, Postgres, Profile, Store, StoreError, Whereabouts};
use tickcell_testbed::{self as testbed, Cable, Way};

const TENANT: Name = Name::DEFAULT_TENANT;

struct Node {
    store: Store,
    id: NodeId,
}

impl Node {
    fn join(url: &str, lease: Duration) -> Self {
        let (name, own_url, certificate, token_check, version) = Default::default();
        let (state, up_since) = (SchedulerState::Started, Timestamp::MIN);
        let profile =
            Profile { name, url: own_url, certificate, token_check, version, state, up_since };
        let store = Store::postgres(url).unwrap();
        Self { id: store.cluster().unwrap().join(&profile, lease).unwrap(), store }
    }

    fn postgres(&self) -> &Postgres {
        self.store.cluster().unwrap()
    }

    /// Returns whether the tenant was free.
    fn take(&self) -> bool {
        let lease = self.postgres().take_leases(self.id, 1).unwrap().pop();
        lease.map(|lease| self.store.hold(lease)).is_some()
    }

    /// To the tenant's listing, which is one key whoever writes it, and to its journal.
    fn write(&self, number: u64) -> Result<(), StoreError> {
        let (mut batch, at) = (Batch::default(), Timestamp::from_seconds(number as i64));
        batch.add(&TENANT, &Change::Tenant(TenantDef::new(TENANT, at).into()));
        batch.add(&TENANT, &Change::Tally(Tally { last_audit: number, ..Tally::default() }));
        self.store.commit(batch)
    }

    fn read(&self) -> [u64; 2] {
        let mut tally = Tally::default();
        let keep = |change| {
            if let Change::Tally(it) = change {
                tally = it
            }
        };
        self.store.load(&TENANT, keep).unwrap();
        [self.store.tenant(&TENANT).unwrap().unwrap().created_at.seconds() as u64, tally.last_audit]
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_has_lost_its_lease_can_neither_commit_nor_fold_nor_purge() {
    for is_buried in [false, true] {
        let server = testbed::Postgres::start().unwrap();
        let lease = if is_buried { Duration::ZERO } else { Duration::from_secs(3600) };
        let (old, new) = (
            Node::join(&server.url(), lease),
            Node::join(&server.url(), Duration::from_secs(3600)),
        );
        assert!(matches!(new.write(1), Err(StoreError::NotOwner)));
        assert!(old.take() && !new.take());
        old.write(1).unwrap();

        new.postgres().bury_the_expired().unwrap();
        if !is_buried {
            assert_eq!(new.postgres().whereabouts(&TENANT).unwrap(), Whereabouts::With(old.id));
            old.postgres().release(&[old.store.fence(&TENANT).unwrap().unwrap()]).unwrap();
        }
        assert!(new.take());
        assert_eq!(new.read(), [1, 1]);
        new.write(2).unwrap();
        for result in [old.write(3), old.store.fold(), old.store.purge(&TENANT)] {
            assert!(matches!(result, Err(StoreError::NotOwner)), "{result:?}");
        }
        assert_eq!(new.read(), [2, 2]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_with_no_answer_is_stored_and_cannot_arrive_after_a_later_one() {
    let server = testbed::Postgres::start().unwrap();
    let cable = Cable::to(server.address()).unwrap();
    let node = Node::join(&server.url_via(cable.address), Duration::from_secs(1));
    assert!(node.take());
    for (way, number) in [(Way::ToClient, 10), (Way::ToServer, 20)] {
        node.write(number).unwrap();
        let stalled = server
            .query("SELECT array_agg(pid) FROM pg_stat_activity WHERE query LIKE 'WITH node%'");
        cable.stall(way);
        node.write(number + 1).unwrap();
        node.write(number + 2).unwrap();

        cable.mend();
        let left = format!(
            "SELECT count(*) FROM pg_stat_activity WHERE pid = ANY ('{}')",
            stalled.unwrap()
        );
        let deadline = Instant::now() + Duration::from_secs(120);
        while server.query(&left).unwrap() != "0" {
            assert!(Instant::now() < deadline, "the stalled connection has not ended");
        }
        assert_eq!(node.read(), [number + 2; 2]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_is_made_again_brings_back_nothing_that_was_folded_meanwhile() {
    let server = testbed::Postgres::start().unwrap();
    let cable = Cable::to(server.address()).unwrap();
    let node = Node::join(&server.url_via(cable.address), Duration::from_secs(1));
    assert!(node.take());
    node.write(1).unwrap();
    cable.lose_next_answer();
    thread::scope(|scope| {
        let unanswered = scope.spawn(|| node.write(2).unwrap());
        // The format, the listing and two blocks.
        while server.query("SELECT count(*) FROM tickcell_journal").unwrap() != "4" {
            assert!(!unanswered.is_finished());
        }
        node.store.fold().unwrap();
    });
    node.write(3).unwrap();
    node.store.fold().unwrap();

    node.postgres().release(&[node.store.fence(&TENANT).unwrap().unwrap()]).unwrap();
    assert!(node.take());
    assert_eq!(node.read(), [3, 3]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_that_start_together_make_the_tables_once_and_newer_ones_are_refused() {
    let server = testbed::Postgres::start().unwrap();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| Store::postgres(&server.url()).unwrap());
        }
    });
    assert_eq!(server.query("SELECT count(*) FROM tickcell_cluster").unwrap(), "1");
    server.query("UPDATE tickcell_cluster SET schema_version = 2").unwrap();
    assert!(matches!(Store::postgres(&server.url()), Err(StoreError::NewerSchema(2))));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn commits_wait_for_the_disk_though_the_database_is_set_not_to() {
    let server = testbed::Postgres::start().unwrap();
    server.query("ALTER DATABASE postgres SET synchronous_commit = off").unwrap();
    let node = Node::join(&server.url(), Duration::from_secs(3600));
    let refuse = "ALTER TABLE tickcell_journal
        ADD CHECK (current_setting('synchronous_commit') = 'on') NOT VALID";
    server.query(refuse).unwrap();
    assert!(node.take());
    node.write(1).unwrap();
    assert!(server.query("UPDATE tickcell_journal SET value = ''").is_err());
}
