use reqwest::Method;
use tickcell_model::{
    Run, RunId,
    api::{Fired, Interrupted, Log, LogQuery, RunQuery},
};

use crate::{Client, Result};

impl Client {
    /// Follows pages until it has `limit` runs, or there are no more.
    pub async fn runs_up_to(&self, query: RunQuery, limit: usize) -> Result<Vec<Run>> {
        self.up_to(|| self.request(Method::GET, &["runs"]).query(&query), limit).await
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
