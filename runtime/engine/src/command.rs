//! What an operator can tell a job to do.

use std::sync::Arc;

use tickcell_model::{
    Change, Firing, FiringId, JobDataMap, JobState, Key, Outcome, Phase, Refusal, Run, RunId, Stop,
    Timestamp, Value,
};

use crate::{Effect, Engine};

/// Each one is held in memory, with its data.
const MAX_QUEUED_FIRINGS: u32 = 10_000;

impl Engine {
    /// Fires a job now, even a paused one. Its overlap policy still holds.
    pub fn fire(
        &mut self,
        job: &Key,
        data: JobDataMap,
        now: Timestamp,
    ) -> Result<FiringId, Refusal> {
        if self.job_entry(job)?.queued >= MAX_QUEUED_FIRINGS {
            return Err(Refusal::Conflict(format!(
                "{job} already has {MAX_QUEUED_FIRINGS} firings waiting; let some of them run first"
            )));
        }
        let firing = self.new_firing(job, data, now);
        let id = firing.id;
        self.record(Change::Firing(Arc::new(firing)));
        Ok(id)
    }

    pub fn pause(&mut self, job: &Key) -> Result<(), Refusal> {
        let state = self.job_entry(job)?.state;
        if !state.paused {
            self.record(Change::JobState(job.clone(), JobState { paused: true, ..state }));
        }
        Ok(())
    }

    pub fn resume(&mut self, job: &Key, now: Timestamp) -> Result<(), Refusal> {
        let state = self.job_entry(job)?.state;
        if !state.paused {
            return Ok(());
        }
        self.record(Change::JobState(job.clone(), JobState { paused: false, ..state }));
        let triggers = self.state.triggers_of(job).filter(|entry| !entry.paused);
        for mut entry in triggers.cloned().collect::<Vec<_>>() {
            if let Some(skipped) = entry.progress.resume(&entry.trigger.schedule, now) {
                self.record_skipped(&entry.trigger, skipped, "the job was paused".into(), now);
            }
            self.record(entry.into_change());
        }
        Ok(())
    }

    /// Interrupts each of the job's live runs, and returns them.
    pub fn interrupt_job(&mut self, job: &Key) -> Result<Vec<RunId>, Refusal> {
        self.job_entry(job)?;
        let runs: Vec<RunId> =
            self.state.firings_of(job).filter_map(|firing| firing.run()).collect();
        runs.iter().try_for_each(|&run| self.interrupt_run(run))?;
        Ok(runs)
    }

    pub fn interrupt_run(&mut self, run: RunId) -> Result<(), Refusal> {
        let phase = Phase::Running { run, interrupted: true };
        let firing = Firing { phase, ..Firing::clone(self.live(run)?) };
        self.record(Change::Firing(Arc::new(firing)));
        self.output.effects.push(Effect::Stop(run, Stop::Interrupt));
        Ok(())
    }

    /// Sets keys of a job's data, or removes those whose value is `null`. Returns all of it.
    pub fn edit_data(
        &mut self,
        job: &Key,
        edits: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<JobDataMap, Refusal> {
        let data = self.job_entry(job)?.data.with(edits)?;
        self.record(Change::JobData(job.clone(), data.clone()));
        Ok(data)
    }

    /// Deletes a job with its triggers and its data. Its runs end here and now, so that none of
    /// them can report into a new job of the same name.
    pub fn delete_job(&mut self, job: &Key, now: Timestamp) -> Result<(), Refusal> {
        self.job_entry(job)?;
        for key in self.state.job_triggers.of(job).cloned().collect::<Vec<_>>() {
            self.record(Change::TriggerRemoved(key));
        }
        for firing in self.state.firings_of(job).cloned().collect::<Vec<_>>() {
            self.output.effects.extend(firing.run().map(|run| Effect::Stop(run, Stop::Abandon)));
            let run = self.unreported_run(&firing, Outcome::Interrupted, now);
            self.end_firing(&firing, Run { error: Some("the job was deleted".into()), ..run });
        }
        self.record(Change::JobRemoved(job.clone()));
        Ok(())
    }
}
