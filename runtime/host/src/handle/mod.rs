//! The one way in for every caller: the API, plugins, guests and embedders.

mod apply;
mod calendars;
mod jobs;
mod pausing;
mod runs;
mod triggers;

use std::sync::Arc;

pub use apply::Rehearsal;
use tickcell_engine::Engine;
use tickcell_model::{
    EventFilter, JobDataMap, Manifest, Name, Refusal, RunId, Timestamp, Value, api::Status,
};
use tickcell_store::{Store, StoreError};

use crate::{
    Events, Scheduler,
    driver::Tenancy,
    scheduler::{Shared, blocking},
};

/// One tenant of a [`Scheduler`]. When a call returns `Ok`, what it did or saw is on disk.
#[derive(Clone)]
pub struct Tenant {
    shared: Arc<Shared>,
    name: Name,
    caller: Caller,
}

#[derive(Clone)]
pub(crate) enum Caller {
    /// The handle keeps the scheduler going.
    Owner(#[expect(dead_code, reason = "it is only held")] Scheduler),
    /// Its calls are taken only while it is live.
    Run(RunId),
}

impl Tenant {
    pub(crate) fn new(shared: Arc<Shared>, name: Name, caller: Caller) -> Self {
        Self { shared, name, caller }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub async fn status(&self) -> Result<Status, Refusal> {
        self.engine(|engine, _| Ok(engine.status())).await
    }

    /// This tenant's events, and those of the scheduler as a whole, from now on.
    pub fn events(&self, filter: EventFilter) -> Events {
        self.shared.listeners.stream(Some(self.name.clone()), filter, &self.shared.clock)
    }

    /// The map that all of the tenant's jobs can read.
    pub async fn context(&self) -> Result<JobDataMap, Refusal> {
        self.engine(|engine, _| Ok(engine.context())).await
    }

    /// Sets keys of the context map, or removes those whose value is `null`. Returns all of it.
    pub async fn edit_context(
        &self,
        edits: impl IntoIterator<Item = (String, Value)> + Send + 'static,
    ) -> Result<JobDataMap, Refusal> {
        self.engine(|engine, _| engine.edit_context(edits)).await
    }

    /// Every job, trigger and calendar as it was declared.
    pub async fn export(&self) -> Result<Manifest, Refusal> {
        self.engine(|engine, _| Ok(engine.export())).await
    }

    /// Deletes every job, trigger and calendar. Modules, history and the context map stay.
    pub async fn clear(&self) -> Result<(), Refusal> {
        self.engine(|engine, now| {
            engine.clear(now);
            Ok(())
        })
        .await
    }

    pub(crate) fn sandbox(&self) -> Arc<tickcell_sandbox::Sandbox> {
        self.shared.local.sandbox()
    }

    pub(crate) async fn engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.tenancy(|tenancy, now| work(&mut tenancy.engine, now)).await
    }

    async fn tenancy<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tenancy, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let run = if let Caller::Run(run) = self.caller { Some(run) } else { None };
        let checked = move |tenancy: &mut Tenancy, now| {
            run.map(|run| tenancy.engine.live(run)).transpose()?;
            work(tenancy, now)
        };
        self.shared.mailbox.ask(&self.name, checked).await
    }

    async fn read_store<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store, &Name) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (store, name) = (self.shared.store.clone(), self.name.clone());
        let result = blocking(move || read(&store, &name)).await;
        result.map_err(|error| Refusal::Unavailable(error.to_string()))
    }
}
