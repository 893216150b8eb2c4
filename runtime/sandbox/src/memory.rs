use std::sync::{Arc, atomic::Ordering};

use tickcell_model::Size;
use wasmtime::{ResourceLimiter, Result};

use crate::{LiveRun, Share};

/// One total for all of a run's memories and tables, which wasmtime's own limiter bounds only one
/// by one. It counts towards its tenant's and the node's too.
pub(crate) struct MemoryMeter {
    limit: usize,
    totals: Option<Totals>,
    /// Memories and tables never shrink, so this is also the peak.
    used: usize,
    refused: Option<Refuser>,
}

pub(crate) struct Totals {
    pub(crate) live: Arc<LiveRun>,
    /// The tenant's.
    pub(crate) quota: Size,
}

/// Whose limit was reached.
#[derive(Clone, Copy)]
pub(crate) enum Refuser {
    Run,
    Tenant(Size),
    Node(Size),
}

impl Totals {
    /// Whether a new run should wait. A tenant that uses nothing never waits for the others.
    pub(crate) fn are_crowded(&self) -> bool {
        let Share { memory, node_memory: (node, limit), .. } = &**self.live.host.share();
        memory.is_crowded(self.quota) || node.is_crowded(*limit) && memory.in_use() > 0
    }

    fn take(&self, bytes: usize) -> Result<(), Refuser> {
        let Share { memory, node_memory: (node, limit), .. } = &**self.live.host.share();
        if !memory.take(bytes, self.quota) {
            return Err(Refuser::Tenant(self.quota));
        }
        if !node.take(bytes, *limit) {
            memory.give_back(bytes);
            return Err(Refuser::Node(*limit));
        }
        Ok(())
    }
}

impl MemoryMeter {
    pub(crate) fn new(limit: Size, totals: Option<Totals>) -> Self {
        Self { limit: limit.bytes(), totals, used: 0, refused: None }
    }

    pub(crate) fn peak(&self) -> Size {
        self.used.into()
    }

    /// `None` for a plugin.
    pub(crate) fn live(&self) -> Option<&LiveRun> {
        self.totals.as_ref().map(|totals| &*totals.live)
    }

    pub(crate) fn refused(&self) -> Option<Refuser> {
        self.refused
    }

    fn grow(&mut self, from: usize, to: usize, maximum: Option<usize>, unit: usize) -> bool {
        let bytes = (to - from).saturating_mul(unit);
        let granted = if bytes > self.limit - self.used {
            Err(Refuser::Run)
        } else if maximum.is_some_and(|maximum| to > maximum) {
            // The growth would fail anyway, and must not be counted.
            return false;
        } else {
            self.totals.as_ref().map_or(Ok(()), |totals| totals.take(bytes))
        };
        self.refused = granted.err().or(self.refused);
        self.used += granted.map_or(0, |()| bytes);
        self.live().inspect(|live| live.memory_used.store(self.used as u64, Ordering::Relaxed));
        granted.is_ok()
    }
}

impl Drop for MemoryMeter {
    fn drop(&mut self) {
        if let Some(share) = self.live().map(|live| live.host.share()) {
            share.memory.give_back(self.used);
            share.node_memory.0.give_back(self.used);
        }
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(self.grow(from, to, maximum, 1))
    }

    fn table_growing(&mut self, from: usize, to: usize, maximum: Option<usize>) -> Result<bool> {
        Ok(self.grow(from, to, maximum, size_of::<usize>()))
    }
}
