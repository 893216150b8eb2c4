use reqwest::Method;
use tickcell_model::{
    Key, TriggerSpec,
    api::{Backfill, Backfilled, BatchAdded, KeyQuery, TriggerBatch, TriggerDetail},
};

use crate::{Client, Result};

impl Client {
    /// Follows pages until it has `limit` triggers, or there are no more.
    pub async fn triggers(
        &self,
        job: Option<&Key>,
        query: KeyQuery,
        limit: usize,
    ) -> Result<Vec<TriggerDetail>> {
        let list = || match job {
            Some(job) => self.to_key(Method::GET, "jobs", job, &["triggers"]),
            None => self.request(Method::GET, &["triggers"]),
        };
        self.up_to(|| list().query(&query), limit).await
    }

    pub async fn trigger(&self, key: &Key) -> Result<TriggerDetail> {
        self.json(self.to_key(Method::GET, "triggers", key, &[])).await
    }

    /// Refused if a different trigger has its key.
    pub async fn add_trigger(&self, spec: &TriggerSpec) -> Result<TriggerDetail> {
        self.json(self.request(Method::POST, &["triggers"]).json(spec)).await
    }

    pub async fn add_triggers(&self, batch: &TriggerBatch) -> Result<BatchAdded> {
        self.json(self.request(Method::POST, &["triggers", "batch"]).json(batch)).await
    }

    pub async fn put_trigger(&self, key: &Key, spec: &TriggerSpec) -> Result<TriggerDetail> {
        self.json(self.to_key(Method::PUT, "triggers", key, &[]).json(spec)).await
    }

    pub async fn delete_trigger(&self, key: &Key) -> Result<()> {
        self.send(self.to_key(Method::DELETE, "triggers", key, &[])).await.map(drop)
    }

    pub async fn backfill(&self, key: &Key, range: Backfill) -> Result<Backfilled> {
        self.json(self.to_key(Method::POST, "triggers", key, &["backfill"]).json(&range)).await
    }
}
