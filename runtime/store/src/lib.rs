//! What tickcell keeps on disk. A commit is atomic, and is durable when it returns.
//!
//! A [`Store`] writes the stored format over a [`Backend`], which is an ordered key-value store.
//! Changes gather in a [`Batch`], and a commit only appends them to their tenants' journals.
//! [`Store::fold`] later sorts them into pages, and no commit waits for that.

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

pub use backend::{Backend, Entries, Snapshot, Table, Write};
pub use backup::{Backup, BackupError};
pub use batch::Batch;
use journal::Journal;
use parking_lot::Mutex;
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
    backend: Box<dyn Backend>,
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

    pub fn new(backend: impl Backend + 'static) -> Result<Self, StoreError> {
        check_format(&backend)?;
        Ok(Self { backend: Box::new(backend), journals: Mutex::default(), folding: Mutex::new(()) })
    }

    /// One thread at a time may commit for a tenant. After an error, it is unknown whether the
    /// batch was stored: [`reopen`](Self::reopen), and load again to find out.
    pub fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        let (mut writes, blocks) = batch.finish();
        for (tenant, block) in blocks {
            writes.push(self.journal(&tenant)?.append(block));
        }
        self.backend.commit(Table::Journal, &writes)
    }

    pub fn reopen(&self) -> Result<(), StoreError> {
        Table::ALL.into_iter().try_for_each(|table| self.backend.reopen(table))
    }

    /// Lets go of the data folder. Whatever is asked afterwards fails.
    pub fn close(&self) -> Result<(), StoreError> {
        self.backend.close()
    }

    fn journal(&self, tenant: &Name) -> Result<Arc<Journal>, StoreError> {
        let mut journals = self.journals.lock();
        if !journals.contains_key(tenant) {
            journals.insert(tenant.clone(), Arc::new(Journal::open(&*self.backend, tenant)?));
        }
        Ok(journals[tenant].clone())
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
