use std::sync::Arc;

use tickcell_model::{
    FiringId, JobDataMap, Key, Refusal, Run, RunId, Source, Value,
    api::{JobDetail, JobSummary, KeyQuery, Page, TriggerDetail},
};
use tokio::sync::oneshot;

use crate::{Tenant, mailbox::unknown_outcome};

impl Tenant {
    pub async fn jobs(&self, query: KeyQuery) -> Result<Page<JobSummary, Key>, Refusal> {
        self.engine(move |engine, _| Ok(engine.jobs(&query))).await
    }

    /// The jobs that `source` declared last.
    pub async fn jobs_from(&self, source: Source) -> Result<Vec<Key>, Refusal> {
        self.engine(move |engine, _| Ok(engine.jobs_from(&source))).await
    }

    pub async fn job(&self, job: &Key) -> Result<JobDetail, Refusal> {
        let job = job.clone();
        self.engine(move |engine, _| engine.job(&job)).await
    }

    pub async fn job_triggers(
        &self,
        job: &Key,
        query: KeyQuery,
    ) -> Result<Page<TriggerDetail, Key>, Refusal> {
        let job = job.clone();
        self.engine(move |engine, _| engine.job_triggers(&job, &query)).await
    }

    pub async fn job_data(&self, job: &Key) -> Result<JobDataMap, Refusal> {
        let job = job.clone();
        self.engine(move |engine, _| engine.job_data(&job)).await
    }

    /// Sets keys of a job's data, or removes those whose value is `null`. Returns all of it.
    pub async fn edit_data(
        &self,
        job: &Key,
        edits: impl IntoIterator<Item = (String, Value)> + Send + 'static,
    ) -> Result<JobDataMap, Refusal> {
        let job = job.clone();
        self.engine(move |engine, _| engine.edit_data(&job, edits)).await
    }

    /// Fires a job now, even a paused one, with `data` laid over its own.
    pub async fn fire(&self, job: &Key, data: JobDataMap) -> Result<FiringId, Refusal> {
        let job = job.clone();
        self.engine(move |engine, now| engine.fire(&job, data, now)).await
    }

    /// Like [`fire`](Self::fire), but waits for the firing to end, and returns its last run.
    pub async fn fire_and_wait(&self, job: &Key, data: JobDataMap) -> Result<Run, Refusal> {
        let (job, (waiter, last_run)) = (job.clone(), oneshot::channel());
        let fire = self.tenancy(move |tenancy, now| {
            tenancy.waiters.insert(tenancy.engine.fire(&job, data, now)?, waiter);
            Ok(())
        });
        fire.await?;
        last_run.await.map(Arc::unwrap_or_clone).map_err(|_| unknown_outcome())
    }

    /// Interrupts a job's live runs, and ends its firings that wait for one. Returns the runs.
    pub async fn interrupt_job(&self, job: &Key) -> Result<Vec<RunId>, Refusal> {
        let job = job.clone();
        self.engine(move |engine, now| engine.interrupt_job(&job, now)).await
    }

    /// Deletes a job with its triggers and its data, and ends its runs. Its history stays.
    pub async fn delete_job(&self, job: &Key) -> Result<(), Refusal> {
        let job = job.clone();
        self.engine(move |engine, now| engine.delete_job(&job, now)).await
    }
}
