//! Rows, packed one after another and compressed. The journal and the pages both hold these.
//!
//! A row is its key's length in two bytes, its value's in four, its key, and its value. No value
//! is empty, so a row without one deletes its key.

use bytes::Bytes;
use itertools::EitherOrBoth;

use crate::{StoreError, keys, record::damaged};

const HEADER: usize = size_of::<u16>() + size_of::<u32>();

#[derive(Clone)]
pub(crate) struct Row(Bytes);

impl Row {
    pub(crate) fn key(&self) -> &[u8] {
        &self.0[HEADER..][..u16::from_le_bytes([self.0[0], self.0[1]]).into()]
    }

    pub(crate) fn value(&self) -> &[u8] {
        &self.0[HEADER + self.key().len()..]
    }

    pub(crate) fn deletes(&self) -> bool {
        self.value().is_empty()
    }

    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }
}

/// The rows of a block that is being made.
#[derive(Debug, Default)]
pub(crate) struct Block(Vec<u8>);

impl Block {
    pub(crate) fn size(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn push(&mut self, key: &[u8], value: &[u8]) {
        self.0.extend(u16::try_from(key.len()).expect("keys are short").to_le_bytes());
        self.0.extend(u32::try_from(value.len()).expect("values are limited").to_le_bytes());
        self.0.extend_from_slice(key);
        self.0.extend_from_slice(value);
    }

    /// Leaves it empty.
    pub(crate) fn compress(&mut self) -> Vec<u8> {
        let compressed = lz4_flex::block::compress_prepend_size(&self.0);
        self.0.clear();
        compressed
    }
}

/// What a compressed block will take again.
pub(crate) fn size_of_rows(compressed: &[u8]) -> usize {
    lz4_flex::block::uncompressed_size(compressed).map_or(0, |(size, _)| size)
}

pub(crate) fn rows(compressed: &[u8]) -> Result<Vec<Row>, StoreError> {
    let mut rest =
        Bytes::from(lz4_flex::block::decompress_size_prepended(compressed).map_err(damaged)?);
    let mut rows = Vec::new();
    while !rest.is_empty() {
        let size = rest.first_chunk().map(|&[a, b, c, d, e, f]| {
            let (key, value) = (u16::from_le_bytes([a, b]), u32::from_le_bytes([c, d, e, f]));
            (key, HEADER + usize::from(key) + value as usize)
        });
        let size = size.filter(|&(key, size)| key > 0 && size <= rest.len());
        let row = Row(rest.split_to(size.ok_or_else(|| damaged("a row is cut short"))?.1));
        // No page could hold it, as a page's bound comes after all of its kind.
        if row.key().starts_with(keys::LAST) {
            return Err(damaged("unknown kind of row"));
        }
        rows.push(row);
    }
    Ok(rows)
}

/// Of a newer and an older row with one key, or either alone, the one that holds.
pub(crate) fn prevailing<T>(rows: EitherOrBoth<&Row, T>, wrap: fn(Row) -> T) -> Option<T> {
    match rows {
        EitherOrBoth::Left(new) | EitherOrBoth::Both(new, _) => {
            (!new.deletes()).then(|| wrap(new.clone()))
        }
        EitherOrBoth::Right(old) => Some(old),
    }
}
