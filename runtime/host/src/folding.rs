//! The thread that folds the store's journals into its pages.

use std::{
    io,
    sync::{Arc, Weak},
    thread::{self, Thread},
    time::Duration,
};

use tickcell_model::Size;
use tickcell_store::{Store, StoreError};

/// The longer it is, the more changes to one page are written at once.
const INTERVAL: Duration = Duration::from_secs(5);
/// With this much in a tenant's journal, folding does not wait for the interval.
const LARGE_BACKLOG: Size = Size::mib(64);
/// Whoever reads a tenant's history, or loads it, has its journal in memory.
const MAX_BACKLOG: Size = Size::mib(256);

pub(crate) struct Folding(Thread);

impl Folding {
    /// The thread ends with the store.
    pub(crate) fn start(store: &Arc<Store>) -> io::Result<Self> {
        let store = Arc::downgrade(store);
        let thread = thread::Builder::new().name("tickcell-folding".into());
        Ok(Self(thread.spawn(move || keep_folded(&store))?.thread().clone()))
    }

    /// Folds at once if a tenant's backlog is large. Returns whether that is still enough.
    pub(crate) fn keep_up_with(&self, backlog: usize) -> bool {
        if backlog > LARGE_BACKLOG.bytes() {
            self.0.unpark();
        }
        backlog <= MAX_BACKLOG.bytes()
    }
}

fn keep_folded(store: &Weak<Store>) {
    loop {
        thread::park_timeout(INTERVAL);
        match store.upgrade().map(|store| store.fold()) {
            None => return,
            Some(Ok(()) | Err(StoreError::Closed | StoreError::NotOwner)) => {}
            Some(Err(error)) => {
                tracing::error!("{error}; its journal grows until that is mended");
                // A large backlog would have it try again at once.
                thread::sleep(INTERVAL);
            }
        }
    }
}
