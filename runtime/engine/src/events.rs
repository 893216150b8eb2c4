//! What listeners are told. Most events follow from a change, so that none can be forgotten.

use tickcell_model::{Change, Event, EventKind, Key, Outcome, Timestamp, Trigger};

use crate::{Effect, Engine};

impl Engine {
    pub fn set_heard(&mut self, is_heard: bool) {
        self.is_heard = is_heard;
    }

    pub(crate) fn announce(&mut self, event: impl FnOnce(Timestamp) -> Event) {
        if self.is_heard {
            let event = event(self.last_seen.unwrap_or(Timestamp::MIN));
            self.output.effects.push(Effect::Publish(Box::new(event)));
        }
    }

    pub(crate) fn announce_trigger(&mut self, kind: EventKind, trigger: &Trigger) {
        let Trigger { key, job, .. } = trigger;
        self.announce(|at| Event {
            job: Some(job.clone()),
            trigger: Some(key.clone()),
            ..Event::new(kind, at)
        });
    }

    /// Call this before the change is applied.
    pub(crate) fn announce_change(&mut self, change: &Change) {
        use EventKind::*;
        if !self.is_heard {
            return;
        }
        match change {
            Change::Job(job) if self.state.jobs.contains_key(&job.key) => {
                self.announce_job(JobUpdated, &job.key)
            }
            Change::Job(job) => self.announce_job(JobAdded, &job.key),
            Change::JobRemoved(key) => self.announce_job(JobDeleted, key),
            Change::JobState(key, state) => match (&self.state.jobs[key].paused, &state.paused) {
                (None, Some(_)) => self.announce_job(JobPaused, key),
                (Some(_), None) => self.announce_job(JobResumed, key),
                _ => {}
            },
            Change::Trigger(trigger) => self.announce_trigger(TriggerScheduled, trigger),
            Change::TriggerRemoved(key) => {
                self.announce_trigger(
                    TriggerUnscheduled,
                    &self.state.triggers[key].trigger.clone(),
                );
            }
            Change::TriggerState { key, paused, .. } => {
                let entry = &self.state.triggers[key];
                match (entry.trigger.clone(), &entry.paused, paused) {
                    (trigger, None, Some(_)) => self.announce_trigger(TriggerPaused, &trigger),
                    (trigger, Some(_), None) => self.announce_trigger(TriggerResumed, &trigger),
                    _ => {}
                }
            }
            Change::Run(run) => {
                let kind = if run.state.outcome() == Some(Outcome::Vetoed) {
                    RunVetoed
                } else {
                    RunFinished
                };
                self.announce(|at| Event::of_run(kind, run.clone(), at));
            }
            _ => {}
        }
    }

    fn announce_job(&mut self, kind: EventKind, job: &Key) {
        self.announce(|at| Event { job: Some(job.clone()), ..Event::new(kind, at) });
    }
}
