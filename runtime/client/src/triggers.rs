use reqwest::Method;
use tickcell_model::{
    Key, TriggerSpec,
    api::{Backfill, Backfilled, KeyQuery, TriggerDetail},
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
        match job {
            Some(job) => {
                self.up_to(&["jobs", job.group(), job.name(), "triggers"], query, limit).await
            }
            None => self.up_to(&["triggers"], query, limit).await,
        }
    }

    pub async fn trigger(&self, key: &Key) -> Result<TriggerDetail> {
        self.json(self.to_key(Method::GET, "triggers", key, &[])).await
    }

    /// Refused if a different trigger has its key.
    pub async fn add_trigger(&self, spec: &TriggerSpec) -> Result<TriggerDetail> {
        self.json(self.request(Method::POST, &["triggers"]).json(spec)).await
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
