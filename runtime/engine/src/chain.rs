//! `after` triggers.

use std::sync::Arc;

use tickcell_model::{Firing, Key, On, Outcome, Parent, Reason, Run, Timestamp};

use crate::{Engine, few::Few, pause::skip_reason};

impl Engine {
    /// Fires the triggers that follow the firing of which `last` was the last run.
    pub(crate) fn fire_followers(&mut self, last: &Run, now: Timestamp) {
        let followers: Vec<Key> =
            self.state.followers.get(&last.job).into_iter().flat_map(Few::iter).cloned().collect();
        let Some(outcome) = last.state.outcome().filter(|_| !followers.is_empty()) else { return };
        let parent = Arc::new(Parent {
            job: last.job.clone(),
            firing_id: last.firing,
            run_id: last.id,
            outcome,
            result: last.result.clone(),
            error: last.error.clone(),
        });
        for key in followers {
            self.fire_follower(&key, &parent, now);
        }
    }

    fn fire_follower(&mut self, key: &Key, parent: &Arc<Parent>, now: Timestamp) {
        let Some(mut entry) = self.state.triggers.get(key).cloned() else { return };
        let (trigger, previous) = (entry.trigger.clone(), entry.progress.previous);
        let is_wanted = match trigger.settings.on.unwrap_or_default() {
            On::Success => parent.outcome == Outcome::Succeeded,
            On::Failure => parent.outcome.is_failure(),
            On::Any => true,
        };
        if !is_wanted || !entry.progress.fire_on_demand(&self.state.schedule(&trigger), now) {
            return;
        }
        let firing = Firing {
            previous,
            parent: Some(parent.clone()),
            since: entry.with_jitter(now),
            ..self.firing_of(&trigger, now, now)
        };
        let obstacle = match (&self.state.jobs[&trigger.job].paused, &entry.paused) {
            (Some(pause), _) => Some(skip_reason("job", pause)),
            (_, Some(pause)) => Some(skip_reason("trigger", pause)),
            _ => {
                (self.check_queue(&trigger.job, 1).err().map(|full| Reason::Blocked.because(full)))
                    .or(self.check_weight(&firing).err().map(|full| Reason::Quota.because(full)))
            }
        };
        match obstacle {
            Some(reason) => {
                let run = self.skipped_run(&firing, &reason, now);
                self.record_run(run, now);
            }
            None => {
                self.record(entry.into_change());
                self.enqueue(firing, now);
            }
        }
    }
}
