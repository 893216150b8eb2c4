//! Which jobs are failing or overdue. An alert is raised in the commit that makes it so.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tickcell_model::{Change, Failing, Health, Key, News, Outcome, Run, RunId, Timestamp};

use crate::Engine;

/// Bounds the time that one look at the clock takes. The rest are due at the next.
const MAX_OVERDUE_AT_ONCE: usize = 1000;

#[derive(Clone, Default)]
pub(crate) struct Healths {
    pub(crate) by_job: BTreeMap<Key, Arc<Health>>,
    /// By the last run that failed.
    pub(crate) failing: BTreeMap<RunId, Key>,
    pub(crate) overdue: BTreeSet<Key>,
    deadlines: BTreeSet<(Timestamp, Key)>,
}

impl Healths {
    pub(crate) fn set(&mut self, job: &Key, new: Option<&Arc<Health>>) {
        if let Some(old) = self.by_job.remove(job) {
            old.failing.as_ref().map(|failing| self.failing.remove(&failing.run));
            old.deadline.map(|deadline| self.deadlines.remove(&(deadline, job.clone())));
            self.overdue.remove(job);
        }
        if let Some(new) = new {
            self.failing.extend(new.failing.as_ref().map(|failing| (failing.run, job.clone())));
            self.deadlines.extend(new.deadline.map(|deadline| (deadline, job.clone())));
            self.overdue.extend(new.is_overdue().then(|| job.clone()));
            self.by_job.insert(job.clone(), new.clone());
        }
    }

    pub(crate) fn failing(&self, job: &Key) -> Option<&Failing> {
        self.by_job.get(job)?.failing.as_ref()
    }
}

impl Engine {
    /// When [`see_clock`](Self::see_clock) will next find a job overdue. Nothing holds that up.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.state.health.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub(crate) fn find_overdue(&mut self, now: Timestamp) {
        let due = self.state.health.deadlines.iter().take_while(|(deadline, _)| *deadline <= now);
        for (_, job) in due.take(MAX_OVERDUE_AT_ONCE).cloned().collect::<Vec<_>>() {
            let health = Health { deadline: None, ..self.health(&job) };
            let since = health.watched_since.unwrap_or(now);
            self.raise(News::Overdue { job: job.clone(), since }, now);
            self.set_health(&job, health);
        }
    }

    /// Takes in the last run of a firing.
    pub(crate) fn judge(&mut self, run: &Run, now: Timestamp) {
        let (job, old) = (&run.job, self.health(&run.job));
        match run.state.outcome() {
            Some(Outcome::Succeeded) if old != Health::default() => {
                if old.told_at.is_some() || old.is_overdue() {
                    let failures = old.failing.map_or(0, |failing| failing.failures);
                    self.raise(News::Recovered { job: job.clone(), run: run.id, failures }, now);
                }
                self.set_health(job, self.watched(job, Health::default(), now));
            }
            Some(outcome) if outcome.is_failure() => {
                let failing = Failing::after(old.failing.as_ref(), run, outcome, now);
                let is_news = self.state.jobs[job].job.settings.alert.as_ref().is_some_and(|it| {
                    old.told_at
                        .is_none_or(|told| told > now || told + it.repeat().duration() <= now)
                });
                if is_news {
                    self.raise(News::Failed { job: job.clone(), failing: failing.clone() }, now);
                }
                let told_at = if is_news { Some(now) } else { old.told_at };
                self.set_health(job, Health { failing: Some(failing), told_at, ..old });
            }
            _ => {}
        }
    }

    /// Follows a change to a job's `alert`.
    pub(crate) fn watch(&mut self, job: &Key, now: Timestamp) {
        let health = self.watched(job, self.health(job), now);
        // It may have new channels, which hear of its next failure.
        self.set_health(job, Health { told_at: health.told_at.map(|_| Timestamp::MIN), ..health });
    }

    pub(crate) fn set_health(&mut self, job: &Key, health: Health) {
        if health != self.health(job) {
            let kept = (health != Health::default()).then(|| Arc::new(health));
            self.record(Change::Health(job.clone(), kept));
        }
    }

    fn watched(&self, job: &Key, health: Health, now: Timestamp) -> Health {
        let overdue = self.state.jobs[job].job.settings.alert.as_ref().and_then(|it| it.overdue);
        let watched_since = overdue.map(|_| health.watched_since.unwrap_or(now).min(now));
        let deadline = watched_since.zip(overdue).map(|(since, span)| since + span.duration());
        // One that stays overdue is not told of again.
        let deadline = deadline.filter(|deadline| !health.is_overdue() || *deadline > now);
        Health { watched_since, deadline, ..health }
    }

    fn health(&self, job: &Key) -> Health {
        self.state.health.by_job.get(job).map(|health| Health::clone(health)).unwrap_or_default()
    }
}
