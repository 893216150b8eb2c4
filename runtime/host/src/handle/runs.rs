//! A live run is in the engine, and an ended one in the store. The engine is always asked first,
//! so that a run which ends in between is found twice, and not missed.

use std::cmp::Reverse;

use tickcell_model::{
    Refusal, Run, RunId, RunState,
    api::{Fired, Log, MAX_PAGE_SIZE, Page, RunQuery, page_size},
};

use crate::Tenant;

impl Tenant {
    pub async fn run(&self, id: RunId) -> Result<Run, Refusal> {
        if let Some(run) = self.engine(move |engine, _| Ok(engine.live_run(id))).await? {
            return Ok(self.with_news(run));
        }
        self.read_store(move |store, tenant| store.run(tenant, id))
            .await?
            .ok_or(Refusal::no_run(id))
    }

    /// Newest first. A page may be short, even empty, and still have a next.
    pub async fn runs(&self, query: RunQuery) -> Result<Page<Run, RunId>, Refusal> {
        let (for_engine, for_store) = (query.clone(), query.clone());
        let live = self.engine(move |engine, _| Ok(engine.live_runs(&for_engine))).await?;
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

    /// The lines of a run's log that come after the one numbered `after`.
    pub async fn log(&self, id: RunId, after: u64) -> Result<Log, Refusal> {
        if let Some(live) = self.shared.live.get(&self.name, id) {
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
        self.engine(move |engine, _| engine.interrupt_run(id)).await
    }

    /// Gives the firing of an ended run one more attempt, with its job's present module. That is
    /// refused if the firing has not ended, or has succeeded since.
    pub async fn retry(&self, id: RunId) -> Result<Fired, Refusal> {
        let last = self.last_of_its_firing(self.run(id).await?).await?;
        self.engine(move |engine, now| {
            Ok(Fired { firing: engine.retry(&last, now)?, job: last.job })
        })
        .await
    }

    async fn last_of_its_firing(&self, run: Run) -> Result<Run, Refusal> {
        let (job, limit) = (Some(run.job.clone()), Some(MAX_PAGE_SIZE));
        let mut query = RunQuery { job, limit, ..RunQuery::default() };
        loop {
            let page = self.runs(query.clone()).await?;
            if let Some(last) = page.items.into_iter().find(|other| other.firing == run.firing) {
                return Ok(last);
            }
            match page.next {
                Some(cursor) if cursor > run.id => query.cursor = Some(cursor),
                _ => return Ok(run),
            }
        }
    }

    /// Adds what only the run itself knows so far.
    fn with_news(&self, run: Run) -> Run {
        match self.shared.live.get(&self.name, run.id) {
            Some(live) => Run { started_at: live.started_at(), progress: live.progress(), ..run },
            None => run,
        }
    }
}
