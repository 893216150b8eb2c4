//! What tickcell keeps on disk. A commit is atomic, and is durable when it returns.
//!
//! A [`Store`] writes the stored format over a [`Backend`], which is an ordered key-value store.
//! Changes gather in a [`Batch`], for any number of tenants, and the tenant begins every key.

mod backend;
mod batch;
mod history;
mod keys;
mod ledger;
mod load;
mod record;
mod redb_backend;
mod trim;

use std::path::{Path, PathBuf};

pub use backend::{Backend, Direction, Table, Visit, Write};
pub use batch::Batch;
pub use redb_backend::Redb;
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
    #[error("the store holds a record that cannot be read: {0}")]
    Damaged(String),
    #[error("the store failed: {0}")]
    Backend(String),
}

pub struct Store {
    backend: Box<dyn Backend>,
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
        match backend.get(Table::Definitions, keys::FORMAT)? {
            Some(version) => match record::from_json(&version)? {
                FORMAT_VERSION => {}
                newer => return Err(StoreError::NewerFormat(newer)),
            },
            None => backend.commit(&[Write {
                table: Table::Definitions,
                key: keys::FORMAT.into(),
                value: Some(record::to_json(&FORMAT_VERSION).into()),
            }])?,
        }
        Ok(Self { backend: Box::new(backend) })
    }

    /// After an error, it is unknown whether the batch was stored: [`reopen`](Self::reopen), and
    /// load again to find out.
    pub fn commit(&self, batch: Batch) -> Result<(), StoreError> {
        self.backend.commit(&batch.into_writes())
    }

    pub fn reopen(&self) -> Result<(), StoreError> {
        self.backend.reopen()
    }

    /// Lets go of the data folder. Whatever is asked afterwards fails.
    pub fn close(&self) -> Result<(), StoreError> {
        self.backend.close()
    }
}
