use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value};
use tickcell_model::{
    JobDataMap, JobSpec, Key, Run, Why,
    api::{Fire, Fired, Interrupted, JobDetail, JobSummary, KeyQuery, WhyQuery},
};

use crate::{Client, Result};

impl Client {
    /// Follows pages until it has `limit` jobs, or there are no more.
    pub async fn jobs(&self, query: KeyQuery, limit: usize) -> Result<Vec<JobSummary>> {
        self.up_to(|| self.request(Method::GET, &["jobs"]).query(&query), limit).await
    }

    pub async fn job(&self, job: &Key) -> Result<JobDetail> {
        self.json(self.to_job(Method::GET, job, &[])).await
    }

    /// Creates or replaces a job of an uploaded module.
    pub async fn put_job(&self, spec: &JobSpec) -> Result<JobDetail> {
        let key = Key::new(&spec.group, &spec.name);
        self.json(self.to_key(Method::PUT, "jobs", &key, &[]).json(spec)).await
    }

    pub async fn why(&self, job: &Key, query: WhyQuery) -> Result<Why> {
        self.json(self.to_job(Method::GET, job, &["why"]).query(&query)).await
    }

    pub async fn job_data(&self, job: &Key) -> Result<JobDataMap> {
        self.json(self.to_job(Method::GET, job, &["data"])).await
    }

    /// A value of `null` removes its key.
    pub async fn edit_data(&self, job: &Key, edits: &Map<String, Value>) -> Result<JobDataMap> {
        self.json(self.to_job(Method::PATCH, job, &["data"]).json(edits)).await
    }

    /// For a day, the same idempotency `key` gets the same firing.
    pub async fn fire(&self, job: &Key, fire: Fire, key: Option<&str>) -> Result<Fired> {
        self.json(self.firing(job, Fire { wait: false, ..fire }, key)).await
    }

    pub async fn fire_and_wait(&self, job: &Key, fire: Fire, key: Option<&str>) -> Result<Run> {
        self.json(self.firing(job, Fire { wait: true, ..fire }, key)).await
    }

    pub async fn interrupt_job(&self, job: &Key) -> Result<Interrupted> {
        self.json(self.to_job(Method::POST, job, &["interrupt"])).await
    }

    pub async fn delete_job(&self, job: &Key) -> Result<()> {
        self.send(self.to_job(Method::DELETE, job, &[])).await.map(drop)
    }

    fn firing(&self, job: &Key, fire: Fire, key: Option<&str>) -> RequestBuilder {
        let request = self.to_job(Method::POST, job, &["fire"]).json(&fire);
        key.into_iter().fold(request, |request, key| request.header("Idempotency-Key", key))
    }

    fn to_job(&self, method: Method, job: &Key, rest: &[&str]) -> RequestBuilder {
        self.to_key(method, "jobs", job, rest)
    }
}
