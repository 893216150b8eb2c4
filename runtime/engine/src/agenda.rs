//! What is to start next.
//!
//! Each job has lanes of waiting work, which are open or closed as the job has room or is paused.
//! Only the first turn of a job's open lanes competes with other jobs. So a job that is blocked
//! delays no other, however much it has waiting, and opening a lane takes no scan.

use std::{cmp::Reverse, collections::BTreeSet};

use tickcell_model::{FiringId, Key, Timestamp};

use crate::entry::JobEntry;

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

/// Each job's first turn.
#[derive(Clone)]
pub(crate) enum Agenda {
    Kept(BTreeSet<Turn>),
    /// While a tenant loads, since one sort at the end is far quicker than many inserts.
    Deferred,
}

impl Agenda {
    pub(crate) fn of<'a>(jobs: impl Iterator<Item = &'a JobEntry>) -> Self {
        Self::Kept(jobs.filter_map(JobEntry::first_turn).cloned().collect())
    }

    pub(crate) fn first(&self) -> Option<&Turn> {
        self.kept()?.first()
    }

    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.kept().into_iter().flatten()
    }

    fn kept(&self) -> Option<&BTreeSet<Turn>> {
        if let Self::Kept(turns) = self { Some(turns) } else { None }
    }

    /// Changes a job, and follows what that does to its first turn.
    pub(crate) fn change(&mut self, job: &mut JobEntry, change: impl FnOnce(&mut JobEntry)) {
        let Self::Kept(turns) = self else { return change(job) };
        let old = job.first_turn().cloned();
        change(job);
        let new = job.first_turn();
        if new != old.as_ref() {
            if let Some(old) = old {
                turns.remove(&old);
            }
            turns.extend(new.cloned());
        }
    }
}

impl Default for Agenda {
    fn default() -> Self {
        Self::Kept(BTreeSet::new())
    }
}
