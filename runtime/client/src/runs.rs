use reqwest::Method;
use tickcell_model::{
    Run, RunId,
    api::{Fired, Interrupted, Log, LogQuery, Page, RunQuery},
};

use crate::{Client, Result};

impl Client {
    pub async fn runs(&self, query: &RunQuery) -> Result<Page<Run, RunId>> {
        self.json(self.request(Method::GET, &["runs"]).query(query)).await
    }

    /// Follows pages until it has `limit` runs, or there are no more.
    pub async fn runs_up_to(&self, mut query: RunQuery, limit: usize) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        while runs.len() < limit {
            query.limit = Some(limit - runs.len());
            let page = self.runs(&query).await?;
            runs.extend(page.items);
            let Some(cursor) = page.next else { break };
            query.cursor = Some(cursor);
        }
        Ok(runs)
    }

    pub async fn run(&self, id: RunId) -> Result<Run> {
        self.json(self.request(Method::GET, &["runs", &id.to_string()])).await
    }

    /// The lines after the one numbered `after`.
    pub async fn log(&self, id: RunId, after: u64) -> Result<Log> {
        let request = self.request(Method::GET, &["runs", &id.to_string(), "logs"]);
        self.json(request.query(&LogQuery { after })).await
    }

    pub async fn retry(&self, id: RunId) -> Result<Fired> {
        self.json(self.request(Method::POST, &["runs", &id.to_string(), "retry"])).await
    }

    pub async fn interrupt_run(&self, id: RunId) -> Result<Interrupted> {
        self.json(self.request(Method::POST, &["runs", &id.to_string(), "interrupt"])).await
    }
}
