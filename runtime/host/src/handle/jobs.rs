use std::sync::Arc;

use tickcell_engine::{Engine, Submission};
use tickcell_model::{
    FieldPath, FiringId, JobDataMap, JobSpec, Key, Manifest, Problems, Refusal, Run, RunId, Source,
    Value,
    api::{Fire, IfExists, JobDetail, JobSummary, KeyQuery, Page, TriggerDetail},
};
use tokio::sync::oneshot;

use super::{Deed, keys_of};
use crate::{Tenant, driver::Tenancy, mailbox::unknown_outcome};

const MAX_IDEMPOTENCY_KEY_BYTES: usize = 255;

/// A firing that was asked for.
pub struct PendingFiring {
    pub firing: FiringId,
    tenant: Tenant,
    job: Key,
    after_run: RunId,
    /// `None` if it ended before the request was repeated.
    last_run: Option<oneshot::Receiver<Arc<Run>>>,
}

impl PendingFiring {
    /// Waits for it to end, and returns its last run.
    pub async fn last_run(self) -> Result<Run, Refusal> {
        let Some(last_run) = self.last_run else {
            let found = self.tenant.last_runs_of(&self.job, self.firing, self.after_run).await?;
            return Run::join(&found).ok_or_else(|| {
                Refusal::NotFound(format!(
                    "firing {} has ended, and its history is gone",
                    self.firing
                ))
            });
        };
        last_run.await.map(Arc::unwrap_or_clone).map_err(|_| unknown_outcome())
    }
}

impl Tenant {
    pub async fn jobs(&self, query: KeyQuery) -> Result<Page<JobSummary, Key>, Refusal> {
        self.read(move |engine, _| Ok(engine.jobs(&query))).await
    }

    /// The jobs that `source` declared last.
    pub async fn jobs_from(&self, source: Source) -> Result<Vec<Key>, Refusal> {
        self.read_all(move |engine| Ok(engine.jobs_from(&source))).await
    }

    pub async fn job(&self, job: &Key) -> Result<JobDetail, Refusal> {
        let job = job.clone();
        self.read(move |engine, _| engine.job(&job)).await
    }

    /// Creates or replaces a job of an uploaded module. Its triggers replace those that it was put
    /// with before, and any others stay.
    pub async fn put_job(&self, spec: JobSpec) -> Result<JobDetail, Refusal> {
        let key = Key::new(&spec.group, &spec.name);
        let submission = self.of_one_job(spec, IfExists::Replace).await?;
        self.change(Deed::admin("job put", &key).heavy(), move |engine, now| {
            engine.apply(submission, now).map_err(Problems::of_lone)?;
            let finished = "it is not durable, and has finished this schedule; delete it to have it fire again";
            engine.job(&key).map_err(|_| Refusal::Conflict(finished.into()))
        })
        .await
    }

    /// Creates a job of an uploaded module, with its triggers. One that exists is left as it is.
    pub async fn add_job(&self, spec: JobSpec) -> Result<Key, Refusal> {
        let key = Key::new(&spec.group, &spec.name);
        let submission = self.of_one_job(spec, IfExists::Fail).await?;
        self.change(Deed::admin("job add", &key), move |engine, now| {
            if engine.job_data(&key).is_ok() {
                let message = format!("the job {key} exists already; choose another name");
                return Err(FieldPath::of("name").problem(message).into());
            }
            engine.apply(submission, now).map_err(Problems::of_lone)?;
            Ok(key)
        })
        .await
    }

    /// Changes a job's settings. It keeps its triggers and its source, which may set them back.
    pub async fn edit_job(&self, spec: JobSpec) -> Result<(), Refusal> {
        let (key, durable) = (Key::new(&spec.group, &spec.name), spec.durable);
        // Whether it may be otherwise depends on its stored triggers.
        let alone = JobSpec { durable: true, triggers: Vec::new(), ..spec };
        let mut submission = self.of_one_job(alone, IfExists::Replace).await?;
        submission.declarations.jobs[0].spec.durable = durable;
        self.change(Deed::admin("job edit", &key).heavy(), move |engine, now| {
            let JobDetail { source, triggers, .. } = engine.job(&key)?;
            if !durable && triggers.is_empty() {
                let message = "a job that is not durable needs a trigger; add one first";
                return Err(FieldPath::of("durable").problem(message).into());
            }
            let submission = Submission { source, keeps_triggers: true, ..submission };
            Ok(engine.apply(submission, now).map(drop).map_err(Problems::of_lone)?)
        })
        .await
    }

