//! Reading ended runs and their logs.

use std::{ops::ControlFlow, time::Duration};

use tickcell_model::{
    LogLine, Name, Run, RunId,
    api::{Page, RunQuery, page_size},
};

use crate::{
    Direction, Store, StoreError, Table,
    keys::{Keys, id_in},
    record::history::{decode_log, decode_run},
};

/// Bounds the time that one page takes when few runs match.
const MAX_RUNS_READ: usize = 20_000;
/// Ids are given out when runs are claimed, and no run takes longer than this from there to its
/// start. So before a run that started this much too early, all did.
const MAX_START_DELAY: Duration = Duration::from_secs(10 * 60);

impl Store {
    pub fn run(&self, tenant: &Name, id: RunId) -> Result<Option<Run>, StoreError> {
        let record = self.backend.get(Table::Runs, &Keys(tenant).run(id))?;
        record.map(|record| decode_run(id, &record)).transpose()
    }

    pub fn log(&self, tenant: &Name, run: RunId) -> Result<Vec<LogLine>, StoreError> {
        let record = self.backend.get(Table::Logs, &Keys(tenant).run(run))?;
        record.map_or(Ok(Vec::new()), |record| decode_log(&record))
    }

    /// Newest first. A page may be short, even empty, and still have a next.
    pub fn runs(&self, tenant: &Name, query: &RunQuery) -> Result<Page<Run, RunId>, StoreError> {
        let keys = Keys(tenant);
        let ids = [RunId(0), query.cursor.unwrap_or(RunId(u64::MAX))];
        let (table, [start, end]) = match &query.job {
            Some(job) => (Table::JobRuns, ids.map(|id| keys.job_run(job, id))),
            None => (Table::Runs, ids.map(|id| keys.run(id))),
        };
        let too_early = query.since.map(|since| since - MAX_START_DELAY);

        let mut page = Page { items: Vec::new(), next: None };
        let (mut read, mut last_read) = (0, None);
        self.backend.scan(table, &*start..&*end, Direction::Descending, &mut |key, value| {
            if page.items.len() == page_size(query.limit) || read == MAX_RUNS_READ {
                page.next = last_read;
                return Ok(ControlFlow::Break(()));
            }
            let id = RunId(id_in(key));
            (read, last_read) = (read + 1, Some(id));
            let run = match table {
                Table::Runs => Some(decode_run(id, value)?),
                _ => self.run(tenant, id)?,
            };
            match run {
                Some(run) if run.started_at.or(run.finished_at) < too_early => {
                    return Ok(ControlFlow::Break(()));
                }
                Some(run) if query.matches(&run) => page.items.push(run),
                _ => {}
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(page)
    }
}
