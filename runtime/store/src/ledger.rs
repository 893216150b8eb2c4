//! Reading usage, activity and the audit trail.

use tickcell_model::{
    Activity, AuditEntry, Name, Period, Timestamp, Usage,
    api::{AuditQuery, Page, UsageQuery, page_size},
};

use crate::{
    Store, StoreError,
    keys::{self, ACTIVITY, AUDIT, USAGE},
    record::{
        from_json,
        state::{decode_activity, decode_usage},
    },
    view::View,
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
        let mut page: Page<Usage, _> = Page { items: Vec::new(), next: None };
        for row in self.view(tenant)?.ascending(keys::usage(first, 0)..keys::usage(end, 0))? {
            let (_, usage) = decode_usage(row?.value())?;
            let is_full = page.items.len() == page_size(query.limit);
            match page.items.last_mut() {
                // The clock came to this hour more than once.
                Some(last) if last.hour == usage.hour => *last += usage,
                Some(last) if is_full => {
                    page.next = Some(last.hour);
                    break;
                }
                _ => page.items.push(usage),
            }
        }
        Ok(page)
    }

    /// Each period that is kept, oldest first, up to the one that `now` is in.
    pub fn activity(
        &self,
        tenant: &Name,
        period: Period,
        now: Timestamp,
    ) -> Result<Vec<Activity>, StoreError> {
        let stored = activities(&self.view(tenant)?, period)?;
        let starts = (0..period.kept()).rev().map(|ago| period.start(now - period.length() * ago));
        let of = |start| stored.iter().copied().find(|activity| activity.start == start);
        Ok(starts.map(|start| of(start).unwrap_or(Activity::nothing(start))).collect())
    }

    /// Newest first.
    pub fn audit(
        &self,
        tenant: &Name,
        query: AuditQuery,
    ) -> Result<Page<AuditEntry, u64>, StoreError> {
        let [start, end] =
            [0, query.cursor.unwrap_or(u64::MAX)].map(|number| keys::numbered(AUDIT, number));
        let mut page: Page<AuditEntry, _> = Page { items: Vec::new(), next: None };
        for row in self.view(tenant)?.descending(start..end)? {
            if page.items.len() == page_size(query.limit) {
                page.next = page.items.last().map(|entry| entry.number);
                break;
            }
            page.items.push(from_json(row?.value())?);
        }
        Ok(page)
    }
}

/// The row that was written last, which need not be that of the latest hour.
pub(crate) fn last_usage(view: &View) -> Result<Option<(u64, Usage)>, StoreError> {
    let rows = view.ascending(keys::all(USAGE))?.map(|row| decode_usage(row?.value()));
    itertools::process_results(rows, |rows| rows.max_by_key(|(number, _)| *number))
}

pub(crate) fn activities(view: &View, period: Period) -> Result<Vec<Activity>, StoreError> {
    let rows = view.ascending(vec![ACTIVITY, period as u8]..vec![ACTIVITY, period as u8 + 1])?;
    rows.map(|row| decode_activity(row?.value())).collect()
}
