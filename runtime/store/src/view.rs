//! Reading a tenant's rows: its pages, under what its journal has changed since.

use std::{cmp::Ordering, ops::Range, sync::Arc};

use itertools::{Either, Itertools};
use tickcell_model::Name;

use crate::{
    Snapshot, Store, StoreError, Table,
    block::{self, Row},
    journal::Segment,
    keys,
};

type Rows<'a> = Box<dyn Iterator<Item = Result<Row, StoreError>> + 'a>;

/// It has all that was committed before it was made.
pub(crate) struct View {
    tenant: Name,
    segments: Vec<Arc<Segment>>,
    pages: Box<dyn Snapshot>,
}

#[derive(Clone, Copy)]
enum Direction {
    Ascending,
    Descending,
}

impl Store {
    pub(crate) fn view(&self, tenant: &Name) -> Result<View, StoreError> {
        // In this order, a row that is being folded is seen twice, and not missed.
        let segments = self.journal(tenant)?.segments(&*self.backend)?;
        Ok(View { tenant: tenant.clone(), segments, pages: self.backend.snapshot(Table::Pages)? })
    }
}

impl View {
    pub(crate) fn get(&self, key: Vec<u8>) -> Result<Option<Row>, StoreError> {
        self.ascending(key.clone()..keys::after(key))?.next().transpose()
    }

    pub(crate) fn ascending(&self, keys: Range<Vec<u8>>) -> Result<Rows<'_>, StoreError> {
        self.scan(keys, Direction::Ascending)
    }

    pub(crate) fn descending(&self, keys: Range<Vec<u8>>) -> Result<Rows<'_>, StoreError> {
        self.scan(keys, Direction::Descending)
    }

    fn scan(&self, keys: Range<Vec<u8>>, direction: Direction) -> Result<Rows<'_>, StoreError> {
        let mut rows = self.in_pages(keys.clone(), direction)?;
        for segment in &self.segments {
            let newer = &segment.rows[within(&segment.rows, &keys)];
            if newer.is_empty() {
                continue;
            }
            let merged = direction.apply(newer.iter()).merge_join_by(rows, move |new, old| {
                old.as_ref().map_or(Ordering::Greater, |old| direction.order(new, old))
            });
            rows = Box::new(merged.filter_map(|rows| block::prevailing(rows, Ok)));
        }
        Ok(rows)
    }

    fn in_pages(&self, keys: Range<Vec<u8>>, direction: Direction) -> Result<Rows<'_>, StoreError> {
        let [start, end] = [&keys.start, &keys.end].map(|key| keys::of_tenant(&self.tenant, key));
        let end_of_tenant = keys::end_of_tenant(&self.tenant);
        let last_page = self.pages.range(&*end..&*end_of_tenant)?.next().transpose()?;
        let end = last_page.map_or(end_of_tenant, |(bound, _)| keys::after(bound));
        let pages = self.pages.range(&*keys::after(start).min(end.clone())..&*end)?;
        let rows = direction.apply(pages).map(move |page| {
            let mut rows = block::rows(&page?.1)?;
            let wanted = within(&rows, &keys);
            rows.truncate(wanted.end);
            rows.drain(..wanted.start);
            Ok(direction.apply(rows.into_iter()))
        });
        Ok(Box::new(rows.flatten_ok()))
    }
}

impl Direction {
    fn apply<T>(self, items: impl DoubleEndedIterator<Item = T>) -> impl Iterator<Item = T> {
        match self {
            Self::Ascending => Either::Left(items),
            Self::Descending => Either::Right(items.rev()),
        }
    }

    fn order(self, a: &Row, b: &Row) -> Ordering {
        match self {
            Self::Ascending => a.key().cmp(b.key()),
            Self::Descending => b.key().cmp(a.key()),
        }
    }
}

fn within(rows: &[Row], keys: &Range<Vec<u8>>) -> Range<usize> {
    let place = |key: &[u8]| rows.partition_point(|row| row.key() < key);
    let start = place(&keys.start);
    start..place(&keys.end).max(start)
}
