use tickcell_model::Size;
use wasmtime::{ResourceLimiter, Result};

/// One total for all of a run's memories and tables, which wasmtime's own limiter bounds only one
/// by one.
pub(crate) struct MemoryMeter {
    limit: usize,
    /// Memories and tables never shrink, so this is also the peak.
    used: usize,
    refused: bool,
}

impl MemoryMeter {
    pub(crate) fn new(limit: Size) -> Self {
        Self { limit: limit.bytes(), used: 0, refused: false }
    }

    pub(crate) fn peak(&self) -> Size {
        self.used.into()
    }

    pub(crate) fn has_refused(&self) -> bool {
        self.refused
    }

    fn grow(&mut self, from: usize, to: usize, maximum: Option<usize>, unit: usize) -> bool {
        let bytes = (to - from).saturating_mul(unit);
        let fits = bytes <= self.limit - self.used;
        self.refused |= !fits;
        // Past its own maximum the growth would fail anyway, and must not be counted.
        let grows = fits && maximum.is_none_or(|maximum| to <= maximum);
        self.used += if grows { bytes } else { 0 };
        grows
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
