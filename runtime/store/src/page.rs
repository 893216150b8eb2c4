//! Pages: a tenant's rows in the order of their keys, cut into blocks.
//!
//! A page is stored under its bound, and holds the keys from the bound before it up to its own.
//! None holds rows of two kinds.

use itertools::Itertools;
use tickcell_model::Name;

use crate::{
    Snapshot, StoreError, Write,
    block::{self, Block, Row},
    keys,
};

/// Before it is compressed. Reading one row unpacks this much, and changing one writes it.
const PAGE_SIZE: usize = 16 << 10;
/// So that a commit of pages does not keep the disk from the journal for long.
pub(crate) const MAX_COMMIT_SIZE: usize = 128 << 10;

pub(crate) fn commit_size(writes: &[Write]) -> usize {
    writes.iter().map(|write| write.key.len() + write.value.as_ref().map_or(0, Vec::len)).sum()
}

/// Takes about a commit's worth from the front of `changes`, which are in order, and returns the
/// writes that put them into their pages. Those must be committed together.
pub(crate) fn rewrite(
    pages: &dyn Snapshot,
    tenant: &Name,
    changes: &mut &[Row],
) -> Result<Vec<Write>, StoreError> {
    let mut sizes =
        changes.iter().scan(0, |sum, row| Some(std::mem::replace(sum, *sum + row.size())));
    let count = sizes.position(|before| before > 4 * MAX_COMMIT_SIZE).unwrap_or(changes.len());
    let (mut left, mut writes, mut written) = (&changes[..count], Vec::new(), 0);
    while let Some(first) = left.first().filter(|_| written < MAX_COMMIT_SIZE) {
        let (mut from, mut rows, before) = (first.key().to_vec(), Vec::new(), writes.len());
        let end_of_kind = keys::all(from[0]).end;
        // A page that shrinks to a scrap joins the next.
        let bound = loop {
            let (bound, old) = holding(pages, tenant, &from, &end_of_kind)?;
            let own = left.split_off(..left.partition_point(|row| row.key() < &*bound));
            let had = rows.len() + old.len();
            let merged =
                own.unwrap_or_default().iter().merge_join_by(old, |a, b| a.key().cmp(b.key()));
            rows.extend(merged.filter_map(|rows| block::prevailing(rows, |row| row)));
            let is_scrap = (1..had).contains(&rows.len()) && size_of(&rows) < PAGE_SIZE / 4;
            if !is_scrap || bound == end_of_kind {
                break bound;
            }
            writes.push(Write::delete(keys::of_tenant(tenant, &bound)));
            from = bound;
        };
        cut(&rows, &bound, |bound, value| {
            writes.push(Write { key: keys::of_tenant(tenant, bound), value, fence: None });
        });
        written += commit_size(&writes[before..]);
    }
    *changes = &changes[count - left.len()..];
    Ok(writes)
}

/// The bound and the rows of the page that is to hold `key`.
fn holding(
    pages: &dyn Snapshot,
    tenant: &Name,
    key: &[u8],
    end_of_kind: &[u8],
) -> Result<(Vec<u8>, Vec<Row>), StoreError> {
    let [start, end] = [key, end_of_kind].map(|key| keys::after(keys::of_tenant(tenant, key)));
    Ok(match pages.range(&*start..&*end)?.next().transpose()? {
        Some((key, page)) => (key[tenant.as_str().len() + 1..].into(), block::rows(&page)?),
        None => (end_of_kind.into(), Vec::new()),
    })
}

/// Cuts rows into pages of about one size, of which the last has `bound`.
fn cut(rows: &[Row], bound: &[u8], mut write: impl FnMut(&[u8], Option<Vec<u8>>)) {
    let (size, mut page) = (size_of(rows), Block::default());
    let share = size.div_ceil(size.div_ceil(PAGE_SIZE).max(1));
    for row in rows {
        if page.size() >= share || page.size() > 0 && row.size() > PAGE_SIZE {
            write(row.key(), Some(page.compress()));
        }
        page.push(row.key(), row.value());
    }
    write(bound, (page.size() > 0).then(|| page.compress()));
}

fn size_of(rows: &[Row]) -> usize {
    rows.iter().map(Row::size).sum()
}
