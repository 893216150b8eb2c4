//! Reading the engine's state, in the API's terms.

use std::collections::BTreeMap;

use tickcell_model::{
    Firing, FiringId, JobDataMap, JobSpec, Key, Manifest, Name, Pattern, Refusal, Run, RunId,
    Source, Timestamp, TriggerSpec,
    api::{
        Group, JobDetail, JobSummary, KeyQuery, Page, Relatives, RunQuery, Status, TriggerDetail,
        TriggerState, page_size,
    },
    nearest,
};

use crate::{
    Engine,
    agenda::{Turn, Work},
    entry::{JobEntry, TriggerEntry},
    key_map::{KeyMap, Keyed},
    pause::holds,
};

/// Bounds the time that one page takes when few keys match.
const MAX_KEYS_READ: usize = 10_000;
/// A suggestion is not worth holding the scheduler up for.
const MAX_KEYS_COMPARED: usize = 2000;

impl Engine {
    pub fn status(&self) -> Status {
        Status {
            jobs: self.state.jobs.len(),
            triggers: self.state.triggers.len(),
            running: self.state.running.len(),
            waiting: self.state.firings.len() - self.state.running.len(),
            failing: self.state.health.failing.len(),
            overdue: self.state.health.overdue.len(),
            alerts: self.state.alerts.len(),
            held: self
                .last_seen
                .and_then(|now| self.hold(now))
                .map(|hold| hold.explain(self.state.quotas())),
            runs: self.tally.runs,
        }
    }

    /// A page may be short, even empty, and still have a next.
    pub fn jobs(&self, query: &KeyQuery) -> Page<JobSummary, Key> {
        page(candidates(&self.state.jobs, query), query, |entry| Some(self.summary(entry)))
    }

    pub fn triggers(&self, query: &KeyQuery) -> Page<TriggerDetail, Key> {
        page(candidates(&self.state.triggers, query), query, |entry| {
            Some(self.trigger_detail(entry))
        })
    }

    pub fn trigger(&self, key: &Key) -> Result<TriggerDetail, Refusal> {
        self.trigger_entry(key).map(|entry| self.trigger_detail(entry))
    }

    /// Those that have jobs or triggers, or are paused.
    pub fn groups(&self) -> Vec<Group> {
        let paused = &self.state.paused_groups;
        let named = paused.jobs.iter().chain(&paused.triggers).filter(|name| *name != "*");
        let mut counts: BTreeMap<&str, [usize; 2]> = named.map(|name| (&**name, [0, 0])).collect();
        counts.extend(self.state.groups.iter().map(|(name, counts)| (&**name, *counts)));
        let group = |(name, [jobs, triggers]): (&str, [usize; 2])| Group {
            name: name.into(),
            jobs,
            triggers,
            jobs_paused: holds(&paused.jobs, name),
            triggers_paused: holds(&paused.triggers, name),
        };
        counts.into_iter().map(group).collect()
    }

    pub fn context(&self) -> JobDataMap {
        self.state.context.clone()
    }

    /// Everything as it was declared, with each trigger's key written out.
    pub fn export(&self) -> Manifest {
        let trigger = |entry: &TriggerEntry| {
            let (group, name) = entry.trigger.key.parts();
            let group = Some(group).filter(|group| group.as_str() != entry.trigger.job.group());
            TriggerSpec { name: Some(name), group, ..entry.trigger.spec() }
        };
        let job = |entry: &JobEntry| JobSpec {
            triggers: self.state.triggers_of(&entry.job.key).map(trigger).collect(),
            ..entry.job.spec()
        };
        Manifest {
            jobs: self.state.jobs.values().map(job).collect(),
            triggers: Vec::new(),
            calendars: self
                .state
                .calendars
                .values()
                .map(|calendar| calendar.spec.clone())
                .collect(),
            channels: self.state.channels.values().map(|channel| channel.spec.clone()).collect(),
        }
    }

    pub fn job(&self, key: &Key) -> Result<JobDetail, Refusal> {
        let entry = self.job_entry(key)?;
        let triggers = self.job_triggers(key, &KeyQuery::default())?;
        Ok(JobDetail {
            summary: self.summary(entry),
            source: entry.job.source.clone(),
            spec: entry.job.spec(),
            data: entry.data.clone(),
            triggers: triggers.items,
            triggers_next: triggers.next,
        })
    }

    /// `None` if it runs on the server itself.
    pub fn pool_of(&self, job: &Key) -> Option<Name> {
        self.state.jobs.get(job)?.job.settings.pool().cloned()
    }

    pub fn job_data(&self, key: &Key) -> Result<JobDataMap, Refusal> {
        Ok(self.job_entry(key)?.data.clone())
    }

    pub fn job_triggers(
        &self,
        job: &Key,
        query: &KeyQuery,
    ) -> Result<Page<TriggerDetail, Key>, Refusal> {
        let keys = self.job_entry(job)?.triggers.after(query.cursor.as_ref());
        let entries = keys.map(|key| &self.state.triggers[key]);
        Ok(page(entries, query, |entry| Some(self.trigger_detail(entry))))
    }

    /// The jobs that `source` declared last.
    pub fn jobs_from(&self, source: &Source) -> Vec<Key> {
        let entries = self.state.jobs.values().filter(|entry| entry.job.source == *source);
        entries.map(|entry| entry.job.key.clone()).collect()
    }

    pub fn knows_key(&self, idempotency_key: &str) -> bool {
        self.state.keyed_firings.contains_key(idempotency_key)
    }

    pub fn is_unfinished(&self, firing: FiringId) -> bool {
        self.state.firings.contains_key(&firing) || self.state.open_shards.contains_key(&firing)
    }

