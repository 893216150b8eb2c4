use std::sync::{
    Arc,
    atomic::{AtomicIsize, Ordering::SeqCst},
};

use tickcell_store::{Backend, Postgres, Redb, Snapshot, Store, StoreError, Table, Write};

/// A real backend, which outlives each store, and can be told to take only so many more commits.
#[derive(Clone)]
pub(crate) struct Disk {
    backend: Arc<dyn Backend>,
    commits_left: Arc<AtomicIsize>,
    _server: Option<Arc<tickcell_testbed::Postgres>>,
}

impl Disk {
    pub(crate) fn redb() -> Self {
        let backend = Arc::new(Redb::in_memory().unwrap());
        Self { backend, commits_left: Arc::new(isize::MAX.into()), _server: None }
    }

    pub(crate) fn postgres() -> Self {
        let server = tickcell_testbed::Postgres::start().unwrap();
        let backend = Arc::new(Postgres::connect(&server.url()).unwrap());
        Self { backend, commits_left: Arc::new(isize::MAX.into()), _server: Some(server.into()) }
    }

    /// As a new process would open it.
    pub(crate) fn store(&self) -> Store {
        Store::new(self.clone()).unwrap()
    }

    pub(crate) fn allow_commits(&self, count: isize) {
        self.commits_left.store(count, SeqCst);
    }

    /// But for the format's.
    pub(crate) fn entries(&self, table: Table) -> usize {
        self.snapshot(table).unwrap().range(&[1][..]..&[u8::MAX][..]).unwrap().count()
    }
}

impl Backend for Disk {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        if self.commits_left.fetch_sub(1, SeqCst) <= 0 {
            return Err(StoreError::Backend("on cue".into()));
        }
        self.backend.commit(table, writes)
    }

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError> {
        self.backend.snapshot(table)
    }

    fn snapshots(&self) -> Result<[Box<dyn Snapshot>; 2], StoreError> {
        self.backend.snapshots()
    }

    fn reopen(&self, table: Table) -> Result<(), StoreError> {
        self.backend.reopen(table)
    }

    fn close(&self) -> Result<(), StoreError> {
        Ok(())
    }
}
