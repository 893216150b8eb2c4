//! What a guest calls back. It goes to the server, which checks it as it does a local run's.

use std::sync::{Arc, atomic::Ordering};

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use tickcell_model::{
    CodeHash, DataWrite, FiringId, JobDataMap, Key, Name, Refusal, Run, RunId, RunRequest, Secret,
    Timestamp,
    worker::{Call, OneShot, Request, Ticket},
};
use tickcell_sandbox::{RunHost, SchedulerCalls, Share};

use crate::session::Session;

/// For one run.
#[derive(Clone)]
pub(crate) struct Callbacks {
    pub(crate) session: Arc<Session>,
    pub(crate) ticket: Ticket,
    pub(crate) tenant: Name,
    pub(crate) share: Arc<Share>,
}

impl Callbacks {
    async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, Refusal> {
        let (link, number) =
            (&self.session.link, self.session.calls.fetch_add(1, Ordering::Relaxed));
        let call = Call { ticket: self.ticket, number, request };
        let answer = link.insist(|| link.client.call(&link.session, &call)).await??;
        serde_json::from_value(answer).map_err(|error| Refusal::Unavailable(error.to_string()))
    }
}

#[async_trait]
impl RunHost for Callbacks {
    fn tenant(&self) -> &Name {
        &self.tenant
    }

    fn now(&self) -> Timestamp {
        (self.session.shop.worker.clock)()
    }

    fn share(&self) -> &Arc<Share> {
        &self.share
    }

    /// The server has opened it already.
    fn open(&self, secret: &Secret) -> Option<String> {
        String::from_utf8(secret.sealed.clone()).ok()
    }

    async fn code(&self, hash: CodeHash) -> Result<Vec<u8>, String> {
        let link = &self.session.link;
        let code = link
            .insist(|| link.client.code(&link.session, self.ticket))
            .await
            .map_err(|it| it.to_string())?;
        (CodeHash::of(&code) == hash)
            .then_some(code)
            .ok_or_else(|| "it was damaged on its way".into())
    }

    async fn checkpoint(&self, _: RunId, writes: Vec<DataWrite>) -> Result<(), Refusal> {
        self.call(Request::Checkpoint(writes)).await
    }

    fn scheduler(&self, _: &RunRequest) -> Result<Box<dyn SchedulerCalls>, Refusal> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl SchedulerCalls for Callbacks {
    async fn live_runs(&self) -> Result<Vec<Run>, Refusal> {
        self.call(Request::LiveRuns).await
    }

    async fn fire(&self, job: &Key, data: JobDataMap) -> Result<FiringId, Refusal> {
        self.call(Request::Fire(job.clone(), data)).await
    }

    async fn schedule_once(&self, once: OneShot) -> Result<Key, Refusal> {
        self.call(Request::ScheduleOnce(once)).await
    }
}
