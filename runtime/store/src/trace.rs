//! Finding runs by their job, by a scheduled time, and by their links to another.

use tickcell_model::{
    Key, Name, Run, RunId, RunState, Stretch,
    api::{Relatives, RunMark},
};

use crate::{
    Store, StoreError,
    block::Row,
    history::run,
    keys::{self, ATTEMPT, CHILD},
    record::history::Summary,
    view::View,
};

const MAX_RELATIVES: usize = 100;
/// Bounds the time that a search by a scheduled time takes.
const MAX_RUNS_READ: usize = 2000;
/// After this many in a row that are for later times, no more is to be expected.
const MAX_LATER_RUNS: usize = 100;

impl Store {
    /// For each job, its last `count` ended runs, oldest first.
    pub fn last_runs(
        &self,
        tenant: &Name,
        jobs: &[Key],
        count: usize,
    ) -> Result<Vec<Vec<RunMark>>, StoreError> {
        let view = self.view(tenant)?;
        let of_job = |job| {
            let rows =
                view.descending(keys::job_run(job, RunId(0))..keys::job_run(job, RunId(u64::MAX)))?;
            let marks: Result<Vec<_>, _> = rows.take(count).map(|row| mark(&row?)).collect();
            marks.map(|marks| marks.into_iter().rev().collect())
        };
        jobs.iter().map(of_job).collect()
    }

    /// Those that have ended.
    pub fn relatives(&self, tenant: &Name, of: &Run) -> Result<Relatives, StoreError> {
        let view = self.view(tenant)?;
        let indexed = |kind| -> Result<Vec<Run>, StoreError> {
            let [start, end] = [0, u64::MAX].map(|run| keys::relative(kind, of.firing.0, run));
            let rows = view.descending(start..end)?.take(MAX_RELATIVES);
            rows.filter_map(|row| indexed_run(&view, row).transpose()).collect()
        };
        Ok(Relatives { attempts: indexed(ATTEMPT)?, children: indexed(CHILD)? })
    }

    /// A job's ended runs, oldest first: those for `times`, those that were live then, and some more.
    pub fn runs_around(
        &self,
        tenant: &Name,
        job: &Key,
        times: Stretch,
    ) -> Result<Vec<Run>, StoreError> {
        let view = self.view(tenant)?;
        let from =
            |id| view.ascending(keys::job_run(job, RunId(id))..keys::job_run(job, RunId(u64::MAX)));
        // No run that had ended by then has a later id than one for those times.
        let (mut start, mut bound) = (0, u64::MAX);
        while start < bound {
            let middle = start.midpoint(bound);
            match from(middle)?.next().map(|row| mark(&row?)).transpose()? {
                // A damaged key may end in any id, and the search must still move on.
                Some(run) if run.finished_at < times.first => {
                    start = run.id.0.clamp(middle, u64::MAX - 1) + 1;
                }
                _ => bound = middle,
            }
        }

        let (mut runs, mut later) = (Vec::new(), 0);
        for row in from(start)?.take(MAX_RUNS_READ) {
            let Some(run) = indexed_run(&view, row)? else { continue };
            later = if run.scheduled_at > times.last { later + 1 } else { 0 };
            runs.push(run);
            if later == MAX_LATER_RUNS {
                break;
            }
        }
        Ok(runs)
    }
}

fn mark(index: &Row) -> Result<RunMark, StoreError> {
    let summary = Summary::decode(index.value())?;
    Ok(RunMark {
        id: RunId(keys::number_in(index.key())),
        state: summary.outcome().map_or(RunState::Running, RunState::Ended),
        finished_at: summary.finished_at(),
    })
}

fn indexed_run(view: &View, index: Result<Row, StoreError>) -> Result<Option<Run>, StoreError> {
    run(view, RunId(keys::number_in(index?.key())))
}
