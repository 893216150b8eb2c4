use std::ops::{ControlFlow, Range};

use bytes::Bytes;

use crate::StoreError;

/// Rows that are written together share a table, so that a commit touches few pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// Modules, jobs and triggers, as they were declared.
    Definitions,
    /// All that a firing changes.
    State,
    Runs,
    /// An index of `Runs` by job, with what trimming needs to know of each.
    JobRuns,
    Logs,
    /// Wasm binaries by hash, in chunks.
    Code,
    /// Usage by the hour, and the audit trail.
    Ledger,
}

impl Table {
    pub const ALL: [Self; 7] = [
        Self::Definitions,
        Self::State,
        Self::Runs,
        Self::JobRuns,
        Self::Logs,
        Self::Code,
        Self::Ledger,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Definitions => "definitions",
            Self::State => "state",
            Self::Runs => "runs",
            Self::JobRuns => "job_runs",
            Self::Logs => "logs",
            Self::Code => "code",
            Self::Ledger => "ledger",
        }
    }
}

#[derive(Debug)]
pub struct Write {
    pub table: Table,
    pub key: Vec<u8>,
    /// `None` deletes the row.
    pub value: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    Descending,
}

/// Is shown each key and value of a scan, until it breaks off.
pub type Visit<'a> = dyn FnMut(&[u8], &[u8]) -> Result<ControlFlow<()>, StoreError> + 'a;

/// An ordered key-value store with atomic, durable commits.
pub trait Backend: Send + Sync {
    /// `writes` are in the order of table and key, and no row is among them twice.
    fn commit(&self, writes: &[Write]) -> Result<(), StoreError>;

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

    fn scan(
        &self,
        table: Table,
        keys: Range<&[u8]>,
        direction: Direction,
        visit: &mut Visit,
    ) -> Result<(), StoreError>;

    /// Starts afresh after an error.
    fn reopen(&self) -> Result<(), StoreError>;

    fn close(&self) -> Result<(), StoreError>;
}
