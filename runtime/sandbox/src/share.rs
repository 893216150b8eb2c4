//! A tenant's share of the node: its turns on the processors, its memory and its connections.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use tickcell_egress::Lookups;
use tickcell_model::Size;
use tokio::sync::Semaphore;

use crate::{Sandbox, slices::Gate};

/// Each takes a file descriptor of the process. Further requests wait.
const MAX_CONNECTIONS: usize = 128;

pub struct Share {
    /// For a run's first slice. The operator's own tenant has none, and saves the queueing.
    pub(crate) first_slices: Option<Gate>,
    pub(crate) later_slices: Gate,
    pub(crate) memory: Pool,
    pub(crate) connections: Arc<Semaphore>,
    pub(crate) lookups: Lookups,
}

/// Bytes of guests' memory that are in use.
#[derive(Default)]
pub(crate) struct Pool(AtomicUsize);

impl Sandbox {
    pub fn new_share(is_the_operators: bool) -> Share {
        let processors = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Share {
            first_slices: (!is_the_operators).then(|| Gate::new(2 * processors)),
            later_slices: Gate::new(processors),
            memory: Pool::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            lookups: Lookups::default(),
        }
    }
}

impl Share {
    pub fn memory_in_use(&self) -> Size {
        self.memory.in_use().into()
    }
}

impl Pool {
    pub(crate) fn in_use(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn take(&self, bytes: usize, limit: Size) -> bool {
        let more = |used: usize| Some(used + bytes).filter(|&total| total <= limit.bytes());
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, more).is_ok()
    }

    pub(crate) fn give_back(&self, bytes: usize) {
        self.0.fetch_sub(bytes, Ordering::Relaxed);
    }

    /// The last quarter is for the runs that are live to grow into.
    pub(crate) fn is_crowded(&self, limit: Size) -> bool {
        self.in_use() > limit.bytes() / 4 * 3
    }
}
