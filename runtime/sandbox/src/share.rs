//! A tenant's share of the node: its turns on the processors, its memory and its connections.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use tickcell_egress::{Egress, Lookups};
use tickcell_model::Size;
use tokio::sync::Semaphore;

use crate::{Sandbox, slices::Gate};

/// Each takes a file descriptor of the process. Further requests wait.
const MAX_CONNECTIONS: usize = 128;

pub struct Share {
    is_alone: AtomicBool,
    first_slices: Gate,
    pub(crate) later_slices: Gate,
    pub(crate) compile_turn: Arc<Semaphore>,
    pub(crate) memory: Pool,
    pub(crate) connections: Arc<Semaphore>,
    pub(crate) lookups: Lookups,
    pub(crate) egress: Arc<Egress>,
    /// Of all tenants, with its limit.
    pub(crate) node_memory: (Arc<Pool>, Size),
}

/// Bytes of guests' memory that are in use.
#[derive(Default)]
pub(crate) struct Pool(AtomicUsize);

impl Sandbox {
    pub fn new_share(&self) -> Share {
        let processors = self.processors;
        Share {
            is_alone: AtomicBool::new(false),
            first_slices: Gate::new(2 * processors),
            later_slices: Gate::new(processors),
            compile_turn: Arc::new(Semaphore::new(1)),
            memory: Pool::default(),
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            lookups: Lookups::default(),
            egress: self.egress.clone(),
            node_memory: self.memory.clone(),
        }
    }
}

impl Share {
    /// Whether there is no other tenant.
    pub fn set_alone(&self, is_alone: bool) {
        self.is_alone.store(is_alone, Ordering::Relaxed);
    }

    /// For a run's first slice. A tenant that is alone saves the queueing.
    pub(crate) fn first_gate(&self) -> Option<&Gate> {
        (!self.is_alone.load(Ordering::Relaxed)).then_some(&self.first_slices)
    }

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
