//! The one way in for every caller: the API, plugins and embedders.

mod apply;
mod jobs;
mod runs;

use tickcell_engine::Engine;
use tickcell_model::{Name, Refusal, Timestamp, api::Status};
use tickcell_store::{Store, StoreError};

use crate::{
    Scheduler,
    scheduler::{Shared, blocking},
};

/// One tenant of a [`Scheduler`]. When a call returns `Ok`, what it did or saw is on disk.
#[derive(Clone)]
pub struct Tenant {
    scheduler: Scheduler,
    name: Name,
}

impl Tenant {
    pub(crate) fn new(scheduler: Scheduler, name: Name) -> Self {
        Self { scheduler, name }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub async fn status(&self) -> Result<Status, Refusal> {
        self.engine(|engine, _| Ok(engine.status())).await
    }

    fn shared(&self) -> &Shared {
        &self.scheduler.0.shared
    }

    async fn engine<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Engine, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.shared().mailbox.ask(&self.name, |tenancy, now| work(&mut tenancy.engine, now)).await
    }

    async fn read_store<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store, &Name) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (store, name) = (self.shared().store.clone(), self.name.clone());
        let result = blocking(move || read(&store, &name)).await;
        result.map_err(|error| Refusal::Unavailable(error.to_string()))
    }
}
