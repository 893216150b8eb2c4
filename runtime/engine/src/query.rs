//! Reading the engine's state, in the API's terms.

use std::ops::Bound::{Excluded, Unbounded};

use tickcell_model::{
    JobDataMap, Key, Refusal, Run, RunId, Source,
    api::{
        JobDetail, JobSummary, KeyQuery, Page, RunQuery, Status, TriggerDetail, TriggerState,
        page_size,
    },
    nearest,
};

use crate::{
    Engine,
    agenda::Lane,
    state::{JobEntry, TriggerEntry},
};

/// A suggestion is not worth holding the scheduler up for.
const MAX_KEYS_COMPARED: usize = 2000;

impl Engine {
    pub fn status(&self) -> Status {
        Status {
            jobs: self.state.jobs.len(),
            triggers: self.state.triggers.len(),
            running: self.state.running.len(),
            waiting: self.state.firings.len() - self.state.running.len(),
            runs: self.tally.runs,
        }
    }

    pub fn jobs(&self, query: &KeyQuery) -> Page<JobSummary, Key> {
        let rest =
            self.state.jobs.range((query.cursor.as_ref().map_or(Unbounded, Excluded), Unbounded));
        page(rest.map(|(_, entry)| self.summary(entry)), query, |job| &job.key)
    }

    pub fn job(&self, key: &Key) -> Result<JobDetail, Refusal> {
        let entry = self.job_entry(key)?;
        let triggers = self.job_triggers(key, &KeyQuery::default())?;
        Ok(JobDetail {
            summary: self.summary(entry),
            source: entry.job.source.clone(),
            spec: entry.job.spec.clone(),
            data: entry.data.clone(),
            triggers: triggers.items,
            triggers_next: triggers.next,
        })
    }

    pub fn job_data(&self, key: &Key) -> Result<JobDataMap, Refusal> {
        Ok(self.job_entry(key)?.data.clone())
    }

    pub fn job_triggers(
        &self,
        job: &Key,
        query: &KeyQuery,
    ) -> Result<Page<TriggerDetail, Key>, Refusal> {
        self.job_entry(job)?;
        let keys = self.state.job_triggers.after(job, query.cursor.clone());
        let triggers = keys.map(|key| self.trigger_detail(&self.state.triggers[key]));
        Ok(page(triggers, query, |trigger| &trigger.key))
    }

    /// The jobs that `source` declared last.
    pub fn jobs_from(&self, source: &Source) -> Vec<Key> {
        let entries = self.state.jobs.values().filter(|entry| entry.job.source == *source);
        entries.map(|entry| entry.job.key.clone()).collect()
    }

    pub fn live_run(&self, id: RunId) -> Option<Run> {
        self.state.running.get(&id).map(|firing| Run::of(firing, id))
    }

    /// Newest first.
    pub fn live_runs(&self, query: &RunQuery) -> Vec<Run> {
        let runs = self.state.running.iter().rev().map(|(&id, firing)| Run::of(firing, id));
        runs.filter(|run| query.matches(run)).collect()
    }

    pub(crate) fn job_entry(&self, key: &Key) -> Result<&JobEntry, Refusal> {
        self.state.jobs.get(key).ok_or_else(|| not_found("job", key, self.state.jobs.keys()))
    }

    fn summary(&self, entry: &JobEntry) -> JobSummary {
        let key = &entry.job.key;
        let next_turn = self.state.agenda.first_in(Lane::Triggers, key);
        JobSummary {
            key: key.clone(),
            description: entry.job.spec.description.clone(),
            module: entry.job.spec.module.clone(),
            paused: entry.state.paused,
            running: self.state.firings_of(key).filter_map(|firing| firing.run()).count(),
            next_fire: next_turn.filter(|_| !entry.state.paused).map(|turn| turn.at),
            runs: entry.state.runs,
        }
    }

    fn trigger_detail(&self, entry: &TriggerEntry) -> TriggerDetail {
        let (trigger, progress) = (&entry.trigger, &entry.progress);
        let job = &self.state.jobs[&trigger.job];
        let state = if progress.next.is_none() {
            TriggerState::Finished
        } else if entry.paused || job.state.paused {
            TriggerState::Paused
        } else if job.has_room() {
            TriggerState::Scheduled
        } else {
            TriggerState::Blocked
        };
        TriggerDetail {
            key: trigger.key.clone(),
            job: trigger.job.clone(),
            state,
            next_fire: progress.next.filter(|_| state != TriggerState::Paused),
            previous_fire: progress.previous,
            source: trigger.source.clone(),
            spec: trigger.spec.clone(),
        }
    }
}

fn not_found<'a>(kind: &str, key: &Key, known: impl Iterator<Item = &'a Key>) -> Refusal {
    let known: Vec<&Key> = known.take(MAX_KEYS_COMPARED).collect();
    // Keys share their groups, so only their names tell how near they are.
    let name = nearest(key.name(), known.iter().map(|other| other.name()));
    let hint = known.iter().find(|other| Some(other.name()) == name);
    let hint =
        hint.map(|other| format!("; did you mean {:?}?", other.as_str())).unwrap_or_default();
    Refusal::NotFound(format!("no {kind} has the key {:?}{hint}", key.as_str()))
}

fn page<T>(
    mut rest: impl Iterator<Item = T>,
    query: &KeyQuery,
    key: fn(&T) -> &Key,
) -> Page<T, Key> {
    let items: Vec<T> = rest.by_ref().take(page_size(query.limit)).collect();
    let next = rest.next().and(items.last()).map(key).cloned();
    Page { items, next }
}
