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

/// The number of one node's lease on one tenant. No two leases have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence(pub(crate) i64);

#[derive(Debug)]
pub struct Write {
    pub key: Vec<u8>,
    /// `None` deletes the entry.
    pub value: Option<Vec<u8>>,
    /// A backend that nodes share refuses the whole commit unless this lease still holds.
    pub fence: Option<Fence>,
}

impl Write {
    pub fn put(key: Vec<u8>, value: Vec<u8>) -> Self {
        Self { key, value: Some(value), fence: None }
    }

    pub fn delete(key: Vec<u8>) -> Self {
        Self { key, value: None, fence: None }
    }

    pub(crate) fn under(self, fence: Option<Fence>) -> Self {
        Self { fence, ..self }
    }
}

/// Keys with their values.
pub type Entries<'a> =
    Box<dyn DoubleEndedIterator<Item = Result<(Vec<u8>, Vec<u8>), StoreError>> + 'a>;

/// An ordered key-value store with atomic, durable commits.
pub trait Backend: Send + Sync {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError>;

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError>;

    /// Of [`Table::ALL`]. This process does not fold meanwhile, but another node may.
    fn snapshots(&self) -> Result<[Box<dyn Snapshot>; 2], StoreError> {
        Ok([self.snapshot(Table::Journal)?, self.snapshot(Table::Pages)?])
    }

    /// Starts afresh after an error. Once it is closed, this fails.
    fn reopen(&self, table: Table) -> Result<(), StoreError>;

    fn close(&self) -> Result<(), StoreError>;
}

/// A table as one commit left it.
pub trait Snapshot {
    fn range(&self, keys: Range<&[u8]>) -> Result<Entries<'_>, StoreError>;
}
