//! What guests call back. It all goes through a [`Tenant`], as anyone else's calls do.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use tickcell_model::{
    CodeHash, DataWrite, FiringId, JobDataMap, Key, Name, Refusal, Run, RunId, RunRequest, Secret,
    Source, Timestamp, TriggerSpec, WrittenTime, api::RunQuery, worker::OneShot,
};
use tickcell_sandbox::{RunHost, SchedulerCalls, Share, blocking};

use crate::{
    Clock, SecretsKey, Tenant, handle::Caller, mailbox::unknown_outcome, resident::Resident,
    scheduler::Shared,
};

pub(crate) struct Callbacks {
    tenant: Arc<Resident>,
    clock: Clock,
    key: SecretsKey,
    /// That holds the live runs, which hold this.
    shared: Weak<Shared>,
}

impl Callbacks {
    pub(crate) fn new(shared: &Arc<Shared>, tenant: Arc<Resident>) -> Self {
        Self {
            tenant,
            clock: shared.clock.clone(),
            key: shared.secrets_key.clone(),
            shared: Arc::downgrade(shared),
        }
    }

    fn handle(&self, run: RunId) -> Result<Tenant, Refusal> {
        let shared = self.shared.upgrade().ok_or_else(unknown_outcome)?;
        Ok(Tenant::new(shared, self.tenant.clone(), Caller::Run(run), None))
    }
}

#[async_trait]
impl RunHost for Callbacks {
    fn tenant(&self) -> &Name {
        &self.tenant.name
    }

    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn share(&self) -> &Arc<Share> {
        &self.tenant.share
    }

    fn open(&self, secret: &Secret) -> Option<String> {
        self.key.open(&self.tenant.name, secret)
    }

    async fn code(&self, hash: CodeHash) -> Result<Vec<u8>, String> {
        let shared = self.shared.upgrade().ok_or_else(|| unknown_outcome().to_string())?;
        let tenant = self.tenant.name.clone();
        let code = blocking(move || shared.store.code(&tenant, hash)).await;
        let code = code.map_err(|error| error.to_string())?;
        code.ok_or_else(|| "its code is missing from the store; upload it again".into())
    }

    async fn checkpoint(&self, run: RunId, writes: Vec<DataWrite>) -> Result<(), Refusal> {
        self.handle(run)?.checkpoint(run, writes).await
    }

    fn scheduler(&self, run: &RunRequest) -> Result<Box<dyn SchedulerCalls>, Refusal> {
        let source = Source::of_guest(format_args!("job {}", run.job.key));
        Ok(Box::new(GuestCalls { tenant: self.handle(run.id)?, source }))
    }
}

pub(crate) struct GuestCalls {
    pub(crate) tenant: Tenant,
    /// Of the triggers that the guest makes.
    pub(crate) source: Source,
}

#[async_trait]
impl SchedulerCalls for GuestCalls {
    async fn live_runs(&self) -> Result<Vec<Run>, Refusal> {
        self.tenant.read(|engine, _| Ok(engine.live_runs(&RunQuery::default()))).await
    }

    async fn fire(&self, job: &Key, data: JobDataMap) -> Result<FiringId, Refusal> {
        self.tenant.fire(job, data).await
    }

    async fn schedule_once(
        &self,
        OneShot { job, at, name, data }: OneShot,
    ) -> Result<Key, Refusal> {
        let at = Some(WrittenTime::Instant(at));
        let spec = TriggerSpec { job: Some(job), name, at, data, ..TriggerSpec::default() };
        self.tenant.add_own_trigger(self.source.clone(), spec).await
    }
}
