//! What an operator can tell a job, or the whole tenant, to do.

use std::sync::Arc;

use tickcell_model::{
    Change, Event, EventKind, Firing, FiringId, JobDataMap, Key, Outcome, PausedGroups, Phase,
    Refusal, RunId, Stop, Timestamp, Value,
};

use crate::{Effect, Engine};

impl Engine {
    /// Fires a job now, even a paused one. Its overlap policy still holds.
    pub fn fire(
        &mut self,
        job: &Key,
        data: JobDataMap,
        now: Timestamp,
    ) -> Result<FiringId, Refusal> {
        self.check_manual_firing(job)?;
        let firing = self.new_firing(job, data, now);
        let id = firing.id;
        self.enqueue(firing, now);
        Ok(id)
    }

    pub(crate) fn check_manual_firing(&self, job: &Key) -> Result<(), Refusal> {
        let entry = self.job_entry(job)?;
        let is_held = entry.state.paused.is_some() && !entry.takes_triggers();
        if is_held && self.state.firings_of(job).all(|firing| firing.run().is_none()) {
            return Err(Refusal::Conflict(format!(
                "{job} is paused, and has an earlier firing that is yet to run again; resume it, or interrupt it"
            )));
        }
        self.check_queue(job, 1)
    }

    /// Interrupts a job's live runs, and ends the firings that wait for one. Returns their runs.
    pub fn interrupt_job(&mut self, job: &Key, now: Timestamp) -> Result<Vec<RunId>, Refusal> {
        self.job_entry(job)?;
        Ok(self.interrupt_firings(job, None, "it was interrupted while it waited", now))
    }

    pub fn interrupt_run(&mut self, run: RunId) -> Result<(), Refusal> {
        self.stop_run(&self.live(run)?.clone(), run);
        Ok(())
    }

    pub(crate) fn stop_run(&mut self, firing: &Firing, run: RunId) {
        let phase = Phase::Running { run, interrupted: true };
        self.record(Change::Firing(Arc::new(Firing { phase, ..firing.clone() })));
        self.output.effects.push(Effect::Stop(run, Stop::Interrupt));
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

    /// Like [`edit_data`](Self::edit_data), for the map that all of the tenant's jobs can read.
    pub fn edit_context(
        &mut self,
        edits: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<JobDataMap, Refusal> {
        self.record(Change::Context(self.state.context.with(edits)?));
        Ok(self.context())
    }

    /// Deletes a job with its triggers and its data. That it was retired is forgotten too.
    pub fn delete_job(&mut self, job: &Key, now: Timestamp) -> Result<(), Refusal> {
        if self.state.retired.contains_key(job) {
            self.record(Change::Retired(job.clone(), None));
        } else {
            self.job_entry(job)?;
            self.remove_job(job, now);
        }
        Ok(())
    }

    /// Deletes every job, trigger and calendar.
    pub fn clear(&mut self, now: Timestamp) {
        for job in self.state.jobs.keys().cloned().collect::<Vec<_>>() {
            self.remove_job(&job, now);
        }
        let retired = self.state.retired.keys().map(|job| Change::Retired(job.clone(), None));
        let calendars = self.state.calendars.keys().cloned().map(Change::CalendarRemoved);
        for change in retired.chain(calendars).collect::<Vec<_>>() {
            self.record(change);
        }
        self.record(Change::PausedGroups(PausedGroups::default()));
        self.announce(|at| Event::new(EventKind::DataCleared, at));
    }

    /// Its runs end here and now, so that none of them can report into a new job of the same name.
    pub(crate) fn remove_job(&mut self, job: &Key, now: Timestamp) {
        for key in self.state.job_triggers.of(job).cloned().collect::<Vec<_>>() {
            self.record(Change::TriggerRemoved(key));
        }
        for firing in self.state.firings_of(job).cloned().collect::<Vec<_>>() {
            self.output.effects.extend(firing.run().map(|run| Effect::Stop(run, Stop::Abandon)));
            let run =
                self.unreported_run(&firing, Outcome::Interrupted, "the job was deleted", now);
            self.drop_firing(&firing, run, now);
        }
        self.record(Change::JobRemoved(job.clone()));
    }
}
