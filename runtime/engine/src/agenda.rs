//! What is to start next.
//!
//! Each job has lanes of waiting work, which are open or closed as the job has room or is paused.
//! Only the first turn of a job's open lanes competes with other jobs. So a job that is blocked
//! delays no other, however much it has waiting, and opening a lane takes no scan.

use std::{cmp::Reverse, collections::BTreeSet};

use tickcell_model::{FiringId, Key, Timestamp};

use crate::per_job::PerJob;

/// Turns go by time, then priority, then key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    pub(crate) at: Timestamp,
    pub(crate) priority: Reverse<i32>,
    pub(crate) work: Work,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Work {
    Firing(FiringId),
    Trigger(Key),
}

#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Triggers,
    /// Firings that have had no run.
    Queued,
    /// Firings that are to run again.
    Resuming,
}

#[derive(Clone, Default)]
pub(crate) struct Agenda {
    lanes: [PerJob<Turn>; 3],
    /// Each job's first turn.
    heads: BTreeSet<Turn>,
}

impl Agenda {
    pub(crate) fn first(&self) -> Option<&Turn> {
        self.heads.first()
    }

    pub(crate) fn first_in(&self, lane: Lane, job: &Key) -> Option<&Turn> {
        self.lanes[lane as usize].of(job).next()
    }

    pub(crate) fn insert(&mut self, lane: Lane, job: &Key, turn: Turn) {
        self.lanes[lane as usize].insert(job, turn);
    }

    pub(crate) fn remove(&mut self, lane: Lane, job: &Key, turn: Turn) {
        self.lanes[lane as usize].remove(job, turn);
    }

    /// Replaces `head`, the job's first turn until now, with the first in its `open` lanes.
    pub(crate) fn update_head(
        &mut self,
        job: &Key,
        head: &mut Option<Turn>,
        open: impl Iterator<Item = Lane>,
    ) {
        let first = open.filter_map(|lane| self.first_in(lane, job)).min().cloned();
        if first != *head {
            if let Some(old) = head {
                self.heads.remove(old);
            }
            self.heads.extend(first.clone());
            *head = first;
        }
    }
}
