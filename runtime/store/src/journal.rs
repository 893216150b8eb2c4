//! A tenant's changes that are not yet in pages: numbered blocks, in the order of their commits.
//!
//! A commit only appends. Whoever reads sorts what has come since the last reader into a segment.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use tickcell_model::Name;

use crate::{
    Backend, Fence, StoreError, Table, Write,
    block::{self, Row},
    keys,
    record::damaged,
};

/// Bounds the memory that folding takes.
const MAX_SEGMENT_SIZE: usize = 16 << 20;

pub(crate) struct Journal {
    pub(crate) tenant: Name,
    /// What it knows is true only under this lease, so all that it leads to is written under it.
    pub(crate) fence: Option<Fence>,
    /// The next block's number. A commit that fails may leave a gap.
    next: AtomicU64,
    /// The commits of the blocks before this one have returned. A later one may be made again, so
    /// it must not be folded and deleted yet, even if it can be seen.
    returned: AtomicU64,
    /// The blocks before this one are in pages.
    folded: AtomicU64,
    /// The bytes of rows that this process has added, and not yet folded.
    backlog: AtomicUsize,
    /// Oldest first.
    segments: Mutex<Vec<Arc<Segment>>>,
}

/// The last row for each key in some blocks, in the order of the keys.
pub(crate) struct Segment {
    pub(crate) blocks: Range<u64>,
    pub(crate) rows: Vec<Row>,
    /// Of the blocks, which the rows keep in memory.
    size: usize,
}

impl Journal {
    pub(crate) fn open(
        backend: &dyn Backend,
        tenant: &Name,
        fence: Option<Fence>,
    ) -> Result<Self, StoreError> {
        let (start, end) = (keys::of_tenant(tenant, &[]), keys::end_of_tenant(tenant));
        let last = backend.snapshot(Table::Journal)?.range(&*start..&*end)?.next_back();
        let last = last.map(|entry| block_number(tenant, &entry?.0)).transpose()?;
        let next = last.map_or(0, |last| last + 1);
        Ok(Self {
            tenant: tenant.clone(),
            fence,
            next: next.into(),
            returned: next.into(),
            folded: 0.into(),
            backlog: 0.into(),
            segments: Mutex::default(),
        })
    }

    pub(crate) fn append(&self, block: Vec<u8>) -> Write {
        self.backlog.fetch_add(block::size_of_rows(&block), SeqCst);
        Write::put(self.key(self.next.fetch_add(1, SeqCst)), block).under(self.fence)
    }

    pub(crate) fn see_commit_return(&self) {
        self.returned.store(self.next.load(SeqCst), SeqCst);
    }

    pub(crate) fn backlog(&self) -> usize {
        self.backlog.load(SeqCst)
    }

    pub(crate) fn reduce_backlog(&self, bytes: usize) {
        self.backlog.fetch_sub(bytes, SeqCst);
    }

    /// The number before which there are blocks to fold, if there are any.
    pub(crate) fn unfolded_end(&self) -> Option<u64> {
        Some(self.returned.load(SeqCst)).filter(|&end| end > self.folded.load(SeqCst))
    }

    /// All that has been committed, oldest first.
    pub(crate) fn segments(&self, backend: &dyn Backend) -> Result<Vec<Arc<Segment>>, StoreError> {
        let (mut segments, end) = (self.segments.lock(), self.returned.load(SeqCst));
        while let Some(mut new) = self.read(backend, &segments, end)? {
            // Each is more than twice the next, so there are few, and no row is merged often.
            while let Some(old) = segments.pop_if(|old| {
                old.blocks.end == new.blocks.start
                    && old.size <= 2 * new.size
                    && old.size + new.size <= MAX_SEGMENT_SIZE
            }) {
                let (blocks, size) = (old.blocks.start..new.blocks.end, old.size + new.size);
                new =
                    Segment::new(blocks, old.rows.iter().cloned().chain(new.rows).collect(), size);
            }
            segments.push(Arc::new(new));
        }
        Ok(segments.clone())
    }

    pub(crate) fn oldest(&self, backend: &dyn Backend) -> Result<Option<Arc<Segment>>, StoreError> {
        let mut segments = self.segments.lock();
        if segments.is_empty() {
            segments.extend(self.read(backend, &[], self.returned.load(SeqCst))?.map(Arc::new));
        }
        Ok(segments.first().cloned())
    }

    /// Call this once the blocks before `end` are deleted.
    pub(crate) fn forget_before(&self, end: u64) {
        let mut segments = self.segments.lock();
        self.folded.store(end, SeqCst);
        // One that has grown meanwhile is folded again, which changes nothing twice.
        segments.retain(|segment| segment.blocks.end > end);
    }

    pub(crate) fn key(&self, number: u64) -> Vec<u8> {
        keys::of_tenant(&self.tenant, &number.to_be_bytes())
    }

    /// The blocks that follow `known` and come before `end`, as far as a segment holds them.
    fn read(
        &self,
        backend: &dyn Backend,
        known: &[Arc<Segment>],
        end: u64,
    ) -> Result<Option<Segment>, StoreError> {
        let start = known.last().map_or(self.folded.load(SeqCst), |last| last.blocks.end);
        if start >= end {
            return Ok(None);
        }
        let (mut blocks, mut rows, mut size) = (None::<Range<u64>>, Vec::new(), 0);
        for entry in backend.snapshot(Table::Journal)?.range(&*self.key(start)..&*self.key(end))? {
            let (key, block) = entry?;
            let number = block_number(&self.tenant, &key)?;
            // Its blocks are deleted by counting, and a damaged number may leave a gap of any size.
            if blocks.as_ref().is_some_and(|blocks| blocks.end != number) {
                break;
            }
            blocks = Some(blocks.map_or(number, |blocks| blocks.start)..number + 1);
            rows.append(&mut block::rows(&block)?);
            size += block::size_of_rows(&block);
            if size >= MAX_SEGMENT_SIZE {
                break;
            }
        }
        // Within a kind, rows come in long ascending runs, which the next sort makes use of.
        rows.sort_by_key(|row| row.key()[0]);
        Ok(blocks.map(|blocks| Segment::new(blocks, rows, size)))
    }
}

fn block_number(tenant: &Name, key: &[u8]) -> Result<u64, StoreError> {
    let number = key[tenant.as_str().len() + 1..].try_into().map(i64::from_be_bytes).ok();
    let number = number.and_then(|number| u64::try_from(number).ok());
    number.ok_or_else(|| damaged(format!("{} is not the key of a block", key.escape_ascii())))
}

impl Segment {
    fn new(blocks: Range<u64>, mut rows: Vec<Row>, size: usize) -> Self {
        rows.sort_by(|a, b| a.key().cmp(b.key()));
        rows.dedup_by(|later, kept| {
            let is_same = later.key() == kept.key();
            if is_same {
                std::mem::swap(later, kept);
            }
            is_same
        });
        Self { blocks, rows, size }
    }
}
