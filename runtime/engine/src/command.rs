//! What an operator can tell a job, or the whole tenant, to do.

use std::sync::Arc;

use tickcell_model::{
    Change, CodeHash, Event, EventKind, Firing, FiringId, Health, JobDataMap, Key, KeyedFiring,
    Outcome, PausedGroups, Phase, Quotas, Refusal, RunId, Stop, Timestamp, Value, api::Fire,
};

use crate::{Effect, Engine, weight};

impl Engine {
    /// Fires a job now, even a paused one. Its overlap policy still holds.
    pub fn fire(
        &mut self,
        job: &Key,
        Fire { data, worker, .. }: Fire,
        now: Timestamp,
    ) -> Result<FiringId, Refusal> {
        self.check_manual_firing(job)?;
        let firing = Firing { worker: worker.map(Into::into), ..self.new_firing(job, data, now) };
        self.check_weight(&firing).map_err(Refusal::Conflict)?;
        let id = firing.id;
        self.enqueue(firing, now);
        Ok(id)
    }

    /// Like [`fire`](Self::fire), but for a day the same `key` gets the same firing.
    pub fn fire_once(
        &mut self,
        job: &Key,
        fire: Fire,
        key: &str,
        now: Timestamp,
    ) -> Result<KeyedFiring, Refusal> {
        let digest =
            CodeHash::of(serde_json::json!([job, fire.data, fire.worker]).to_string().as_bytes());
        let (keys, limit) = (&self.state.keyed_firings, self.state.quotas().idempotency_keys);
        match keys.get(key) {
            Some(known) if known.digest == digest => return Ok(known.clone()),
            Some(_) => {
                return Err(Refusal::invalid(
                    "this idempotency key was used with another job or other data; use a new key",
                ));
            }
            None if keys.len() >= limit => {
                return Err(Refusal::Conflict(Quotas::exceeded(
                    "idempotency_keys",
                    limit,
                    "wait for some to expire",
                )));
            }
            None => {}
        }
        let after_run = self.tally.last_run;
        let keyed = KeyedFiring { firing: self.fire(job, fire, now)?, at: now, digest, after_run };
        self.record(Change::KeyedFiring(key.into(), Some(keyed.clone())));
        Ok(keyed)
    }

    pub(crate) fn check_weight(&self, firing: &Firing) -> Result<(), String> {
        self.state.check_growth(weight::firing(firing) as isize)
    }

    pub(crate) fn check_manual_firing(&self, job: &Key) -> Result<(), Refusal> {
        let entry = self.job_entry(job)?;
        let is_held = entry.paused.is_some() && !entry.takes_triggers();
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
        self.record_within_quota(Change::JobData(job.clone(), data.clone()))?;
        Ok(data)
    }

    /// Like [`edit_data`](Self::edit_data), for the map that all of the tenant's jobs can read.
    pub fn edit_context(
        &mut self,
        edits: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<JobDataMap, Refusal> {
        let context = self.state.context.with(edits)?;
        if context != self.state.context {
            self.record_within_quota(Change::Context(context))?;
        }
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

    /// Deletes every job, trigger and calendar. Channels stay, as their alerts may be on their way.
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
        for key in self.state.trigger_keys_of(job).cloned().collect::<Vec<_>>() {
            self.record(Change::TriggerRemoved(key));
        }
        for firing in self.state.firings_of(job).cloned().collect::<Vec<_>>() {
            self.output.effects.extend(firing.run().map(|run| Effect::Stop(run, Stop::Abandon)));
            let run =
                self.unreported_run(&firing, Outcome::Interrupted, "the job was deleted", now);
            self.abandoned.extend(firing.run().map(|id| (id, Arc::new(run.clone()))));
            self.drop_firing(&firing, run, now);
        }
        self.set_health(job, Health::default());
        self.record(Change::JobRemoved(job.clone()));
    }
}
