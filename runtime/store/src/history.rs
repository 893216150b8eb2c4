//! Reading ended runs and their logs.

use tickcell_model::{
    LogLine, Name, Outcome, Run, RunId, RunState, Timestamp,
    api::{Page, RunQuery, page_size},
};

use crate::{
    Store, StoreError,
    keys::{self, JOB_RUN, LOG, RUN, TALLY},
    record::{
        history::{Summary, decode_log, decode_run},
        state::decode_tally,
    },
    view::View,
};

/// Bounds the time that one page takes when few runs match.
const MAX_RUNS_READ: usize = 20_000;

impl Store {
    pub fn run(&self, tenant: &Name, id: RunId) -> Result<Option<Run>, StoreError> {
        run(&self.view(tenant)?, id)
    }

    pub fn log(&self, tenant: &Name, run: RunId) -> Result<Vec<LogLine>, StoreError> {
        let row = self.view(tenant)?.get(keys::numbered(LOG, run.0))?;
        row.map_or(Ok(Vec::new()), |row| decode_log(row.value()))
    }

    /// Newest first. A page may be short, even empty, and still have a next.
    pub fn runs(&self, tenant: &Name, query: &RunQuery) -> Result<Page<Run, RunId>, StoreError> {
        let (view, outcome) = (self.view(tenant)?, query.state.and_then(RunState::outcome));
        let [start, end] = [RunId(0), query.cursor.unwrap_or(RunId(u64::MAX))].map(|id| {
            match (&query.job, outcome) {
                (Some(job), _) => keys::job_run(job, id),
                (None, None | Some(Outcome::Succeeded)) => keys::numbered(RUN, id.0),
                (None, Some(outcome)) => keys::outcome_run(outcome, id),
            }
        });
        let too_early = query.since.map(|since| too_early(&view, since)).transpose()?;

        let (mut page, mut last_read) = (Page { items: Vec::new(), next: None }, None);
        for (read, row) in view.descending(start..end)?.enumerate() {
            if page.items.len() == page_size(query.limit) || read == MAX_RUNS_READ {
                page.next = last_read;
                break;
            }
            let row = row?;
            let id = *last_read.insert(RunId(keys::number_in(row.key())));
            let run = match row.key()[0] {
                RUN => Some(decode_run(id, row.value())?),
                JOB_RUN
                    if outcome.is_some() && Summary::decode(row.value())?.outcome() != outcome =>
                {
                    None
                }
                _ => run(&view, id)?,
            };
            match run {
                Some(run) if run.started_at.or(run.finished_at) < too_early => break,
                Some(run) if query.matches(&run) => page.items.push(run),
                _ => {}
            }
        }
        Ok(page)
    }
}

/// If a run's time is before this, all runs with lower ids are before `since`.
fn too_early(view: &View, since: Timestamp) -> Result<Timestamp, StoreError> {
    let tally = view.get(vec![TALLY])?.map(|row| decode_tally(row.value())).transpose()?;
    Ok(since - 2 * tally.unwrap_or_default().disorder)
}

pub(crate) fn run(view: &View, id: RunId) -> Result<Option<Run>, StoreError> {
    view.get(keys::numbered(RUN, id.0))?.map(|row| decode_run(id, row.value())).transpose()
}
