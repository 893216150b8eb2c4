//! How much of the server one tenant's tokens may take up. The operator has no such limits.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::StatusCode;
use parking_lot::Mutex;
use tickcell_host::Tenant;
use tickcell_model::{Name, Pace, Quotas, Timestamp};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::problem::HttpError;

/// Ten seconds' worth of requests may come at once.
const BURST: Duration = Duration::from_secs(10);
const MAX_IN_FLIGHT: usize = 256;
const MAX_STREAMS: usize = 16;
/// That are being read and parsed. A large one counts for all.
const MAX_BODIES: u32 = 4;

#[derive(Default)]
pub(crate) struct Throttles(Mutex<HashMap<Name, Arc<Throttle>>>);

pub(crate) struct Throttle {
    pace: Mutex<Pace>,
    in_flight: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    bodies: Arc<Semaphore>,
}

impl Throttles {
    pub(crate) fn of(&self, tenant: &Name) -> Arc<Throttle> {
        let [in_flight, streams, bodies] = [MAX_IN_FLIGHT, MAX_STREAMS, MAX_BODIES as usize]
            .map(|count| move || Arc::new(Semaphore::new(count)));
        let new = || Throttle {
            pace: Mutex::default(),
            in_flight: in_flight(),
            streams: streams(),
            bodies: bodies(),
        };
        self.0.lock().entry(tenant.clone()).or_insert_with(|| Arc::new(new())).clone()
    }

    /// `None` for the operator.
    pub(crate) fn of_caller(&self, tenant: &Tenant) -> Option<Arc<Throttle>> {
        tenant.token().map(|_| self.of(tenant.name()))
    }
}

impl Throttle {
    pub(crate) fn admit(
        &self,
        tenant: &Tenant,
        now: Timestamp,
    ) -> Result<OwnedSemaphorePermit, HttpError> {
        let rate = tenant.quotas().requests_per_second;
        let paced = self.pace.lock().admit(rate, BURST, now);
        paced.map_err(|_| too_many(Quotas::exceeded("requests_per_second", rate, "slow down")))?;
        let permit = self.in_flight.clone().try_acquire_owned();
        permit.map_err(|_| {
            too_many(format!(
                "a tenant has at most {MAX_IN_FLIGHT} requests open; wait for some to end"
            ))
        })
    }

    pub(crate) fn admit_stream(&self) -> Result<OwnedSemaphorePermit, HttpError> {
        let permit = self.streams.clone().try_acquire_owned();
        permit.map_err(|_| {
            too_many(format!("a tenant has at most {MAX_STREAMS} streams of events; close one"))
        })
    }

    pub(crate) async fn turn_for_a_body(&self, is_large: bool) -> Option<OwnedSemaphorePermit> {
        self.bodies.clone().acquire_many_owned(if is_large { MAX_BODIES } else { 1 }).await.ok()
    }
}

fn too_many(why: String) -> HttpError {
    HttpError::new(StatusCode::TOO_MANY_REQUESTS, why)
}
