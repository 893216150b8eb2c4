use reqwest::Method;
use tickcell_model::api::{SchedulerInfo, Shutdown, Start};

use crate::{Client, Result};

impl Client {
    pub async fn info(&self) -> Result<SchedulerInfo> {
        self.json(self.to_server(Method::GET, &["scheduler"])).await
    }

    pub async fn start(&self, start: Start) -> Result<SchedulerInfo> {
        self.json(self.to_server(Method::POST, &["scheduler", "start"]).json(&start)).await
    }

    pub async fn standby(&self) -> Result<SchedulerInfo> {
        self.json(self.to_server(Method::POST, &["scheduler", "standby"])).await
    }

    /// Returns when the shutdown has begun.
    pub async fn shut_down(&self, how: Shutdown) -> Result<()> {
        self.send(self.to_server(Method::POST, &["scheduler", "shutdown"]).json(&how))
            .await
            .map(drop)
    }
}
