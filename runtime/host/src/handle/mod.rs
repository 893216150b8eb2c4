//! The one way in for every caller: the API, plugins, guests and embedders.

mod account;
mod apply;
mod calendars;
mod channels;
mod gate;
mod jobs;
mod modules;
mod overview;
mod pausing;
mod pools;
mod runs;
mod triggers;
mod why;

use std::sync::Arc;

pub use apply::Rehearsal;
pub(crate) use gate::{Caller, Deed, OPERATOR};
pub use jobs::PendingFiring;
pub use modules::Upload;
use tickcell_model::{
    EventFilter, JobDataMap, Manifest, Name, Problems, Quotas, Refusal, TenantDef, Value,
    api::Status,
};
use tickcell_sandbox::Sandbox;

use crate::{Events, Scheduler, events::MAX_QUEUED_EVENTS, resident::Resident, scheduler::Shared};

/// For a token's stream. Each event may hold a run with its result.
const MAX_QUEUED_FOR_A_TOKEN: usize = 1024;

/// One tenant of a [`Scheduler`], as one caller may use it. When a call returns `Ok`, what it did
/// or saw is on disk.
#[derive(Clone)]
pub struct Tenant {
    shared: Arc<Shared>,
    resident: Arc<Resident>,
    caller: Caller,
    /// Any handle but a run's keeps the scheduler going.
    scheduler: Option<Scheduler>,
}

impl Tenant {
    pub(crate) fn new(
        shared: Arc<Shared>,
        resident: Arc<Resident>,
        caller: Caller,
        scheduler: Option<Scheduler>,
    ) -> Self {
        Self { shared, resident, caller, scheduler }
    }

    /// For the scheduler's own calls.
    pub(crate) fn internal(shared: &Arc<Shared>, resident: &Arc<Resident>) -> Self {
        Self::new(shared.clone(), resident.clone(), Caller::Owner(OPERATOR.into()), None)
    }

    /// In a cluster, a handle is of no use once its tenant is with another node, even if that comes
    /// back. [`Plugin::on_arrival`](crate::Plugin::on_arrival) then gives a new one.
    pub fn is_here(&self) -> bool {
        !self.resident.door.has_left()
    }

    pub fn name(&self) -> &Name {
        &self.resident.name
    }

    pub fn quotas(&self) -> Quotas {
        self.resident.account.read().tenant.settings.quotas
    }

    /// With its settings, in which the folders have their paths.
    pub fn definition(&self) -> Arc<TenantDef> {
        self.resident.tenant()
    }

    pub async fn status(&self) -> Result<Status, Refusal> {
        self.read(|engine, _| Ok(engine.status())).await
    }

    /// This tenant's events, and those of the scheduler as a whole, from now on.
    pub fn events(&self, filter: EventFilter) -> Events {
        let room = self.token().map_or(MAX_QUEUED_EVENTS, |_| MAX_QUEUED_FOR_A_TOKEN);
        let Shared { listeners, clock, .. } = &*self.shared;
        let events = listeners.stream(Some(self.name().clone()), filter, room, clock);
        // Afterwards, so that no deletion falls in between.
        if self.resident.is_deleted() || !self.is_here() { events.ended() } else { events }
    }

    /// The map that all of the tenant's jobs can read.
    pub async fn context(&self) -> Result<JobDataMap, Refusal> {
        self.read(|engine, _| Ok(engine.context())).await
    }

    /// Sets keys of the context map, or removes those whose value is `null`. Returns all of it.
    pub async fn edit_context(
        &self,
        edits: impl IntoIterator<Item = (String, Value)>,
    ) -> Result<JobDataMap, Refusal> {
        let edits: Vec<_> = edits.into_iter().collect();
        self.change(Deed::admin("context edit", keys_of(&edits)), |engine, _| {
            engine.edit_context(edits)
        })
        .await
    }

    /// Every job, trigger, calendar and channel as it was declared.
    pub async fn export(&self) -> Result<Manifest, Refusal> {
        self.read_all(|engine| Ok(engine.export())).await
    }

    /// Deletes every job, trigger and calendar. Modules, history and the context map stay.
    pub async fn clear(&self) -> Result<(), Refusal> {
        self.change(Deed::admin("clear", self.name()).heavy(), |engine, now| {
            engine.clear(now);
            Ok(())
        })
        .await
    }

    pub(crate) fn sandbox(&self) -> Arc<Sandbox> {
        self.shared.local.sandbox().clone()
    }

    pub(crate) fn resident(&self) -> &Arc<Resident> {
        &self.resident
    }
}

/// The audit trail has no values, which may be large or private.
fn keys_of(edits: &[(String, Value)]) -> String {
    edits.iter().take(20).map(|(key, _)| key.as_str()).collect::<Vec<_>>().join(", ")
}

/// For a manifest of one object. Where its name `is_taken`, that is what is wrong.
fn refusal_of_one(problems: Problems, is_taken: bool) -> Refusal {
    let first = problems.iter().next().map(|problem| problem.message.clone());
    first.filter(|_| is_taken).map_or_else(|| problems.of_lone().into(), Refusal::Conflict)
}
