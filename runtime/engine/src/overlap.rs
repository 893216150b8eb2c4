//! What becomes of a new firing when its job is busy.

use std::sync::Arc;

use tickcell_model::{
    Change, Firing, FiringId, Key, Outcome, Overlap, Phase, Reason, Refusal, RunId, Timestamp,
};

use crate::Engine;

/// Each one is held in memory, with its data.
pub(crate) const MAX_QUEUED_FIRINGS: u32 = 10_000;

impl Engine {
    /// Returns the firing, unless its job's overlap policy has dealt with it.
    pub(crate) fn admit(&mut self, firing: Firing, now: Timestamp) -> Option<Firing> {
        let entry = &self.state.jobs[&firing.job];
        match entry.job.settings.overlap {
            Overlap::Skip if entry.is_busy() => {
                let live = self.state.firings_of(&firing.job).find_map(|earlier| earlier.run());
                let reason = Reason::Blocked.because(match live {
                    Some(run) => format!("an earlier firing was unfinished, in run {run}"),
                    None => "an earlier firing was unfinished".into(),
                });
                let run = self.skipped_run(&firing, &reason, now);
                self.drop_firing(&firing, run, now);
                self.settle(&firing.job, firing.trigger.as_ref(), now);
            }
            Overlap::Replace if entry.is_busy() => {
                let (job, id) = (firing.job.clone(), firing.id);
                self.record(Change::Firing(Arc::new(firing)));
                self.interrupt_firings(&job, Some(id), "a newer firing replaced it", now);
            }
            _ => return Some(firing),
        }
        None
    }

    /// Has a firing wait for its turn, if its job's overlap policy lets it.
    pub(crate) fn enqueue(&mut self, firing: Firing, now: Timestamp) {
        if let Some(firing) = self.admit(firing, now) {
            self.record(Change::Firing(Arc::new(firing)));
        }
    }

    pub(crate) fn check_queue(&self, job: &Key, more: usize) -> Result<(), Refusal> {
        if self.job_entry(job)?.queued() + more > MAX_QUEUED_FIRINGS as usize {
            return Err(Refusal::Conflict(format!(
                "at most {MAX_QUEUED_FIRINGS} firings may wait for {job}; let some run first, or ask for fewer"
            )));
        }
        Ok(())
    }

    /// Interrupts a job's live runs, and ends the firings that wait. Returns the runs of both.
    pub(crate) fn interrupt_firings(
        &mut self,
        job: &Key,
        but: Option<FiringId>,
        why: &str,
        now: Timestamp,
    ) -> Vec<RunId> {
        let firings = self.state.firings_of(job).filter(|firing| Some(firing.id) != but);
        let firings: Vec<_> = firings.cloned().collect();
        let interrupt = |firing: Arc<Firing>| match firing.run() {
            Some(run) => {
                self.stop_run(&firing, run);
                run
            }
            None => {
                let run = self.unreported_run(&firing, Outcome::Interrupted, why, now);
                let (id, ended) = (run.id, self.drop_firing(&firing, run, now));
                // One that never began sets nothing off, as a skipped one does not.
                if let Some(run) = ended.filter(|_| firing.phase != Phase::Queued) {
                    self.judge(&run, now);
                    self.fire_followers(&run, now);
                }
                self.settle(job, firing.trigger.as_ref(), now);
                id
            }
        };
        firings.into_iter().map(interrupt).collect()
    }
}
