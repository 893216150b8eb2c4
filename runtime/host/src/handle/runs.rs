//! A live run is in the engine, and an ended one in the store. The engine is always asked first,
//! so that a run which ends in between is found twice, and not missed.

use std::{cmp::Reverse, collections::BTreeMap};

use tickcell_engine::Engine;
use tickcell_model::{
    DataWrite, FiringId, Key, Refusal, Role, Run, RunId, RunState, Shard,
    api::{Fired, Log, MAX_PAGE_SIZE, Page, Relatives, RunQuery, page_size},
    worker::Glimpse,
};

use super::Deed;
use crate::{Tenant, mailbox::Effort};

impl Tenant {
    pub async fn run(&self, id: RunId) -> Result<Run, Refusal> {
        if let Some(run) = self.read(move |engine, _| Ok(engine.live_run(id))).await? {
            return Ok(self.with_news(run));
        }
        self.read_store(move |store, tenant| store.run(tenant, id))
            .await?
            .ok_or(Refusal::no_run(id))
    }

    /// Newest first. A page may be short, even empty, and still have a next.
    pub async fn runs(&self, query: RunQuery) -> Result<Page<Run, RunId>, Refusal> {
        let (for_engine, for_store) = (query.clone(), query.clone());
        let live = self.read(move |engine, _| Ok(engine.live_runs(&for_engine))).await?;
        let Page { mut items, mut next } = match query.state {
            Some(RunState::Running) => Page { items: Vec::new(), next: None },
            _ => self.read_store(move |store, tenant| store.runs(tenant, &for_store)).await?,
        };
        let live = live.into_iter().filter(|run| Some(run.id) > next);
        items.extend(live.map(|run| self.with_news(run)).filter(|run| query.matches(run)));
        items.sort_by_key(|run| Reverse(run.id));
        items.dedup_by_key(|run| run.id);
        if items.len() > page_size(query.limit) {
            items.truncate(page_size(query.limit));
            next = items.last().map(|run| run.id);
        }
        Ok(Page { items, next })
    }

    pub async fn relatives(&self, id: RunId) -> Result<Relatives, Refusal> {
        let run = self.run(id).await?;
        let (firing, own) = (run.firing, run.clone());
        let live = self.read(move |engine, _| Ok(engine.live_relatives(firing))).await?;
        let ended = self.read_store(move |store, tenant| store.relatives(tenant, &own)).await?;
        let merged = |ended: Vec<Run>, live: Vec<Run>| {
            let runs = live.into_iter().map(|run| self.with_news(run)).chain(ended);
            BTreeMap::from_iter(runs.map(|run| (run.id, run))).into_values().collect()
        };
        Ok(Relatives {
            attempts: merged(ended.attempts, [live.attempts, vec![run]].concat()),
            children: merged(ended.children, live.children),
        })
    }

    /// The lines of a run's log that come after the one numbered `after`.
    pub async fn log(&self, id: RunId, after: u64) -> Result<Log, Refusal> {
        self.require(Role::View)?;
        if let Some(live) = self.resident.live_run(id) {
            return Ok(Log { lines: live.log_lines(after), complete: false });
        }
        let stored = self.read_store(move |store, tenant| {
            store.run(tenant, id)?.map(|_| store.log(tenant, id)).transpose()
        });
        let mut lines = stored.await?.ok_or(Refusal::no_run(id))?;
        lines.retain(|line| line.number > after);
        Ok(Log { lines, complete: true })
    }

    pub async fn interrupt_run(&self, id: RunId) -> Result<(), Refusal> {
        self.change(Deed::operate("run interrupt", id), move |engine, _| engine.interrupt_run(id))
            .await
    }

    /// Gives the firing of an ended run one more attempt, with its job's present module. That is
    /// refused if the firing has not ended, or has succeeded since.
    pub async fn retry(&self, id: RunId) -> Result<Fired, Refusal> {
        self.require(Role::Operate)?;
        let Run { job, firing, shard, .. } = self.run(id).await?;
        let last_runs = match shard {
            Some(_) => self.last_runs_of(&job, firing, RunId(0)).await?,
            None => self.relatives(id).await?.attempts.pop().into_iter().collect(),
        };
        let retry = move |engine: &mut Engine, now| {
            Ok(Fired { firing: engine.retry(&last_runs, now)?, job })
        };
        self.change(Deed::operate("run retry", id), retry).await
    }

    pub(crate) async fn checkpoint(
        &self,
        run: RunId,
        writes: Vec<DataWrite>,
    ) -> Result<(), Refusal> {
        self.ask(Role::Operate, Effort::Light, move |tenancy, _| {
            tenancy.engine.checkpoint(run, &writes)
        })
        .await
    }

    /// That of each shard, in their order. It looks no further back than the run `after`.
    pub(super) async fn last_runs_of(
        &self,
        job: &Key,
        firing: FiringId,
        after: RunId,
    ) -> Result<Vec<Run>, Refusal> {
        let mut query =
            RunQuery { job: Some(job.clone()), limit: Some(MAX_PAGE_SIZE), ..RunQuery::default() };
        let (mut found, mut count) = (BTreeMap::new(), 1);
        loop {
            let page = self.runs(query.clone()).await?;
            for run in page.items.into_iter().filter(|run| run.firing == firing) {
                let shard = run.shard.unwrap_or(Shard::ONLY);
                count = shard.count as usize;
                found.entry(shard.index).or_insert(run);
            }
            query.cursor = page.next.filter(|cursor| *cursor > after);
            if found.len() >= count || query.cursor.is_none() {
                return Ok(found.into_values().collect());
            }
        }
    }

    /// Adds what only the run itself knows so far.
    pub(super) fn with_news(&self, run: Run) -> Run {
        match self.resident.live_run(run.id) {
            Some(live) if run.state == RunState::Running => {
                let Glimpse { started_at, progress, fuel, memory } = live.glimpse();
                let worker = live.worker().map(|name| name.to_string());
                Run { started_at, progress, fuel, peak_memory: memory, worker, ..run }
            }
            _ => run,
        }
    }
}
