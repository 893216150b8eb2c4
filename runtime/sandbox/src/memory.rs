use std::sync::Arc;

use tickcell_model::Size;
use wasmtime::{ResourceLimiter, Result};

use crate::{Share, share::Pool};

/// One total for all of a run's memories and tables, which wasmtime's own limiter bounds only one
/// by one. It counts towards its tenant's and the node's too.
pub(crate) struct MemoryMeter {
    limit: usize,
    totals: Option<Totals>,
    /// Memories and tables never shrink, so this is also the peak.
    used: usize,
    refused: Option<Refuser>,
}

#[derive(Clone)]
pub(crate) struct Totals {
    pub(crate) tenant: (Arc<Share>, Size),
    pub(crate) node: (Arc<Pool>, Size),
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
        let Self { tenant: (share, quota), node: (node, limit) } = self;
        share.memory.is_crowded(*quota) || node.is_crowded(*limit) && share.memory.in_use() > 0
    }

    fn take(&self, bytes: usize) -> Result<(), Refuser> {
        let Self { tenant: (share, quota), node: (node, limit) } = self;
        if !share.memory.take(bytes, *quota) {
            return Err(Refuser::Tenant(*quota));
        }
        if !node.take(bytes, *limit) {
            share.memory.give_back(bytes);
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
        granted.is_ok()
    }
}

impl Drop for MemoryMeter {
    fn drop(&mut self) {
        if let Some(Totals { tenant: (share, _), node: (node, _) }) = &self.totals {
            share.memory.give_back(self.used);
            node.give_back(self.used);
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
