//! Real redb, which outlives each process, and fails a commit on cue.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use redb::backends::InMemoryBackend;
use tickcell_store::{Backend, Redb, Snapshot, StoreError, Table, Write};

/// What becomes of a commit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cue {
    Works,
    FailsUnstored,
    FailsThoughStored,
}

#[derive(Clone)]
pub(crate) struct Disk {
    redb: Arc<Redb>,
    cues: Arc<Mutex<VecDeque<Cue>>>,
}

impl Disk {
    pub(crate) fn new() -> Self {
        // Unlike `Redb::in_memory`, this has a cache, which saves a third of the time.
        Self {
            redb: Arc::new(Redb::over(|_| InMemoryBackend::new()).unwrap()),
            cues: Arc::default(),
        }
    }

    /// The first commits that `work` makes follow `cues`, and all others work.
    pub(crate) fn cued<T>(&self, cues: &[Cue], work: impl FnOnce() -> T) -> T {
        self.cues.lock().unwrap().extend(cues);
        let result = work();
        self.cues.lock().unwrap().clear();
        result
    }
}

impl Backend for Disk {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        let cue = self.cues.lock().unwrap().pop_front().unwrap_or(Cue::Works);
        if cue != Cue::FailsUnstored {
            self.redb.commit(table, writes).unwrap();
        }
        if cue == Cue::Works { Ok(()) } else { Err(StoreError::Backend("on cue".into())) }
    }

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError> {
        self.redb.snapshot(table)
    }

    /// redb itself has seen no error.
    fn reopen(&self, _: Table) -> Result<(), StoreError> {
        Ok(())
    }

    fn close(&self) -> Result<(), StoreError> {
        self.redb.close()
    }
}
