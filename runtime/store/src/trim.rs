//! Finding the rows that are to go. This only reads, and hands out small batches of deletes.
//!
//! History is shared out fairly. A job's failures are one pile, and its other runs are another.
//! Past the quota, the highest piles lose their oldest runs until all fit under one level.

use std::{ops::ControlFlow, time::Duration};

use tickcell_model::{Name, Quotas, RunId, Timestamp};

use crate::{
    Batch, Direction, Store, StoreError, Table,
    keys::{JOB, Keys, id_in},
    record::history::Summary,
};

/// So that a commit with a batch in it is not much slower than one without.
const ROWS_PER_BATCH: usize = 1500;
/// However old they are, a job keeps this many of each pile, as far as the quota has room.
const NEWEST_KEPT: usize = 10;
/// One pass takes no more than this off the old end, so a clock that is wrongly far ahead costs
/// hours of history, and not all of it.
const MOST_AGED_AT_ONCE: Duration = Duration::from_secs(6 * 3600);

/// Takes a batch, and says whether it was stored and another is welcome.
pub type Commit<'a> = dyn FnMut(Batch) -> bool + 'a;

/// A run, and its place in its pile, which counts from the newest.
struct Piled<'a> {
    index_key: &'a [u8],
    summary: Summary,
    /// The bytes of this and the newer ones.
    height: u64,
    rank: usize,
}

impl Store {
    /// Returns how many bytes of history are left. With `now`, it also trims by age.
    pub fn trim(
        &self,
        tenant: &Name,
        quotas: &Quotas,
        now: Option<Timestamp>,
        commit: &mut Commit,
    ) -> Result<u64, StoreError> {
        let too_old = now.map_or(Timestamp::MIN, |now| now - quotas.history_age.duration());
        let mut gone_job = None::<(Vec<u8>, bool)>;
        let mut may_age = |run: &Piled, before: Timestamp| -> Result<bool, StoreError> {
            if run.summary.finished_at() >= before || run.rank >= NEWEST_KEPT {
                return Ok(run.summary.finished_at() < before);
            }
            let job = job_in(tenant, run.index_key);
            if gone_job.as_ref().is_none_or(|(known, _)| known != job) {
                let stored = self.backend.get(Table::Definitions, &Keys(tenant).named(JOB, job))?;
                gone_job = Some((job.into(), stored.is_none()));
            }
            Ok(gone_job.as_ref().is_some_and(|(_, is_gone)| *is_gone))
        };

        let (mut piles, mut open, mut oldest) = (Vec::new(), [0; 2], too_old);
        self.piles(tenant, &mut |run| {
            let pile = &mut open[usize::from(run.summary.is_failure)];
            if run.rank == 0 {
                *pile = piles.len();
                piles.push(0);
            }
            piles[*pile] = run.height;
            if may_age(&run, oldest)? {
                oldest = run.summary.finished_at();
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let (mut left, limit) = (piles.iter().sum(), quotas.history.0);
        if left <= limit && oldest == too_old {
            return Ok(left);
        }
        // Some room is made, so that the next pass is not due at once.
        let level = if left > limit { level(piles, limit / 10 * 9) } else { u64::MAX };
        let before = too_old.min(oldest + MOST_AGED_AT_ONCE);

        // Runs are cut whole. What one pile loses below the level, another may keep above it, or
        // runs that are each larger than the level would all go.
        let mut spare = 0;
        let mut is_too_high = |run: &Piled| {
            let (base, excess) = (run.height - run.summary.size, run.height.saturating_sub(level));
            let fits = excess == 0 || base <= level && excess <= spare;
            spare = if fits { spare - excess } else { spare + level.saturating_sub(base) };
            !fits
        };

        let (keys, mut batch) = (Keys(tenant), Batch::default());
        self.piles(tenant, &mut |run| {
            if is_too_high(&run) || may_age(&run, before)? {
                let key = keys.run(RunId(id_in(run.index_key)));
                batch.delete(Table::JobRuns, run.index_key.into());
                batch.delete(Table::Logs, key.clone());
                batch.delete(Table::Runs, key);
                left = left.saturating_sub(run.summary.size);
            }
            Ok(hand_out(&mut batch, commit))
        })?;
        commit(batch);
        Ok(left)
    }

    /// Deletes all of a tenant's rows, but the one that lists it. Returns whether it got through.
    pub fn purge(&self, tenant: &Name, commit: &mut Commit) -> Result<bool, StoreError> {
        let (all, mut batch, mut flow) =
            (Keys(tenant).all(), Batch::default(), ControlFlow::Continue(()));
        for table in Table::ALL {
            self.backend.scan(
                table,
                &*all.start..&*all.end,
                Direction::Ascending,
                &mut |key, _| {
                    batch.delete(table, key.into());
                    flow = hand_out(&mut batch, commit);
                    Ok(flow)
                },
            )?;
            if flow.is_break() {
                return Ok(false);
            }
        }
        Ok(commit(batch))
    }

    fn piles(
        &self,
        tenant: &Name,
        visit: &mut dyn FnMut(Piled) -> Result<ControlFlow<()>, StoreError>,
    ) -> Result<(), StoreError> {
        let (all, mut job, mut piles) = (Keys(tenant).all(), Vec::new(), [(0, 0); 2]);
        self.backend.scan(
            Table::JobRuns,
            &*all.start..&*all.end,
            Direction::Descending,
            &mut |key, value| {
                if job != job_in(tenant, key) {
                    (job, piles) = (job_in(tenant, key).into(), [(0, 0); 2]);
                }
                let summary = Summary::decode(value)?;
                let (height, count) = &mut piles[usize::from(summary.is_failure)];
                (*height, *count) = (*height + summary.size, *count + 1);
                visit(Piled { index_key: key, summary, height: *height, rank: *count - 1 })
            },
        )
    }
}

/// The job's key, which is between the tenant's name and the run's id.
fn job_in<'a>(tenant: &Name, index_key: &'a [u8]) -> &'a [u8] {
    let end = index_key.len().saturating_sub(1 + size_of::<u64>());
    index_key.get(tenant.as_str().len() + 1..end).unwrap_or_default()
}

fn hand_out(batch: &mut Batch, commit: &mut Commit) -> ControlFlow<()> {
    if batch.size().0 < ROWS_PER_BATCH || commit(std::mem::take(batch)) {
        ControlFlow::Continue(())
    } else {
        ControlFlow::Break(())
    }
}

/// The greatest height to which the piles can be cut, and then fit into `room`.
fn level(mut piles: Vec<u64>, mut room: u64) -> u64 {
    piles.sort_unstable();
    for (index, &height) in piles.iter().enumerate() {
        let share = room / (piles.len() - index) as u64;
        if height > share {
            return share;
        }
        room -= height;
    }
    u64::MAX
}
