use std::ops::Range;

use crate::StoreError;

/// No commit spans the two, so neither has to wait for the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// The list of tenants, and each one's latest changes. It is small, and written all the time.
    Journal,
    /// All the rest, in the order of its keys.
    Pages,
}

impl Table {
    pub const ALL: [Self; 2] = [Self::Journal, Self::Pages];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::Journal => "journal.redb",
            Self::Pages => "tickcell.redb",
        }
    }
}

#[derive(Debug)]
pub struct Write {
    pub key: Vec<u8>,
    /// `None` deletes the entry.
    pub value: Option<Vec<u8>>,
}

impl Write {
    pub fn put(key: Vec<u8>, value: Vec<u8>) -> Self {
        Self { key, value: Some(value) }
    }

    pub fn delete(key: Vec<u8>) -> Self {
        Self { key, value: None }
    }
}

/// Keys with their values.
pub type Entries<'a> =
    Box<dyn DoubleEndedIterator<Item = Result<(Vec<u8>, Vec<u8>), StoreError>> + 'a>;

/// An ordered key-value store with atomic, durable commits.
pub trait Backend: Send + Sync {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError>;

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError>;

    /// Starts afresh after an error. Once it is closed, this fails.
    fn reopen(&self, table: Table) -> Result<(), StoreError>;

    fn close(&self) -> Result<(), StoreError>;
}

/// A table as one commit left it.
pub trait Snapshot {
    fn range(&self, keys: Range<&[u8]>) -> Result<Entries<'_>, StoreError>;
}
