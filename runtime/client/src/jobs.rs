use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value};
use tickcell_model::{
    JobDataMap, Key, Run,
    api::{Fire, Fired, Interrupted, JobDetail, JobSummary, KeyQuery, Page},
};

use crate::{Client, Result};

impl Client {
    pub async fn jobs(&self, query: &KeyQuery) -> Result<Page<JobSummary, Key>> {
        self.json(self.request(Method::GET, &["jobs"]).query(query)).await
    }

    pub async fn job(&self, job: &Key) -> Result<JobDetail> {
        self.json(self.to_job(Method::GET, job, &[])).await
    }

    pub async fn job_data(&self, job: &Key) -> Result<JobDataMap> {
        self.json(self.to_job(Method::GET, job, &["data"])).await
    }

    /// A value of `null` removes its key.
    pub async fn edit_data(&self, job: &Key, edits: &Map<String, Value>) -> Result<JobDataMap> {
        self.json(self.to_job(Method::PATCH, job, &["data"]).json(edits)).await
    }

    pub async fn fire(&self, job: &Key, data: JobDataMap) -> Result<Fired> {
        self.json(self.to_job(Method::POST, job, &["fire"]).json(&Fire { data, wait: false })).await
    }

    pub async fn fire_and_wait(&self, job: &Key, data: JobDataMap) -> Result<Run> {
        self.json(self.to_job(Method::POST, job, &["fire"]).json(&Fire { data, wait: true })).await
    }

    pub async fn pause(&self, job: &Key) -> Result<JobDetail> {
        self.json(self.to_job(Method::POST, job, &["pause"])).await
    }

    pub async fn resume(&self, job: &Key) -> Result<JobDetail> {
        self.json(self.to_job(Method::POST, job, &["resume"])).await
    }

    pub async fn interrupt_job(&self, job: &Key) -> Result<Interrupted> {
        self.json(self.to_job(Method::POST, job, &["interrupt"])).await
    }

    pub async fn delete_job(&self, job: &Key) -> Result<()> {
        self.send(self.to_job(Method::DELETE, job, &[])).await.map(drop)
    }

    fn to_job(&self, method: Method, job: &Key, rest: &[&str]) -> RequestBuilder {
        self.request(method, &[&["jobs", job.group(), job.name()], rest].concat())
    }
}
