//! What whoever is on call looks at.

use tickcell_model::{
    Activity, Key, Period, Refusal,
    api::{JobSearch, JobSummary, Overview, Page, RunMark, page_size},
};

use crate::Tenant;

impl Tenant {
    pub async fn overview(&self) -> Result<Overview, Refusal> {
        let overview = self.read(|engine, _| Ok(engine.overview())).await?;
        let running = overview.running.into_iter().map(|run| self.with_news(run)).collect();
        Ok(Overview { running, ..overview })
    }

    /// Each period that is kept, oldest first.
    pub async fn activity(&self, period: Period) -> Result<Vec<Activity>, Refusal> {
        let now = self.shared.clock.now();
        self.read_store(move |store, tenant| store.activity(tenant, period, now)).await
    }

    /// Looks on, a step at a time, until the page is full or there are no more.
    pub async fn find_jobs(&self, mut search: JobSearch) -> Result<Page<JobSummary, Key>, Refusal> {
        let (mut items, size) = (Vec::new(), page_size(search.keys.limit));
        loop {
            let step = search.clone();
            let page = self.read(move |engine, _| Ok(engine.find_jobs(&step))).await?;
            items.extend(page.items);
            if items.len() == size || page.next.is_none() {
                return Ok(Page { items, next: page.next });
            }
            (search.keys.cursor, search.keys.limit) = (page.next, Some(size - items.len()));
        }
    }

    /// For each job, its last `count` ended runs, oldest first.
    pub async fn last_runs(
        &self,
        jobs: Vec<Key>,
        count: usize,
    ) -> Result<Vec<Vec<RunMark>>, Refusal> {
        self.read_store(move |store, tenant| store.last_runs(tenant, &jobs, count)).await
    }
}
