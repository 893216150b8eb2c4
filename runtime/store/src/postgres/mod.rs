//! PostgreSQL: a [`Backend`] that several nodes share, and their only coordinator.
//!
//! A node has a row, which it renews, and a [`Lease`] for each of its tenants. A commit is one
//! statement, which locks those rows and writes only if they are still the node's. So whoever takes
//! a tenant over waits for a commit that is under way, and shuts out any later one.

mod address;
mod connection;
mod leases;
mod nodes;
mod notices;
mod restore;
mod schema;
mod snapshot;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use address::Address;
use connection::{Connection, Parameters, Pool};
use itertools::Itertools;
pub use leases::{Lease, Whereabouts};
pub use nodes::{Member, Profile, Pulse, Roll};
pub use notices::Notice;
use parking_lot::{Mutex, RwLock};
pub(crate) use schema::SCHEMA_VERSION;
use snapshot::Transaction;
use tickcell_model::api::NodeId;
use tokio_postgres::Row;

use crate::{Backend, Snapshot, StoreError, Table, Write};

/// For the driver, for folding, for deleting a tenant, and for moving leases.
const WRITERS: usize = 4;
const READERS: usize = 6;
/// For an answer. A node with a longer lease waits for as long as that.
const LEAST_PATIENCE: Duration = Duration::from_secs(5);
/// A commit gets a second more for each so many bytes.
const SLOWEST_RATE: usize = 1 << 20;

pub struct Postgres {
    address: Address,
    writers: Arc<Pool>,
    readers: Arc<Pool>,
    patience: Mutex<Duration>,
    /// Each commit reads it from its beginning to its end. `None` until this has joined as a node.
    standing: RwLock<Option<Standing>>,
    is_closed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
struct Standing {
    node: NodeId,
    epoch: i64,
    /// Whether a commit that has had no answer may yet take effect.
    is_in_doubt: bool,
}

impl Postgres {
    /// Makes the tables if need be. Like all else here, it blocks.
    pub fn connect(url: &str) -> Result<Self, StoreError> {
        let mut address: Address = url.parse()?;
        address.config.application_name(format!("tickcell {:016x}", fastrand::u64(..)));
        schema::make_or_check(&mut Connection::open(&address, LEAST_PATIENCE)?)?;
        Ok(Self {
            writers: Pool::new(&address, WRITERS),
            readers: Pool::new(&address, READERS),
            address,
            patience: Mutex::new(LEAST_PATIENCE),
            standing: RwLock::default(),
            is_closed: AtomicBool::new(false),
        })
    }

    /// Where it is, with no password.
    pub fn place(&self) -> String {
        self.address.to_string()
    }

    fn read(&self, sql: &str, values: Parameters) -> Result<Vec<Row>, StoreError> {
        self.readers.using(self.patience(), |mut connection| connection.query(sql, values))
    }

    /// The statement must do no harm if it is done twice.
    fn write(&self, sql: &str, values: Parameters) -> Result<Vec<Row>, StoreError> {
        self.writers.using(self.patience(), |mut connection| connection.query(sql, values))
    }

    fn patience(&self) -> Duration {
        *self.patience.lock()
    }

    fn check_open(&self) -> Result<(), StoreError> {
        if self.is_closed.load(SeqCst) { Err(StoreError::Closed) } else { Ok(()) }
    }

    fn begin(&self) -> Result<std::rc::Rc<Transaction>, StoreError> {
        self.check_open()?;
        self.readers.using(self.patience(), Transaction::begin)
    }

    fn try_commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        self.reopen(table)?;
        let standing = self.standing.read();
        let (mut connection, _) = self.writers.lend(self.patience())?;
        let result = write_fenced(&mut connection, table, writes, *standing);
        drop((connection, standing));
        if let Err(StoreError::Backend(_)) = result
            && let Some(standing) = &mut *self.standing.write()
        {
            standing.is_in_doubt = true;
        }
        result
    }

