//! What tickcell keeps on disk. A commit is atomic, and is durable when it returns.
//!
//! A [`Store`] writes the stored format over a [`Backend`], which is an ordered key-value store.
//! Changes gather in a [`Batch`], and a commit only appends them to their tenants' journals.
//! [`Store::fold`] later sorts them into pages, and no commit waits for that.
//!
//! Several nodes can share a store on [`Postgres`]. Each then works only with the tenants whose
//! [`Lease`]s it holds.

mod backend;
mod backup;
mod batch;
mod block;
mod fold;
mod history;
mod journal;
mod keys;
mod ledger;
mod load;
mod page;
mod postgres;
mod record;
mod redb_backend;
mod trace;
mod trim;
mod view;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use backend::{Backend, Entries, Fence, Snapshot, Table, Write};
pub use backup::{Backup, BackupError};
pub use batch::Batch;
use itertools::Itertools;
use journal::Journal;
use parking_lot::Mutex;
use postgres::SCHEMA_VERSION;
pub use postgres::{Lease, Member, Notice, Postgres, Profile, Pulse, Roll, Whereabouts};
pub use redb_backend::Redb;
use tickcell_model::Name;
pub use trim::Commit;

/// Raised with any change to the keys or the records.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "the data folder {} is in use by another tickcell; stop that one, or choose another folder",
        .0.display()
    )]
    InUse(PathBuf),
    #[error(
        "the store has format {0}, and this tickcell reads up to {FORMAT_VERSION}; upgrade tickcell"
    )]
    NewerFormat(u32),
    #[error(
        "the database's tables are of version {0}, and this tickcell knows up to {SCHEMA_VERSION}; upgrade tickcell"
    )]
    NewerSchema(i32),
    #[error("the store's URL cannot be used: {0}")]
    Address(String),
    #[error("the tenant is no longer with this node")]
    NotOwner,
    #[error("the store's {} is missing or empty; restore the whole data folder", .0.file_name())]
    Incomplete(Table),
    #[error("the store holds a record that cannot be read: {0}")]
    Damaged(String),
    #[error("the store is closed")]
    Closed,
    #[error("the store failed: {0}")]
    Backend(String),
}

pub struct Store {
    backend: Arc<dyn Backend>,
    /// The same, if nodes share it.
    cluster: Option<Arc<Postgres>>,
    leases: Mutex<HashMap<Name, Fence>>,
    /// Of the tenants that have been read or written.
    journals: Mutex<HashMap<Name, Arc<Journal>>>,
    /// While it is held, nothing moves from a journal into pages.
    folding: Mutex<()>,
}

impl Store {
    /// Opens the redb store in a data folder, and creates both if need be.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        Self::new(Redb::open(folder)?)
    }

    /// A store that is gone with the process.
    pub fn in_memory() -> Result<Self, StoreError> {
        Self::new(Redb::in_memory()?)
    }

    /// Connects to a store that nodes share, and makes its tables if need be. It blocks, so async
    /// code has to call it through `spawn_blocking`.
    pub fn postgres(url: &str) -> Result<Self, StoreError> {
        Self::shared(Postgres::connect(url)?)
    }

    pub fn new(backend: impl Backend + 'static) -> Result<Self, StoreError> {
        Self::over(Arc::new(backend), None)
    }

    fn shared(postgres: Postgres) -> Result<Self, StoreError> {
        let postgres = Arc::new(postgres);
        Self::over(postgres.clone(), Some(postgres))
    }

    fn over(backend: Arc<dyn Backend>, cluster: Option<Arc<Postgres>>) -> Result<Self, StoreError> {
        check_format(&*backend)?;
        let (leases, journals, folding) = Default::default();
        Ok(Self { backend, cluster, leases, journals, folding })
    }

    /// `None` unless nodes share this store.
    pub fn cluster(&self) -> Option<&Arc<Postgres>> {
        self.cluster.as_ref()
    }

    /// Lets this node read and write a tenant. Nothing that it has loaded before may be committed.
    pub fn hold(&self, Lease { tenant, fence }: Lease) {
        let mut journals = self.journals.lock();
        journals.remove(&tenant);
        self.leases.lock().insert(tenant, fence);
    }

    pub fn let_go(&self, tenant: &Name) {
        let mut journals = self.journals.lock();
        journals.remove(tenant);
        self.leases.lock().remove(tenant);
    }

    /// One thread at a time may commit for a tenant. After an error, it is unknown whether the
    /// batch was stored: [`reopen`](Self::reopen), and load again to find out.
    pub fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let (mut writes, (listings, blocks)) = (Vec::new(), batch.finish());
        for (tenant, listing) in listings {
            writes.push(listing.under(self.fence(&tenant)?));
        }
        let journals: Vec<_> =
            blocks.iter().map(|(tenant, _)| self.journal(tenant)).try_collect()?;
        writes
            .extend(journals.iter().zip(blocks).map(|(journal, (_, block))| journal.append(block)));
        let result = self.backend.commit(Table::Journal, &writes);
        journals.iter().for_each(|journal| journal.see_commit_return());
        result
    }

    pub fn reopen(&self) -> Result<(), StoreError> {
        Table::ALL.into_iter().try_for_each(|table| self.backend.reopen(table))
    }

    /// Lets go of the data folder. Whatever is asked afterwards fails.
    pub fn close(&self) -> Result<(), StoreError> {
        self.backend.close()
    }

    /// `None` unless nodes share this store.
    pub fn fence(&self, tenant: &Name) -> Result<Option<Fence>, StoreError> {
        let held = |_| self.leases.lock().get(tenant).copied().ok_or(StoreError::NotOwner);
        self.cluster.as_ref().map(held).transpose()
    }

    fn journal(&self, tenant: &Name) -> Result<Arc<Journal>, StoreError> {
        if let Some(journal) = self.journals.lock().get(tenant) {
            return Ok(journal.clone());
        }
        // No other tenant's commit waits for this.
        let opened = Journal::open(&*self.backend, tenant, self.fence(tenant)?)?;
        let mut journals = self.journals.lock();
        if self.fence(tenant)? != opened.fence {
            return Err(StoreError::NotOwner);
        }
        Ok(journals.entry(tenant.clone()).or_insert_with(|| Arc::new(opened)).clone())
    }
}

/// Both tables carry the version, so that the loss of either is noticed.
fn check_format(backend: &dyn Backend) -> Result<(), StoreError> {
    let (mut unmarked, mut is_used) = (Vec::new(), false);
    for table in Table::ALL {
        let snapshot = backend.snapshot(table)?;
        let mut entries = snapshot.range(keys::FORMAT..keys::LAST)?;
        match entries.next().transpose()?.filter(|(key, _)| key == keys::FORMAT) {
            Some((_, version)) => match record::from_json(&version)? {
                FORMAT_VERSION => is_used |= entries.next().is_some(),
                newer => return Err(StoreError::NewerFormat(newer)),
            },
            None => unmarked.push(table),
        }
    }
    let mark = [Write::put(keys::FORMAT.into(), record::to_json(&FORMAT_VERSION))];
    unmarked.into_iter().try_for_each(|table| match is_used {
        true => Err(StoreError::Incomplete(table)),
        false => backend.commit(table, &mark),
    })
}
