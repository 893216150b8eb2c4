//! What follows when a trigger has nothing left to do.

use tickcell_model::{Change, EventKind, Key, Retired, Timestamp};

use crate::Engine;

impl Engine {
    /// Announces `trigger` if it is finished, and deletes a job that is not durable with its last.
    pub(crate) fn settle(&mut self, job: &Key, trigger: Option<&Key>, now: Timestamp) {
        let state = &self.state;
        let finished = state.own_trigger(job, trigger.filter(|_| self.is_heard));
        let finished = finished
            .filter(|entry| state.is_finished(entry, now) && !state.is_firing(&entry.trigger));
        if let Some(trigger) = finished.map(|entry| entry.trigger.clone()) {
            self.announce_trigger(EventKind::TriggerFinalized, &trigger);
        }

        let state = &self.state;
        let is_done = state
            .jobs
            .get(job)
            .is_some_and(|entry| !entry.job.settings.durable && !entry.is_busy())
            && state.jobs[job].trigger_turns.first().is_none()
            && state.triggers_of(job).all(|entry| state.is_finished(entry, now));
        if is_done {
            let schedules = state.triggers_of(job).map(|entry| &entry.trigger);
            let retired = Retired {
                source: state.jobs[job].job.source.clone(),
                triggers: schedules.map(|t| (t.key.clone(), t.spec().schedule_text())).collect(),
            };
            self.remove_job(job, now);
            self.record(Change::Retired(job.clone(), Some(retired)));
        }
    }
}