    pub fn live_run(&self, id: RunId) -> Option<Run> {
        let firing = self.state.running.get(&id)?;
        let limits = self.state.jobs[&firing.job].job.settings.limits;
        let limits = limits.under(self.state.account.tenant.settings.ceilings);
        Some(Run { limits: Some(limits), ..Run::of(firing, id) })
    }

    /// Newest first.
    pub fn live_runs(&self, query: &RunQuery) -> Vec<Run> {
        let runs = self.state.running.keys().rev().filter_map(|&id| self.live_run(id));
        runs.filter(|run| query.matches(run)).collect()
    }

    pub fn live_relatives(&self, firing: FiringId) -> Relatives {
        let runs = |is_related: &dyn Fn(&Firing) -> bool| {
            let related = self.state.running.iter().filter(|(_, firing)| is_related(firing));
            related.filter_map(|(&id, _)| self.live_run(id)).take(page_size(None)).collect()
        };
        Relatives {
            attempts: runs(&|other| other.whole() == firing),
            children: runs(&|other| other.parent.as_ref().is_some_and(|it| it.firing_id == firing)),
        }
    }

    pub(crate) fn job_entry(&self, key: &Key) -> Result<&JobEntry, Refusal> {
        self.state.jobs.get(key).ok_or_else(|| not_found("job", key, self.state.jobs.keys()))
    }

    pub(crate) fn trigger_entry(&self, key: &Key) -> Result<&TriggerEntry, Refusal> {
        let triggers = &self.state.triggers;
        triggers.get(key).ok_or_else(|| not_found("trigger", key, triggers.keys()))
    }

    pub(crate) fn summary(&self, entry: &JobEntry) -> JobSummary {
        let key = &entry.job.key;
        let next_turn = entry.trigger_turns.first();
        let trigger = match next_turn {
            Some(Turn { work: Work::Trigger(key), .. }) => Some(key),
            _ => entry.triggers.first(),
        };
        JobSummary {
            key: key.clone(),
            description: entry.job.settings.description.clone(),
            module: entry.job.settings.module.clone(),
            handler: entry.job.settings.handler.clone(),
            paused: entry.paused.is_some(),
            failing: self.state.health.failing(key).is_some(),
            overdue: self.state.health.overdue.contains(key),
            schedule: trigger.map(|key| self.state.triggers[key].trigger.spec().in_words()),
            running: self.state.firings_of(key).filter_map(|firing| firing.run()).count(),
            next_fire: next_turn.filter(|_| entry.paused.is_none()).map(|turn| turn.at),
            runs: entry.state().runs,
        }
    }

    fn trigger_detail(&self, entry: &TriggerEntry) -> TriggerDetail {
        let (trigger, progress) = (&entry.trigger, &entry.progress);
        let job = &self.state.jobs[&trigger.job];
        let state = if self.state.is_finished(entry, self.last_seen.unwrap_or(Timestamp::MIN)) {
            TriggerState::Finished
        } else if entry.paused.is_some() || job.paused.is_some() {
            TriggerState::Paused
        } else if job.takes_triggers() {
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
            spec: trigger.spec(),
        }
    }
}

pub(crate) fn not_found<'a>(
    kind: &str,
    key: &Key,
    known: impl Iterator<Item = &'a Key>,
) -> Refusal {
    let known: Vec<&Key> = known.take(MAX_KEYS_COMPARED).collect();
    // Keys share their groups, so only their names tell how near they are.
    let name = nearest(key.name(), known.iter().map(|other| other.name()));
    let hint = known.iter().find(|other| Some(other.name()) == name);
    let hint =
        hint.map(|other| format!("; did you mean {:?}?", other.as_str())).unwrap_or_default();
    Refusal::NotFound(format!("no {kind} has the key {:?}{hint}", key.as_str()))
}

/// Those after the cursor, less stretches of keys in which none can match.
pub(crate) fn candidates<'a, E: Keyed>(
    all: &'a KeyMap<E>,
    query: &KeyQuery,
) -> impl Iterator<Item = &'a E> {
    let [group_start, name_start] =
        [&query.group, &query.name].map(|pattern| pattern.as_ref().map_or("", Pattern::start));
    let cursor = query.cursor.as_ref();
    let mut rest = all.values_from(cursor.map_or("", Key::as_str).max(group_start));
    let entries = std::iter::from_fn(move || {
        let entry = rest.next().filter(|entry| entry.key().as_str().starts_with(group_start))?;
        let (group, name) = (entry.key().group(), entry.key().name());
        let is_wanted = query.group.as_ref().is_none_or(|pattern| pattern.matches(group));
        if is_wanted && name < name_start {
            rest = all.values_from(&format!("{group}/{name_start}"));
        } else if !is_wanted || !name.starts_with(name_start) {
            // The character after the slash, so this is past all of the group.
            rest = all.values_from(&format!("{group}0"));
        }
        Some(entry)
    });
    entries.skip_while(move |entry| Some(entry.key()) == cursor)
}

/// `view` may leave one out.
pub(crate) fn page<'a, E: Keyed + 'a, T>(
    rest: impl Iterator<Item = &'a E>,
    query: &KeyQuery,
    view: impl Fn(&E) -> Option<T>,
) -> Page<T, Key> {
    let (mut items, mut last_read) = (Vec::new(), None::<&Key>);
    for (read, entry) in rest.enumerate() {
        let key = entry.key();
        if items.len() == page_size(query.limit) || read == MAX_KEYS_READ {
            return Page { items, next: last_read.cloned() };
        }
        items.extend(query.matches(key).then(|| view(entry)).flatten());
        last_read = Some(key);
    }
    Page { items, next: None }
}