    async fn of_one_job(&self, spec: JobSpec, if_exists: IfExists) -> Result<Submission, Problems> {
        let manifest = Manifest { jobs: vec![spec], ..Manifest::default() };
        self.by_a_call(Source::API_JOB, manifest, if_exists).await.map_err(Problems::of_lone)
    }

    pub async fn job_triggers(
        &self,
        job: &Key,
        query: KeyQuery,
    ) -> Result<Page<TriggerDetail, Key>, Refusal> {
        let job = job.clone();
        self.read(move |engine, _| engine.job_triggers(&job, &query)).await
    }

    pub async fn job_data(&self, job: &Key) -> Result<JobDataMap, Refusal> {
        let job = job.clone();
        self.read(move |engine, _| engine.job_data(&job)).await
    }

    /// Sets keys of a job's data, or removes those whose value is `null`. Returns all of it.
    pub async fn edit_data(
        &self,
        job: &Key,
        edits: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<JobDataMap, Refusal> {
        let (job, edits) = (job.clone(), edits.into_iter().collect::<Vec<_>>());
        let deed = Deed::operate("job data", format_args!("{job}: {}", keys_of(&edits)));
        self.change(deed, move |engine, _| engine.edit_data(&job, edits)).await
    }

    /// Fires a job now, even a paused one, with `data` laid over its own.
    pub async fn fire(&self, job: &Key, data: JobDataMap) -> Result<FiringId, Refusal> {
        Ok(self.fire_with_key(job, data.into(), None).await?.firing)
    }

    /// Like [`fire`](Self::fire), but waits for the firing to end, and returns its last run.
    pub async fn fire_and_wait(&self, job: &Key, data: JobDataMap) -> Result<Run, Refusal> {
        self.fire_with_key(job, data.into(), None).await?.last_run().await
    }

    /// Like [`fire`](Self::fire). For a day, the same idempotency `key` gets the same firing.
    pub async fn fire_with_key(
        &self,
        job: &Key,
        fire: Fire,
        key: Option<&str>,
    ) -> Result<PendingFiring, Refusal> {
        if key.is_some_and(|key| !(1..=MAX_IDEMPOTENCY_KEY_BYTES).contains(&key.len())) {
            return Err(Refusal::invalid(format!(
                "an idempotency key is 1 to {MAX_IDEMPOTENCY_KEY_BYTES} bytes long"
            )));
        }
        if let Some(worker) = &fire.worker {
            self.check_worker(job, worker).await?;
        }
        let (own_job, key) = (job.clone(), key.map(String::from));
        let fire = move |engine: &mut Engine, now| match key {
            Some(key) => {
                let is_repeat = engine.knows_key(&key);
                let keyed = engine.fire_once(&own_job, fire, &key, now)?;
                Ok((
                    keyed.firing,
                    keyed.after_run,
                    is_repeat && !engine.is_unfinished(keyed.firing),
                ))
            }
            None => Ok((engine.fire(&own_job, fire, now)?, RunId(0), false)),
        };
        let watch = |tenancy: &mut Tenancy, (firing, after_run, has_ended): (_, _, bool)| {
            let (waiter, last_run) = oneshot::channel();
            if !has_ended {
                let waiters = tenancy.waiters.entry(firing).or_default();
                waiters.retain(|waiter| !waiter.is_closed());
                waiters.push(waiter);
            }
            (firing, after_run, (!has_ended).then_some(last_run))
        };
        let (firing, after_run, last_run) =
            self.change_and(Deed::operate("job fire", job), fire, watch).await?;
        Ok(PendingFiring { firing, tenant: self.clone(), job: job.clone(), after_run, last_run })
    }

    /// Interrupts a job's live runs, and ends its firings that wait for one. Returns the runs.
    pub async fn interrupt_job(&self, job: &Key) -> Result<Vec<RunId>, Refusal> {
        let job = job.clone();
        self.change(Deed::operate("job interrupt", &job).heavy(), move |engine, now| {
            engine.interrupt_job(&job, now)
        })
        .await
    }

    /// Deletes a job with its triggers and its data, and ends its runs. Its history stays.
    pub async fn delete_job(&self, job: &Key) -> Result<(), Refusal> {
        let job = job.clone();
        self.change(Deed::admin("job delete", &job).heavy(), move |engine, now| {
            engine.delete_job(&job, now)
        })
        .await
    }
}
