//! Finding the rows that are to go. This only reads, and hands out small batches of deletes.
//!
//! History is shared out fairly. A job's failures are one pile, and its other runs are another.
//! Past the quota, the highest piles lose their oldest runs until all fit under one level.

use std::time::Duration;

use tickcell_model::{Name, Outcome, Quotas, RunId, Timestamp};

use crate::{
    Batch, Store, StoreError,
    block::Row,
    keys::{self, JOB, JOB_RUN, LOG, RUN},
    record::history::Summary,
    view::View,
};

/// So that a commit with a batch in it is not much slower than one without.
const ROWS_PER_BATCH: usize = 4000;
/// However old they are, a job keeps this many of each pile, as far as the quota has room.
const NEWEST_KEPT: usize = 10;
/// One pass takes no more than this off the old end, so a clock that is wrongly far ahead costs
/// hours of history, and not all of it.
const MOST_AGED_AT_ONCE: Duration = Duration::from_secs(6 * 3600);

/// Takes a batch, and says whether it was stored and another is welcome.
pub type Commit<'a> = dyn FnMut(Batch) -> bool + 'a;

/// A run, and its place in its pile, which counts from the newest.
struct Piled {
    index: Row,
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
        let view = self.view(tenant)?;
        let too_old = now.map_or(Timestamp::MIN, |now| now - quotas.history_age.duration());
        let mut gone_job = None::<(Vec<u8>, bool)>;
        let mut may_age = |run: &Piled, before: Timestamp| -> Result<bool, StoreError> {
            if run.summary.finished_at() >= before || run.rank >= NEWEST_KEPT {
                return Ok(run.summary.finished_at() < before);
            }
            let job = keys::name_in(run.index.key());
            if gone_job.as_ref().is_none_or(|(known, _)| known != job) {
                gone_job = Some((job.into(), view.get(keys::named(JOB, job))?.is_none()));
            }
            Ok(gone_job.as_ref().is_some_and(|(_, is_gone)| *is_gone))
        };

        let (mut piles, mut open, mut oldest) = (Vec::new(), [0; 2], too_old);
        for run in piled(&view)? {
            let run = run?;
            let pile = &mut open[usize::from(run.summary.is_failure())];
            if run.rank == 0 {
                *pile = piles.len();
                piles.push(0);
            }
            piles[*pile] = run.height;
            if may_age(&run, oldest)? {
                oldest = run.summary.finished_at();
            }
        }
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

        let mut batch = Batch::default();
        for run in piled(&view)? {
            let run = run?;
            if is_too_high(&run) || may_age(&run, before)? {
                batch.turn_to(tenant);
                run.delete(&mut batch);
                left = left.saturating_sub(run.summary.size);
            }
            if batch.size().0 >= ROWS_PER_BATCH && !commit(std::mem::take(&mut batch)) {
                return Ok(left);
            }
        }
        commit(batch);
        Ok(left)
    }
}

impl Piled {
    fn delete(&self, batch: &mut Batch) {
        let id = keys::number_in(self.index.key());
        batch.delete(self.index.key());
        batch.delete(keys::numbered(RUN, id));
        if self.summary.has_log {
            batch.delete(keys::numbered(LOG, id));
        }
        self.summary.relative_keys(id).for_each(|key| batch.delete(key));
        if let Some(outcome) = self.summary.outcome().filter(|it| *it != Outcome::Succeeded) {
            batch.delete(keys::outcome_run(outcome, RunId(id)));
        }
    }
}

/// Every run, by job, and newest first.
fn piled(view: &View) -> Result<impl Iterator<Item = Result<Piled, StoreError>>, StoreError> {
    let (mut job, mut piles) = (Vec::new(), [(0, 0); 2]);
    Ok(view.descending(keys::all(JOB_RUN))?.map(move |index| {
        let index = index?;
        if job != keys::name_in(index.key()) {
            (job, piles) = (keys::name_in(index.key()).into(), [(0, 0); 2]);
        }
        let summary = Summary::decode(index.value())?;
        let (height, count) = &mut piles[usize::from(summary.is_failure())];
        (*height, *count) = (*height + summary.size, *count + 1);
        Ok(Piled { index, summary, height: *height, rank: *count - 1 })
    }))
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