    /// Waits for any commit of this node's that is still under way, and shuts out any that is yet
    /// to arrive. Afterwards, what is read back stays true.
    fn settle(&self) -> Result<(), StoreError> {
        if let Some(Standing { node, epoch, is_in_doubt: is_in_doubt @ true }) =
            &mut *self.standing.write()
        {
            *epoch += 1;
            let raise = "UPDATE tickcell_nodes SET epoch = $2 WHERE id = $1 AND epoch < $2";
            self.write(raise, &[&node.0, epoch])?;
            *is_in_doubt = false;
        }
        Ok(())
    }
}

impl Backend for Postgres {
    /// Nothing else writes these keys meanwhile, so one whose connection has broken can be made again.
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        match self.try_commit(table, writes) {
            Err(StoreError::Backend(_)) => self.try_commit(table, writes),
            result => result,
        }
    }

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError> {
        Ok(self.begin()?.of(table))
    }

    fn snapshots(&self) -> Result<[Box<dyn Snapshot>; 2], StoreError> {
        self.begin().map(|transaction| Table::ALL.map(|table| transaction.of(table)))
    }

    fn reopen(&self, _: Table) -> Result<(), StoreError> {
        self.check_open()?;
        let is_in_doubt = self.standing.read().is_some_and(|standing| standing.is_in_doubt);
        if is_in_doubt { self.settle() } else { Ok(()) }
    }

    fn close(&self) -> Result<(), StoreError> {
        self.is_closed.store(true, SeqCst);
        [&self.writers, &self.readers].into_iter().for_each(|pool| pool.close_idle());
        Ok(())
    }
}

fn table_name(table: Table) -> &'static str {
    match table {
        Table::Journal => "tickcell_journal",
        Table::Pages => "tickcell_pages",
    }
}

fn write_fenced(
    connection: &mut Connection,
    table: Table,
    writes: &[Write],
    standing: Option<Standing>,
) -> Result<(), StoreError> {
    // One statement cannot change a row twice.
    let last = BTreeMap::from_iter(writes.iter().map(|it| (&*it.key, it.value.as_deref())));
    let (keys, values): (Vec<_>, Vec<_>) =
        last.iter().filter_map(|(key, value)| Some((*key, (*value)?))).unzip();
    let deletes = Vec::from_iter(last.iter().filter(|(_, it)| it.is_none()).map(|(key, _)| *key));
    let fences = Vec::from_iter(writes.iter().filter_map(|it| Some(it.fence?.0)).unique());
    let (node, epoch) = standing.map(|it| (it.node.0, it.epoch)).unzip();

    let sql = format!(
        "WITH node AS (SELECT FROM tickcell_nodes WHERE id = $1 AND epoch = $2 FOR KEY SHARE),
        leases AS (SELECT FROM tickcell_leases WHERE fence = ANY ($3) ORDER BY fence FOR SHARE),
        fence AS (SELECT ($1 IS NULL OR EXISTS (SELECT FROM node))
            AND (SELECT count(*) FROM leases) = cardinality($3) AS holds),
        puts AS (INSERT INTO {table} SELECT * FROM unnest($4::bytea[], $5::bytea[])
            WHERE (SELECT holds FROM fence) ON CONFLICT (key) DO UPDATE SET value = excluded.value),
        deletes AS (DELETE FROM {table} WHERE key = ANY ($6) AND (SELECT holds FROM fence))
        SELECT FROM fence WHERE holds",
        table = table_name(table)
    );
    let size: usize = values.iter().map(|value| value.len()).sum();
    connection.patience += Duration::from_secs((size / SLOWEST_RATE) as u64);
    let held = connection.query(&sql, &[&node, &epoch, &fences, &keys, &values, &deletes])?;
    if held.is_empty() { Err(StoreError::NotOwner) } else { Ok(()) }
}
