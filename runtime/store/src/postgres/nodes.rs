//! The nodes of a cluster, and what they all go by. Each time here is the database's.

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use serde::{Deserialize, Serialize};
use tickcell_model::{
    CodeHash, PoolDef, Timestamp,
    api::{NodeId, SchedulerState},
};

use super::{LEAST_PATIENCE, Postgres, Standing, connection::Connection};
use crate::{
    StoreError,
    record::{from_json, to_json},
};

const STIR: &str = "NOTIFY tickcell";
/// After the database's own restart, each node has a whole lease in which to come back.
const EXPIRED: &str = "greatest(seen_at, pg_postmaster_start_time()) + lease < now()";

/// What a node says of itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    /// Where the others reach it.
    pub url: String,
    /// The hash of the certificate that it has there.
    pub certificate: Option<CodeHash>,
    /// Tells whether another has the same token for the operator.
    pub token_check: String,
    pub version: String,
    pub state: SchedulerState,
    pub up_since: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: NodeId,
    pub profile: Profile,
    pub seen_at: Timestamp,
    /// It has missed several beats.
    pub is_silent: bool,
    pub has_expired: bool,
    pub tenants: usize,
}

/// The cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roll {
    /// Oldest first.
    pub members: Vec<Member>,
    /// How many tenants have no node.
    pub unowned: usize,
    /// The operator's order, if there has been one, that no run is to start before then.
    pub starts_at: Option<Timestamp>,
    pub shared_pools: Vec<Arc<PoolDef>>,
    pub has_deeds: bool,
}

/// A node's own connection for renewing its row, which nothing else can hold up.
pub struct Pulse {
    postgres: Arc<Postgres>,
    connection: Option<Connection>,
}

impl Postgres {
    /// The key's check that all nodes must pass. It is `own`, if there has been none.
    pub fn key_check(&self, own: &[u8]) -> Result<Vec<u8>, StoreError> {
        let sql = "UPDATE tickcell_cluster SET key_check = coalesce(key_check, $1)
            RETURNING key_check";
        Ok(self.write(sql, &[&own])?.first().map_or(Vec::new(), |row| row.get(0)))
    }

    pub fn now(&self) -> Result<Timestamp, StoreError> {
        Ok(self.read("SELECT now()", &[])?[0].get::<_, SystemTime>(0).into())
    }

    /// This machine's, as the database sees it.
    pub fn own_address(&self) -> Result<Option<IpAddr>, StoreError> {
        Ok(self.read("SELECT inet_client_addr()", &[])?.first().and_then(|row| row.get(0)))
    }

    /// Makes this a node with no tenants. From now on, it commits only while it is one.
    pub fn join(&self, profile: &Profile, lease: Duration) -> Result<NodeId, StoreError> {
        *self.patience.lock() = lease.max(LEAST_PATIENCE);
        let sql = "INSERT INTO tickcell_nodes (application, profile, lease)
            VALUES (current_setting('application_name'), $1, make_interval(secs => $2)) RETURNING id";
        let node = NodeId(self.write(sql, &[&to_json(profile), &lease.as_secs_f64()])?[0].get(0));
        *self.standing.write() = Some(Standing { node, epoch: 0, is_in_doubt: false });
        Ok(node)
    }

    /// Frees its tenants.
    pub fn leave(&self, node: NodeId) -> Result<(), StoreError> {
        self.write("DELETE FROM tickcell_nodes WHERE id = $1", &[&node.0])?;
        self.stir()
    }

