//! A job and a trigger as the engine holds them.

use std::{
    cmp::Reverse,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use tickcell_model::{
    Change, Firing, FiringId, Job, JobDataMap, JobState, Key, Outcome, Overlap, Pause, Phase,
    Progress, RunCounts, Timestamp, Trigger,
};

use crate::{
    agenda::{Turn, Work},
    few::Few,
    key_map::Keyed,
    recover::is_on_last_try,
};

#[derive(Clone)]
pub(crate) struct JobEntry {
    pub(crate) job: Job,
    pub(crate) data: JobDataMap,
    pub(crate) paused: Option<Arc<Pause>>,
    runs: Runs,
    pub(crate) triggers: Few<Key>,
    /// The lane of its triggers.
    pub(crate) trigger_turns: Few<Turn>,
    unfinished: Option<Box<Unfinished>>,
}

/// Lifetime counts, in little memory for the usual job.
#[derive(Clone)]
enum Runs {
    Succeeded(u64),
    Mixed(Box<RunCounts>),
}

#[derive(Clone, Default)]
struct Unfinished {
    firings: Few<FiringId>,
    /// The lane of those that have had no run.
    queued: Few<Turn>,
    /// The lane of those that are to run again.
    resuming: Few<Turn>,
    /// The lane of shards that have had no run.
    split: Few<Turn>,
    /// Of the shards of one firing, only the first takes up the job's room.
    later_shards: usize,
}

#[derive(Clone)]
pub(crate) struct TriggerEntry {
    pub(crate) trigger: Trigger,
    pub(crate) progress: Progress,
    pub(crate) paused: Option<Arc<Pause>>,
}

impl JobEntry {
    pub(crate) fn new(job: Job) -> Self {
        let (data, paused, triggers, trigger_turns, unfinished) = Default::default();
        Self { job, data, paused, runs: Runs::Succeeded(0), triggers, trigger_turns, unfinished }
    }

    pub(crate) fn state(&self) -> JobState {
        let runs = match &self.runs {
            Runs::Succeeded(count) => RunCounts::of(Outcome::Succeeded, *count),
            Runs::Mixed(runs) => **runs,
        };
        JobState { paused: self.paused.clone(), runs }
    }

    pub(crate) fn set_state(&mut self, JobState { paused, runs }: JobState) {
        let successes = runs[Outcome::Succeeded];
        self.paused = paused;
        self.runs = match runs == RunCounts::of(Outcome::Succeeded, successes) {
            true => Runs::Succeeded(successes),
            false => Runs::Mixed(Box::new(runs)),
        };
    }

    pub(crate) fn firings(&self) -> impl Iterator<Item = &FiringId> {
        self.unfinished.iter().flat_map(|unfinished| unfinished.firings.iter())
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Unfinished firings that have had no run.
    pub(crate) fn queued(&self) -> usize {
        self.unfinished.as_ref().map_or(0, |unfinished| unfinished.queued.len())
    }

    /// Whether another firing may begin.
    pub(crate) fn has_room(&self) -> bool {
        let Some(unfinished) = &self.unfinished else { return true };
        let begun = unfinished.firings.len() - unfinished.later_shards - self.queued();
        let settings = &self.job.settings;
        match settings.overlap {
            Overlap::Allow => settings.concurrency.is_none_or(|cap| begun < cap.get() as usize),
            _ => begun == 0,
        }
    }

    /// Whether a time that is due is dealt with now, and not held.
    pub(crate) fn takes_triggers(&self) -> bool {
        self.has_room() || matches!(self.job.settings.overlap, Overlap::Skip | Overlap::Replace)
    }

    /// Of its open lanes.
    pub(crate) fn first_turn(&self) -> Option<&Turn> {
        let is_active = self.paused.is_none();
        let trigger = self.trigger_turns.first().filter(|_| is_active && self.takes_triggers());
        let Some(unfinished) = &self.unfinished else { return trigger };
        let queued = unfinished.queued.first().filter(|_| self.has_room());
        let resuming = unfinished.resuming.first().filter(|_| is_active);
        [trigger, queued, resuming, unfinished.split.first()].into_iter().flatten().min()
    }

    pub(crate) fn replace_firing(&mut self, old: Option<&Firing>, new: Option<&Firing>) {
        let unfinished = self.unfinished.get_or_insert_default();
        if let Some(old) = old {
            unfinished.firings.remove(&old.id);
            unfinished.later_shards -= usize::from(old.part().index > 0);
            unfinished.lane_of(old).into_iter().for_each(|lane| lane.remove(&turn_of(old)));
        }
        if let Some(new) = new {
            unfinished.firings.insert(new.id);
            unfinished.later_shards += usize::from(new.part().index > 0);
            unfinished.lane_of(new).into_iter().for_each(|lane| lane.insert(turn_of(new)));
        }
        self.unfinished.take_if(|unfinished| unfinished.firings.len() == 0);
    }
}

impl Unfinished {
    fn lane_of(&mut self, firing: &Firing) -> Option<&mut Few<Turn>> {
        match firing.phase {
            Phase::Queued => Some(&mut self.queued),
            Phase::Resuming(_) if !is_on_last_try(firing) => Some(&mut self.resuming),
            Phase::Split => Some(&mut self.split),
            Phase::Resuming(_) | Phase::Running { .. } | Phase::Joining => None,
        }
    }
}

fn turn_of(firing: &Firing) -> Turn {
    let at =
        if let Phase::Resuming(wait) = firing.phase { firing.since + wait } else { firing.since };
    Turn { at, priority: Reverse(firing.priority), work: Work::Firing(firing.id) }
}

impl Keyed for JobEntry {
    fn key(&self) -> &Key {
        &self.job.key
    }
}

impl Keyed for TriggerEntry {
    fn key(&self) -> &Key {
        &self.trigger.key
    }
}

impl TriggerEntry {
    /// When its next time is to start.
    pub(crate) fn due(&self) -> Option<Timestamp> {
        self.progress.next.map(|next| self.with_jitter(next))
    }

    pub(crate) fn with_jitter(&self, time: Timestamp) -> Timestamp {
        let Some(jitter) = self.trigger.settings.jitter else { return time };
        time + share_of(jitter.duration(), (&self.trigger.key, time))
    }

    pub(crate) fn turn(&self) -> Option<Turn> {
        Some(Turn {
            at: self.due().filter(|_| self.paused.is_none())?,
            priority: Reverse(self.trigger.settings.priority()),
            work: Work::Trigger(self.trigger.key.clone()),
        })
    }

    pub(crate) fn into_change(self) -> Change {
        let Self { trigger, progress, paused } = self;
        Change::TriggerState { key: trigger.key, progress, paused }
    }
}

/// A part of `whole` that looks random, but is the same for the same `seed`: the engine is pure.
pub(crate) fn share_of(whole: Duration, seed: impl Hash) -> Duration {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    whole.mul_f64(f64::from(hasher.finish() as u32) / f64::from(u32::MAX))
}
