//! Splitting a firing into shards, and ending it once, when all of them have ended.

use std::{num::NonZeroU32, sync::Arc};

use tickcell_model::{Change, Firing, FiringId, Phase, Run, Shard, Shards, Timestamp};

use crate::Engine;

impl Engine {
    /// Returns the shard that is to start now, and has the others wait for room. Those that have
    /// succeeded in an earlier attempt do not run again.
    pub(crate) fn split(
        &mut self,
        mut whole: Firing,
        shards: Shards,
        workers: Option<NonZeroU32>,
        due: Timestamp,
        now: Timestamp,
    ) -> Firing {
        let earlier = std::mem::take(&mut whole.ended_shards);
        let count = match (earlier.first().and_then(|run| run.shard), shards) {
            (Some(shard), _) => shard.count,
            (None, Shards::Count(NonZeroU32::MIN)) => return whole,
            (None, Shards::Count(count)) => count.get(),
            (None, Shards::All) if whole.worker.is_some() => 1,
            (None, Shards::All) => workers.map_or(1, NonZeroU32::get).min(Shards::MAX),
        };
        if self.state.firings.contains_key(&whole.id) {
            self.record(Change::FiringEnded(whole.id));
        }
        let mut first = None;
        for index in 0..count {
            let shard = Shard { index, count };
            let kept = earlier.iter().find(|run| run.shard == Some(shard) && run.succeeded());
            let part = Firing {
                id: self.new_firing_id(now),
                shard: Some((whole.id, shard)),
                phase: kept.map_or(Phase::Split, |_| Phase::Joining),
                ended_shards: kept.cloned().into_iter().collect(),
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
