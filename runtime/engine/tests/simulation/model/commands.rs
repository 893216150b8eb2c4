//! What each command means.

use serde_json::json;
use tickcell_model::{Key, RunCounts, Value, api::Pausable};

use super::{Job, Model};
use crate::{command::Command, manifest::Manifest, trigger::Trigger};

impl Model {
    pub(super) fn obey(&mut self, command: &Command) {
        match command {
            Command::Apply(manifest) => self.apply(manifest),
            Command::AddTrigger(trigger) => self.declare_trigger(trigger, false),
            Command::DeleteTrigger(key) => drop(self.triggers.remove(key).unwrap()),
            Command::DeleteJob(key) if self.retired.remove(key).is_some() => {}
            Command::DeleteJob(key) => self.delete_jobs(|job| job == key),
            Command::Clear => {
                self.delete_jobs(|_| true);
                self.retired.clear();
                (self.paused_job_groups, self.paused_trigger_groups) = Default::default();
            }
            Command::Pause(what, key, paused) => self.pause(*what, key, *paused),
            Command::PauseGroup(what, group, paused) => self.pause_group(*what, group, *paused),
            Command::Suspend(suspended) => {
                self.is_suspended = *suspended;
                self.interrupt_runs(|_| *suspended);
            }
            Command::Fire(_) => self.due.asked_firings.push(self.now),
            Command::Backfill(key, range) => {
                let table = &self.triggers[key].times;
                let is_past =
                    |time: &_| *time <= self.now && table.next.is_none_or(|it| *time < it);
                self.due.asked_firings.extend(table.times_from(range.from).take_while(is_past));
            }
            Command::Retry(last_runs) => self.due.asked_firings.push(last_runs[0].scheduled_at),
            Command::InterruptJob(job) => self.interrupt_firings(job),
            Command::InterruptRun(run) => self.interrupt_runs(|other| other == *run),
            Command::SetCursor(job, cursor) => {
                self.jobs.get_mut(job).unwrap().cursor = json!(cursor)
            }
            Command::Checkpoint(run, writes) => self.checkpoint(*run, writes),
            Command::Tidy => {}
        }
    }

    pub(super) fn may_refuse(&self, command: &Command) -> bool {
        match command {
            Command::DeleteJob(job)
            | Command::Pause(Pausable::Job, job, _)
            | Command::InterruptJob(job)
            | Command::SetCursor(job, _) => !self.jobs.contains_key(job),
            Command::DeleteTrigger(key) | Command::Pause(Pausable::Trigger, key, _) => {
                !self.triggers.contains_key(key)
            }
            Command::Fire(job) => self.jobs.get(job).is_none_or(|job| job.paused_since.is_some()),
            Command::InterruptRun(run) => self.job_of(*run).is_none(),
            Command::Checkpoint(run, writes) => {
                self.job_of(*run).is_none_or(|job| self.jobs[job].conflicts_with(writes))
            }
            // Whether these are valid is no matter of the promises.
            _ => true,
        }
    }

    fn apply(&mut self, manifest: &Manifest) {
        let Manifest { jobs, triggers, calendar, prune, .. } = manifest;
        self.calendar = calendar.clone();
        self.retired.retain(|key, _| jobs.contains_key(key));
        self.triggers.retain(|key, old| {
            let is_replaced = *prune || jobs.contains_key(&old.declared.job);
            triggers.contains_key(key) || !(old.is_from_manifest && is_replaced)
        });
        for (key, spec) in jobs {
            let finished = self.retired.get(key).cloned().unwrap_or_default();
            let has_finished = |it: &Trigger| finished.get(&it.key) == Some(&it.schedule);
            let own = triggers.values().filter(|trigger| trigger.job == *key);
            if !spec.durable && own.clone().all(has_finished) {
                continue;
            }
            self.retired.remove(key);
            let new = Job {
                spec: spec.clone(),
                paused_since: self.paused_job_groups.contains(key.group()).then_some(self.now),
                successes: 0,
                cursor: Value::Null,
                runs: RunCounts::default(),
            };
            self.jobs.entry(key.clone()).or_insert(new).spec = spec.clone();
            for trigger in own {
                self.declare_trigger(trigger, true);
                if has_finished(trigger) {
                    self.triggers.get_mut(&trigger.key).unwrap().times.stop();
                }
            }
        }
        for trigger in self.triggers.values_mut() {
            trigger.times.change(&trigger.declared.schedule, calendar, self.now);
        }
        self.delete_jobs(|job| *prune && !jobs.contains_key(job));
    }

    fn pause(&mut self, what: Pausable, key: &Key, paused: bool) {
        let since = match what {
            Pausable::Job => &mut self.jobs.get_mut(key).unwrap().paused_since,
            Pausable::Trigger => &mut self.triggers.get_mut(key).unwrap().paused_since,
        };
        if paused {
            since.get_or_insert(self.now);
        } else if let Some(since) = since.take() {
            for trigger in self.triggers.values_mut() {
                let Trigger { key: own, job, .. } = &trigger.declared;
                if key == if what == Pausable::Job { job } else { own } {
                    trigger.resumed_from = Some(since);
                }
            }
        }
    }

    fn pause_group(&mut self, what: Pausable, group: &'static str, paused: bool) {
        let (groups, keys): (_, Vec<Key>) = match what {
            Pausable::Job => (&mut self.paused_job_groups, self.jobs.keys().cloned().collect()),
            Pausable::Trigger => {
                (&mut self.paused_trigger_groups, self.triggers.keys().cloned().collect())
            }
        };
        groups.remove(group);
        groups.extend(paused.then_some(group));
        for key in keys.iter().filter(|key| key.group() == group) {
            self.pause(what, key, paused);
        }
    }

    fn delete_jobs(&mut self, which: impl Fn(&Key) -> bool) {
        for job in Vec::from_iter(self.jobs.keys().filter(|job| which(job)).cloned()) {
            self.interrupt_firings(&job);
            self.due.deleted_jobs.insert(job);
        }
    }

    pub(super) fn remove_job(&mut self, job: &Key) {
        if !self.due.deleted_jobs.remove(job) {
            assert!(self.is_done(job), "{job} is deleted for no reason");
            let triggers = self.triggers_of(job).map(|it| it.declared.clone());
            self.retired.insert(job.clone(), triggers.map(|it| (it.key, it.schedule)).collect());
        }
        assert_eq!(self.firings_of(job).count(), 0, "a firing outlives {job}");
        self.triggers.retain(|_, trigger| trigger.declared.job != *job);
        self.jobs.remove(job);
    }

    pub(super) fn has_nothing_to_do(&self, job: &Key) -> bool {
        self.firings_of(job).next().is_none()
            && self.triggers_of(job).all(|trigger| self.is_finished(trigger))
    }

    pub(super) fn is_done(&self, job: &Key) -> bool {
        self.jobs.get(job).is_some_and(|job| !job.spec.durable) && self.has_nothing_to_do(job)
    }

    /// One that is created with nothing to do stays.
    pub(super) fn assert_done_jobs_are_gone(&self, unfinished_before: &[Key]) {
        let left = unfinished_before.iter().find(|job| self.is_done(job));
        assert_eq!(left, None, "it is not durable, and outlives its last trigger");
    }
}
