//! Reading usage and the audit trail.

use std::ops::ControlFlow;

use tickcell_model::{
    AuditEntry, Name, Timestamp, Usage,
    api::{AuditQuery, Page, UsageQuery, page_size},
};

use crate::{
    Direction, Store, StoreError, Table,
    keys::Keys,
    record::{from_json, state::decode_usage},
};

impl Store {
    /// The hours in which a run ended, oldest first.
    pub fn usage(
        &self,
        tenant: &Name,
        query: UsageQuery,
    ) -> Result<Page<Usage, Timestamp>, StoreError> {
        let first = Usage::nothing(query.since.unwrap_or(Timestamp::MIN)).hour;
        let first = first.max(query.cursor.map_or(first, Timestamp::just_after));
        let end = query.until.unwrap_or(Timestamp::MAX).max(first);
        let [start, end] = [first, end].map(|hour| Keys(tenant).usage(hour, 0));
        let mut page: Page<Usage, _> = Page { items: Vec::new(), next: None };
        self.backend.scan(
            Table::Ledger,
            &*start..&*end,
            Direction::Ascending,
            &mut |_, value| {
                let ((_, usage), is_full) =
                    (decode_usage(value)?, page.items.len() == page_size(query.limit));
                match page.items.last_mut() {
                    // The clock came to this hour more than once.
                    Some(last) if last.hour == usage.hour => *last += usage,
                    Some(last) if is_full => {
                        page.next = Some(last.hour);
                        return Ok(ControlFlow::Break(()));
                    }
                    _ => page.items.push(usage),
                }
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok(page)
    }

    /// The row that was written last, which need not be that of the latest hour.
    pub(crate) fn last_usage(&self, tenant: &Name) -> Result<Option<(u64, Usage)>, StoreError> {
        let (keys, mut last) = (Keys(tenant), None::<(u64, Usage)>);
        self.each(
            Table::Ledger,
            keys.usage(Timestamp::MIN, 0)..keys.usage(Timestamp::MAX, 0),
            |_, value| {
                let row = decode_usage(value)?;
                last = last.filter(|last| last.0 > row.0).or(Some(row));
                Ok(())
            },
        )?;
        Ok(last)
    }

    /// Newest first.
    pub fn audit(
        &self,
        tenant: &Name,
        query: AuditQuery,
    ) -> Result<Page<AuditEntry, u64>, StoreError> {
        let [start, end] =
            [0, query.cursor.unwrap_or(u64::MAX)].map(|number| Keys(tenant).audit(number));
        let mut page: Page<AuditEntry, _> = Page { items: Vec::new(), next: None };
        self.backend.scan(
            Table::Ledger,
            &*start..&*end,
            Direction::Descending,
            &mut |_, value| {
                if page.items.len() == page_size(query.limit) {
                    page.next = page.items.last().map(|entry| entry.number);
                    return Ok(ControlFlow::Break(()));
                }
                page.items.push(from_json(value)?);
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok(page)
    }
}
