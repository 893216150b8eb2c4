//! A job and a trigger as the engine holds them.

use std::{
    cmp::Reverse,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use tickcell_model::{
    Change, Job, JobDataMap, JobState, Overlap, Phase, Progress, Timestamp, Trigger,
};

use crate::agenda::{Agenda, Lane, Turn, Work};

#[derive(Clone)]
pub(crate) struct JobEntry {
    pub(crate) job: Arc<Job>,
    pub(crate) state: JobState,
    pub(crate) data: JobDataMap,
    /// Unfinished firings that have had a run.
    pub(crate) begun: u32,
    /// Unfinished firings that have had none.
    pub(crate) queued: u32,
    head: Option<Turn>,
}

#[derive(Clone)]
pub(crate) struct TriggerEntry {
    pub(crate) trigger: Arc<Trigger>,
    pub(crate) progress: Progress,
    /// Since when.
    pub(crate) paused: Option<Timestamp>,
}

impl JobEntry {
    pub(crate) fn new(job: Arc<Job>) -> Self {
        let (state, data) = (JobState::default(), JobDataMap::default());
        Self { job, state, data, begun: 0, queued: 0, head: None }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.begun + self.queued > 0
    }

    /// Whether another firing may begin.
    pub(crate) fn has_room(&self) -> bool {
        match self.job.spec.overlap {
            Overlap::Allow => self.job.spec.concurrency.is_none_or(|cap| self.begun < cap.get()),
            _ => self.begun == 0,
        }
    }

    /// Whether a time that is due is dealt with now, and not held.
    pub(crate) fn takes_triggers(&self) -> bool {
        self.has_room() || matches!(self.job.spec.overlap, Overlap::Skip | Overlap::Replace)
    }

    pub(crate) fn count_of(&mut self, phase: Phase) -> &mut u32 {
        if phase == Phase::Queued { &mut self.queued } else { &mut self.begun }
    }

    pub(crate) fn update_head(&mut self, agenda: &mut Agenda) {
        let is_active = self.state.paused.is_none();
        let lanes = [
            (Lane::Triggers, is_active && self.takes_triggers()),
            (Lane::Queued, self.has_room()),
            (Lane::Resuming, is_active),
        ];
        let open = lanes.into_iter().filter_map(|(lane, is_open)| is_open.then_some(lane));
        agenda.update_head(&self.job.key, &mut self.head, open);
    }
}

impl TriggerEntry {
    /// When its next time is to start.
    pub(crate) fn due(&self) -> Option<Timestamp> {
        self.progress.next.map(|next| self.with_jitter(next))
    }

    pub(crate) fn with_jitter(&self, time: Timestamp) -> Timestamp {
        let Some(jitter) = self.trigger.spec.jitter else { return time };
        time + share_of(jitter.duration(), (&self.trigger.key, time))
    }

    pub(crate) fn turn(&self) -> Option<Turn> {
        Some(Turn {
            at: self.due().filter(|_| self.paused.is_none())?,
            priority: Reverse(self.trigger.spec.priority()),
            work: Work::Trigger(self.trigger.key.clone()),
        })
    }

    pub(crate) fn into_change(self) -> Change {
        let Self { trigger, progress, paused } = self;
        Change::TriggerState { key: trigger.key.clone(), progress, paused }
    }
}

/// A part of `whole` that looks random, but is the same for the same `seed`: the engine is pure.
pub(crate) fn share_of(whole: Duration, seed: impl Hash) -> Duration {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    whole.mul_f64(f64::from(hasher.finish() as u32) / f64::from(u32::MAX))
}
