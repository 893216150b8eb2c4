//! How a firing begins and ends: its cause, its job's overlap, and what it sets off.

use std::{collections::BTreeMap, mem::replace, time::Duration};

use tickcell_model::{
    FiringId, Key, ModuleVersion, On, Outcome, Overlap, Reason, Run, Shard, Shards, Timestamp,
};

use super::{
    Model,
    runs::{Part, State},
    tick_off,
};
use crate::{
    command::Command,
    server::{Input, WORKERS},
    trigger::Rule,
};

pub(super) struct Firing {
    pub(super) job: Key,
    pub(super) trigger: Option<Key>,
    pub(super) scheduled_at: Timestamp,
    pub(super) module: Option<ModuleVersion>,
    pub(super) has_begun: bool,
    /// One for each shard, once it has begun.
    pub(super) parts: BTreeMap<u32, Part>,
    /// For a manual retry, how each shard had ended.
    earlier: Vec<(Shard, bool)>,
}

impl Firing {
    pub(super) fn split(&mut self, shards: Shards, now: Timestamp) {
        let count = match (self.earlier.first(), shards) {
            (Some((shard, _)), _) => shard.count,
            (None, Shards::Count(count)) => count.get(),
            (None, Shards::All) => WORKERS as u32,
        };
        let whole = Part::new(self.parts[&0].attempt, now, Duration::ZERO);
        self.parts = (0..count).map(|index| (index, whole.clone())).collect();
        for (shard, _) in self.earlier.iter().filter(|(_, has_succeeded)| *has_succeeded) {
            self.parts.get_mut(&shard.index).unwrap().state = State::Ended(Outcome::Succeeded);
        }
        self.has_begun = true;
    }

    pub(super) fn rewind(&mut self, now: Timestamp) {
        for part in self.parts.values_mut() {
            if let State::Waiting { since, .. } = &mut part.state {
                *since = now.min(*since);
            }
        }
    }

    /// `None` until all of its shards have ended.
    pub(super) fn outcome(&self) -> Option<Outcome> {
        let outcome = |part: &Part| if let State::Ended(it) = part.state { Some(it) } else { None };
        let outcomes: Vec<_> = self.parts.values().map(outcome).collect::<Option<_>>()?;
        outcomes.into_iter().min_by_key(|it| (!it.is_failure(), *it == Outcome::Succeeded))
    }
}

impl Model {
    pub(super) fn firings_of(&self, job: &Key) -> impl Iterator<Item = &Firing> {
        self.firings.values().filter(move |firing| firing.job == *job)
    }

    pub(super) fn has_room(&self, job: &Key) -> bool {
        let spec = &self.jobs[job].spec;
        let most = match spec.overlap {
            Overlap::Allow => spec.concurrency.map_or(usize::MAX, |most| most.get() as usize),
            _ => 1,
        };
        self.firings_of(job).filter(|firing| firing.has_begun).count() < most
    }

    pub(super) fn add_firing(&mut self, new: &tickcell_model::Firing, input: &Input) {
        let record = Run::of(new, Default::default());
        self.find_cause(&record, input);
        let (earlier, attempt) = match input {
            Input::Command(Command::Retry(last_runs), _) => {
                let failed = last_runs.iter().filter(|run| !run.succeeded());
                let shards = last_runs.iter().filter_map(|run| Some((run.shard?, run.succeeded())));
                (shards.collect(), failed.map(|run| run.attempt + 1).max().unwrap())
            }
            _ => {
                assert!(replace(&mut self.last_firing, new.whole()) < new.whole(), "an id repeats");
                (Vec::new(), 1)
            }
        };
        let waits_in_line =
            matches!(input, Input::Command(Command::Retry(_) | Command::Backfill(..), _));
        match self.jobs[&new.job].spec.overlap {
            Overlap::Skip if !waits_in_line => assert_eq!(self.firings_of(&new.job).count(), 0),
            Overlap::Replace if !waits_in_line => self.interrupt_firings(&new.job),
            _ => {}
        }
        let follower = new.trigger.as_ref().filter(|_| new.parent.is_some() && !waits_in_line);
        let jitter = follower.map_or(Duration::ZERO, |key| self.triggers[key].declared.jitter);
        let firing = Firing {
            job: new.job.clone(),
            trigger: new.trigger.clone(),
            scheduled_at: new.scheduled_at,
            module: new.module.clone(),
            has_begun: false,
            parts: [(0, Part::new(attempt, self.now, jitter))].into(),
            earlier,
        };
        self.firings.insert(new.whole(), firing);
    }

    /// A firing, or a record in its place, is asked for, follows another, or is for a time.
    fn find_cause(&mut self, first: &Run, input: &Input) {
        match (&first.trigger, &first.parent) {
            (Some(key), Some(parent)) if !matches!(input, Input::Command(Command::Retry(_), _)) => {
                tick_off(&mut self.due.followers, &(key.clone(), parent.firing_id));
                let is_paused = self.is_paused(&self.triggers[key]);
                assert_eq!(is_paused, first.skipped_for == Some(Reason::Paused));
                if !is_paused {
                    self.triggers.get_mut(key).unwrap().times.count_a_follower();
                }
            }
            (Some(key), None) if matches!(input, Input::Claim) => {
                self.fire_time(key, first.scheduled_at)
            }
            _ => tick_off(&mut self.due.asked_firings, &first.scheduled_at),
        }
    }

    pub(super) fn take_skip(&mut self, record: &Run, input: &Input) {
        if record.skipped_for == Some(Reason::Blocked) {
            assert_eq!(self.jobs[&record.job].spec.overlap, Overlap::Skip);
            assert_ne!(self.firings_of(&record.job).count(), 0, "nothing blocks it");
            self.find_cause(record, input);
            self.begin_delay(&record.job, record.trigger.as_ref());
            self.due.ended_firings.push(record.firing);
        } else if record.parent.is_some() {
            self.find_cause(record, input);
        } else {
            self.skip_times(record);
        }
    }

    pub(super) fn interrupt_firings(&mut self, job: &Key) {
        let firings = self.firings.values_mut().filter(|firing| firing.job == *job);
        firings
            .flat_map(|firing| firing.parts.values_mut())
            .for_each(|it| it.is_interrupted = true);
    }

    pub(super) fn end_firing(&mut self, id: FiringId, outcome: Outcome) {
        let firing = self.firings.remove(&id).unwrap();
        self.due.ended_firings.push(id);
        self.begin_delay(&firing.job, firing.trigger.as_ref());
        if !firing.has_begun || self.due.deleted_jobs.contains(&firing.job) {
            return;
        }
        for (key, trigger) in &self.triggers {
            let is_wanted = match &trigger.declared.schedule.rule {
                Rule::After(job, _) if *job != firing.job => false,
                Rule::After(_, On::Success) => outcome == Outcome::Succeeded,
                Rule::After(_, On::Failure) => outcome.is_failure(),
                rule => matches!(rule, Rule::After(_, On::Any)),
            };
            if is_wanted && trigger.times.allows_a_follower(self.now) {
                self.due.followers.push((key.clone(), id));
            }
        }
    }

    fn begin_delay(&mut self, job: &Key, trigger: Option<&Key>) {
        let trigger = trigger.and_then(|key| self.triggers.get_mut(key));
        if let Some(trigger) = trigger.filter(|trigger| trigger.declared.job == *job) {
            trigger.times.begin_delay(self.now);
        }
    }
}
