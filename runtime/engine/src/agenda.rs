//! What is to start next.
//!
//! Each job has lanes of waiting work, which are open or closed as the job has room or is paused.
//! Only the first turn of a job's open lanes competes with other jobs. So a job that is blocked
//! delays no other, however much it has waiting, and opening a lane takes no scan.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use tickcell_model::{FiringId, Key, Name, Timestamp};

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

/// Each job's first turn, by where it runs, so that a full pool delays no other.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    local: BTreeSet<Turn>,
    /// None of these is empty.
    pools: BTreeMap<Name, BTreeSet<Turn>>,
    /// While a tenant loads, since one sort at the end is far quicker than many inserts.
    pub(crate) is_deferred: bool,
}

impl Agenda {
    pub(crate) fn of<'a>(jobs: impl Iterator<Item = &'a JobEntry>) -> Self {
        let mut turns = BTreeMap::<_, Vec<Turn>>::new();
        for job in jobs {
            let pool = job.job.settings.pool();
            job.first_turn().inspect(|&turn| turns.entry(pool).or_default().push(turn.clone()));
        }
        let local = turns.remove(&None).into_iter().flatten().collect();
        let pools = turns
            .into_iter()
            .filter_map(|(pool, turns)| Some((pool?.clone(), turns.into_iter().collect())));
        Self { local, pools: pools.collect(), is_deferred: false }
    }

    /// Of the pools that are open, where `None` is the server itself.
    pub(crate) fn first(&self, is_open: impl Fn(Option<&Name>) -> bool) -> Option<&Turn> {
        self.lanes().filter(|(pool, _)| is_open(*pool)).filter_map(|(_, turns)| turns.first()).min()
    }

    pub(crate) fn first_few(&self, count: usize) -> impl Iterator<Item = &Turn> {
        BTreeSet::from_iter(self.lanes().flat_map(|(_, turns)| turns.iter().take(count)))
            .into_iter()
            .take(count)
    }

    /// `None` is the server itself.
    pub(crate) fn lanes(&self) -> impl Iterator<Item = (Option<&Name>, &BTreeSet<Turn>)> {
        [(None, &self.local)]
            .into_iter()
            .chain(self.pools.iter().map(|(pool, turns)| (Some(pool), turns)))
    }

    /// Changes a job, and follows what that does to its first turn.
    pub(crate) fn change(&mut self, job: &mut JobEntry, change: impl FnOnce(&mut JobEntry)) {
        if self.is_deferred {
            return change(job);
        }
        let (old, old_pool) = (job.first_turn().cloned(), job.job.settings.pool().cloned());
        change(job);
        let (new, pool) = (job.first_turn(), job.job.settings.pool());
        if (new, pool) == (old.as_ref(), old_pool.as_ref()) {
            return;
        }
        if let Some(old) = old {
            let lane = self.lane(old_pool.as_ref());
            lane.remove(&old);
            if let Some(pool) = old_pool.filter(|_| lane.is_empty()) {
                self.pools.remove(&pool);
            }
        }
        if let Some(new) = new {
            self.lane(pool).insert(new.clone());
        }
    }

    fn lane(&mut self, pool: Option<&Name>) -> &mut BTreeSet<Turn> {
        pool.map_or(&mut self.local, |pool| self.pools.entry(pool.clone()).or_default())
    }
}