    /// Frees the tenants of the nodes that have expired. One that was frozen in the middle of a
    /// statement would keep its locks, so their connections go first.
    pub fn bury_the_expired(&self) -> Result<(), StoreError> {
        let disconnect = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user
            AND application_name IN (SELECT application FROM tickcell_nodes WHERE {EXPIRED})"
        );
        self.write(&disconnect, &[])?;
        self.write(&format!("DELETE FROM tickcell_nodes WHERE {EXPIRED}"), &[])?;
        self.stir()
    }

    /// Orders all nodes to start no run before then.
    pub fn order_start(&self, time: Timestamp) -> Result<(), StoreError> {
        self.write("UPDATE tickcell_cluster SET starts_at = $1", &[&time.micros()])?;
        self.stir()
    }

    /// An order lasts as long as any node does, as a single server's lasts as long as it does.
    pub fn forget_order_if_deserted(&self) -> Result<(), StoreError> {
        let sql = format!(
            "UPDATE tickcell_cluster SET starts_at = NULL
            WHERE NOT EXISTS (SELECT FROM tickcell_nodes WHERE NOT {EXPIRED})"
        );
        self.write(&sql, &[]).map(drop)
    }

    pub fn share_pools(&self, pools: &[Arc<PoolDef>]) -> Result<(), StoreError> {
        self.write("UPDATE tickcell_cluster SET shared_pools = $1", &[&to_json(&pools)])?;
        self.stir()
    }

    /// Has every node look at the cluster now, and not at its next beat.
    pub fn stir(&self) -> Result<(), StoreError> {
        self.write(STIR, &[]).map(drop)
    }

    pub fn roll(&self) -> Result<Roll, StoreError> {
        self.writers.using(self.patience(), |mut connection| roll(&mut connection))
    }

    pub fn pulse(self: &Arc<Self>) -> Pulse {
        Pulse { postgres: self.clone(), connection: None }
    }
}

impl Pulse {
    /// Renews the node's row, unless that is gone. Returns the database's time, with two moments
    /// between which it was taken.
    pub fn renew(
        &mut self,
        node: NodeId,
        profile: &Profile,
        patience: Duration,
    ) -> Result<Option<(Timestamp, [Instant; 2])>, StoreError> {
        let sql = "UPDATE tickcell_nodes SET seen_at = now(), profile = $2 WHERE id = $1
            RETURNING now()";
        self.using(patience, |connection| {
            let sent = Instant::now();
            let renewed = connection.query(sql, &[&node.0, &to_json(profile)])?;
            let time = renewed.first().map(|row| row.get::<_, SystemTime>(0).into());
            Ok(time.map(|time| (time, [sent, Instant::now()])))
        })
    }

    pub fn roll(&mut self, patience: Duration) -> Result<Roll, StoreError> {
        self.using(patience, roll)
    }

    pub fn stir(&mut self, patience: Duration) -> Result<(), StoreError> {
        self.using(patience, |connection| connection.execute(STIR))
    }

    /// Returns early if any node has [stirred](Postgres::stir) the cluster.
    pub fn wait_for_news(&self, longest: Duration) {
        match &self.connection {
            Some(connection) => connection.wait_for_news(longest),
            None => std::thread::sleep(longest),
        }
    }

    fn using<T>(
        &mut self,
        patience: Duration,
        work: impl Fn(&mut Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if let Some(Ok(done)) = self.connection.as_mut().map(&work) {
            return Ok(done);
        }
        self.connection = None;
        let mut connection = Connection::open(&self.postgres.address, patience)?;
        connection.execute("LISTEN tickcell")?;
        work(self.connection.insert(connection))
    }
}

fn roll(connection: &mut Connection) -> Result<Roll, StoreError> {
    let sql = format!(
        "SELECT id, profile, seen_at, seen_at + lease / 3 < now(), {EXPIRED},
            (SELECT count(*) FROM tickcell_leases WHERE node = id),
            (SELECT count(*) FROM tickcell_leases WHERE node IS NULL),
            starts_at, shared_pools, EXISTS (SELECT FROM tickcell_notices WHERE kind = 'deed')
        FROM tickcell_nodes, tickcell_cluster ORDER BY id"
    );
    let rows = connection.query(&sql, &[])?;
    let Some(first) = rows.first() else { return Ok(Roll::default()) };
    let members = rows.iter().map(|row| {
        Ok(Member {
            id: NodeId(row.get(0)),
            profile: from_json(row.get(1))?,
            seen_at: row.get::<_, SystemTime>(2).into(),
            is_silent: row.get(3),
            has_expired: row.get(4),
            tenants: row.get::<_, i64>(5) as usize,
        })
    });
    Ok(Roll {
        members: members.collect::<Result<_, StoreError>>()?,
        unowned: first.get::<_, i64>(6) as usize,
        starts_at: first.get::<_, Option<i64>>(7).map(Timestamp::from_micros),
        shared_pools: first.get::<_, Option<&[u8]>>(8).map_or(Ok(Vec::new()), from_json)?,
        has_deeds: first.get(9),
    })
}
