//! Reading a table within one transaction, in ever larger steps.

use std::{cell::RefCell, collections::VecDeque, ops::Range, rc::Rc};

use super::{connection::Lent, table_name};
use crate::{Entries, Snapshot, StoreError, Table, keys};

/// Most readers want only the first entry.
const GROWTH: usize = 8;
/// An entry is at most little over a mebibyte.
const MAX_STEP: usize = 64;

type Entry = (Vec<u8>, Vec<u8>);

pub(super) struct Transaction(RefCell<Lent>);

impl Transaction {
    pub(super) fn begin(mut connection: Lent) -> Result<Rc<Self>, StoreError> {
        // The first query fixes what the transaction sees.
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT")?;
        Ok(Rc::new(Self(RefCell::new(connection))))
    }

    pub(super) fn of(self: &Rc<Self>, table: Table) -> Box<dyn Snapshot> {
        Box::new(Reading { transaction: self.clone(), table })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.0.get_mut().execute("ROLLBACK").ok();
    }
}

struct Reading {
    transaction: Rc<Transaction>,
    table: Table,
}

impl Snapshot for Reading {
    fn range(&self, keys: Range<&[u8]>) -> Result<Entries<'_>, StoreError> {
        let unread = Some(keys.start.into()..keys.end.into());
        Ok(Box::new(Cursor { reading: self, unread, step: 1, ends: Default::default() }))
    }
}

struct Cursor<'a> {
    reading: &'a Reading,
    /// `None` once all has been fetched.
    unread: Option<Range<Vec<u8>>>,
    step: usize,
    /// What has been fetched from either end, with the outermost first.
    ends: [VecDeque<Entry>; 2],
}

impl Cursor<'_> {
    fn take_from(&mut self, is_back: bool) -> Result<Option<Entry>, StoreError> {
        let (own, other) = (usize::from(is_back), usize::from(!is_back));
        if let Some(Range { start, end }) = self.unread.take_if(|_| self.ends[own].is_empty()) {
            let sql = format!(
                "SELECT key, value FROM {} WHERE key >= $1 AND key < $2 ORDER BY key {} LIMIT $3",
                table_name(self.reading.table),
                if is_back { "DESC" } else { "ASC" }
            );
            let mut connection = self.reading.transaction.0.borrow_mut();
            let rows = connection.query(&sql, &[&start, &end, &(self.step as i64)])?;
            self.ends[own].extend(rows.iter().map(|row| (row.get(0), row.get(1))));
            self.unread = self.ends[own].get(self.step - 1).map(|(last, _)| match is_back {
                true => start..last.clone(),
                false => keys::after(last.clone())..end,
            });
            self.step = MAX_STEP.min(self.step * GROWTH);
        }
        Ok(self.ends[own].pop_front().or_else(|| self.ends[other].pop_back()))
    }
}

impl Iterator for Cursor<'_> {
    type Item = Result<Entry, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.take_from(false).transpose()
    }
}

impl DoubleEndedIterator for Cursor<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.take_from(true).transpose()
    }
}
