//! Splitting a firing into shards, and ending it once, when all of them have ended.

use std::{num::NonZeroU32, sync::Arc};

use tickcell_model::{Change, Firing, FiringId, JobSpec, Phase, Run, Shard, Shards, Timestamp};

use crate::{Engine, Pools};

impl Engine {
    /// Returns the shard that is to start now, and has the others wait for room. Those that have
    /// succeeded in an earlier attempt do not run again.
    pub(crate) fn split(
        &mut self,
        mut whole: Firing,
        job: &JobSpec,
        pools: &dyn Pools,
        due: Timestamp,
        now: Timestamp,
    ) -> Firing {
        let earlier = std::mem::take(&mut whole.ended_shards);
        let broadcast = job.pool().filter(|_| job.shards == Shards::All && whole.worker.is_none());
        let workers = broadcast.map(|pool| pools.workers(pool)).unwrap_or_default();
        let count = match (earlier.first().and_then(|run| run.shard), job.shards) {
            (Some(shard), _) => shard.count,
            (None, Shards::Count(NonZeroU32::MIN)) => return whole,
            (None, Shards::Count(count)) => count.get(),
            (None, Shards::All) => workers.len().max(1) as u32,
        };
        if self.state.firings.contains_key(&whole.id) {
            self.record(Change::FiringEnded(whole.id));
        }
        let mut first = None;
        for index in 0..count {
            let shard = Shard { index, count };
            let last = earlier.iter().find(|run| run.shard == Some(shard));
            let kept = last.filter(|run| run.succeeded());
            let home = broadcast.and(last).and_then(|run| run.worker.as_deref()).map(Into::into);
            let part = Firing {
                id: self.new_firing_id(now),
                shard: Some((whole.id, shard)),
                phase: kept.map_or(Phase::Split, |_| Phase::Joining),
                ended_shards: kept.cloned().into_iter().collect(),
                home: home.or(workers.get(index as usize).cloned()),
                since: due,
                ..whole.clone()
            };
            match (&first, kept) {
                (None, None) => first = Some(part),
                _ => self.record(Change::Firing(Arc::new(part))),
            }
        }
        first.expect("a firing is tried again only if a shard of it has not succeeded")
    }

    /// Returns how the whole has ended, if this was its last shard.
    pub(crate) fn end_shard(&mut self, firing: &Firing, last_run: Arc<Run>) -> Option<Arc<Run>> {
        let ended =
            Firing { phase: Phase::Joining, ended_shards: vec![last_run], ..firing.clone() };
        self.record(Change::Firing(Arc::new(ended)));
        if self.state.open_shards.contains_key(&firing.whole()) {
            return None;
        }
        let Shard { index, count } = firing.part();
        let ids =
            (0..count).map(|other| FiringId(firing.id.0 - u64::from(index) + u64::from(other)));
        let runs =
            Vec::from_iter(ids.clone().flat_map(|id| self.state.firings[&id].ended_shards.clone()));
        ids.for_each(|id| self.record(Change::FiringEnded(id)));
        Run::join(&runs).map(Arc::new)
    }
}
