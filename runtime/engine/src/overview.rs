//! What is wrong, what is running and what is next, in a time that does not grow with the tenant.

use std::{collections::BTreeSet, ops::Bound};

use tickcell_model::{
    Key,
    api::{Condition, FailingJob, JobSearch, JobSummary, Overview, Page, Upcoming},
};

use crate::{
    Engine,
    agenda::{Turn, Work},
    entry::JobEntry,
    query::{candidates, page},
};

const LISTED: usize = 10;
/// Of a description, so that a search holds up no firing.
const MAX_SEARCHED_BYTES: usize = 200;

impl Engine {
    pub fn overview(&self) -> Overview {
        let (state, health) = (&self.state, &self.state.health);
        let failing = health.failing.values().rev().filter_map(|job| {
            Some(FailingJob { job: job.clone(), failing: health.failing(job)?.clone() })
        });
        let broken = state.channels.iter().filter(|(_, channel)| {
            channel.delivery.as_ref().is_some_and(|delivery| delivery.error.is_some())
        });
        Overview {
            status: self.status(),
            failing: failing.take(LISTED).collect(),
            overdue: health.overdue.iter().take(LISTED).cloned().collect(),
            running: state
                .running
                .keys()
                .take(LISTED)
                .filter_map(|&id| self.live_run(id))
                .collect(),
            upcoming: state.agenda.first_few(LISTED).map(|turn| self.upcoming(turn)).collect(),
            broken_channels: broken.map(|(name, _)| name.clone()).collect(),
        }
    }

    /// A page may be short, even empty, and still have a next.
    pub fn find_jobs(
        &self,
        JobSearch { keys, text, condition }: &JobSearch,
    ) -> Page<JobSummary, Key> {
        let (state, text) = (&self.state, text.to_lowercase());
        let rest =
            (keys.cursor.as_ref().map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let entry = |key: &Key| &state.jobs[key];
        let entries: Box<dyn Iterator<Item = &JobEntry>> = match condition {
            None | Some(Condition::Paused) => Box::new(candidates(&state.jobs, keys)),
            Some(Condition::Failing) => {
                Box::new(state.health.by_job.range::<Key, _>(rest).map(|(key, _)| entry(key)))
            }
            Some(Condition::Overdue) => {
                Box::new(state.health.overdue.range::<Key, _>(rest).map(entry))
            }
            Some(Condition::Running) => {
                let jobs = state.running.values().map(|firing| &firing.job);
                let jobs = jobs.filter(|job| Some(*job) > keys.cursor.as_ref());
                Box::new(BTreeSet::from_iter(jobs).into_iter().map(entry))
            }
        };

        page(entries, keys, |entry| {
            let job = &entry.job;
            let meets = match condition {
                Some(Condition::Paused) => entry.paused.is_some(),
                Some(Condition::Failing) => state.health.failing(&job.key).is_some(),
                _ => true,
            };
            let has_text = |field: &str| text.is_empty() || field.to_lowercase().contains(&text);
            let description = &job.settings.description;
            let searched = &description[..description.floor_char_boundary(MAX_SEARCHED_BYTES)];
            (meets && (has_text(job.key.as_str()) || has_text(searched)))
                .then(|| self.summary(entry))
        })
    }

    fn upcoming(&self, Turn { at, work, .. }: &Turn) -> Upcoming {
        let (job, trigger) = match work {
            Work::Trigger(key) => (&self.state.triggers[key].trigger.job, Some(key.clone())),
            Work::Firing(id) => (&self.state.firings[id].job, None),
        };
        Upcoming { job: job.clone(), trigger, at: *at }
    }
}
