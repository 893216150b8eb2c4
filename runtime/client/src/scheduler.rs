use bytes::Bytes;
use reqwest::{Method, Response};
use tickcell_model::api::{NodeInfo, SchedulerInfo, Shutdown, Start};

use crate::{Client, Result};

/// A backup that is on its way.
pub struct Download(Response);

impl Download {
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        Ok(self.0.chunk().await?)
    }
}

impl Client {
    pub async fn back_up(&self) -> Result<Download> {
        self.send(self.to_server(Method::GET, &["backup"])).await.map(Download)
    }

    pub async fn info(&self) -> Result<SchedulerInfo> {
        self.json(self.to_server(Method::GET, &["scheduler"])).await
    }

    /// A server that is in no cluster has none.
    pub async fn nodes(&self) -> Result<Vec<NodeInfo>> {
        self.up_to(|| self.to_server(Method::GET, &["nodes"]), usize::MAX).await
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
