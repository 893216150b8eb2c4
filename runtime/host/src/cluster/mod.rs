//! One node among several on PostgreSQL, which is their only coordinator.
//!
//! The [`heartbeat`] renews this node's lease, and stops its guests if it cannot. The [`steward`]
//! brings its tenants in line with its [`share`]. A request finds its tenant by [`location`].

mod arrivals;
mod heartbeat;
mod location;
mod orders;
mod seating;
mod settings;
mod share;
mod steward;

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

pub(crate) use arrivals::Presets;
pub use location::{Location, Passage, Peer};
use orders::Orders;
use parking_lot::Mutex;
pub use settings::{NodeAddress, NodeSettings};
use steward::Holdings;
use tickcell_model::{
    CodeHash, Name, Refusal,
    api::{NodeId, NodeInfo, SchedulerState},
};
use tickcell_sandbox::blocking;
use tickcell_store::{Postgres, Profile, Pulse, Roll, StoreError};
use tokio::{
    runtime,
    sync::{Notify, OwnedSemaphorePermit, Semaphore, watch},
};

use crate::{
    Clock, Scheduler, SecretsKey, StartError, clock::SharedClock, driver::Mode,
    mailbox::unavailable, resident::Resident, scheduler::Shared,
};

/// Of history, at once. That leaves connections for forwarding and for loading.
const MAX_READINGS: usize = 4;
const KEY_CHECK: &str = "key check";

pub(crate) struct Cluster {
    postgres: Arc<Postgres>,
    lease: Duration,
    profile: Mutex<Profile>,
    clock: SharedClock,
    standing: watch::Sender<Standing>,
    /// As of the last beat.
    roll: watch::Sender<Arc<Roll>>,
    orders: Mutex<Orders>,
    holdings: tokio::sync::Mutex<Holdings>,
    /// The tenants that the driver has let go of, and the steward has yet to.
    departures: Mutex<Vec<(Name, Departure)>>,
    has_departures: Notify,
    readings: Arc<Semaphore>,
    /// Each request that is on its way through this node has a receiver.
    passing: Mutex<watch::Sender<()>>,
    /// Its shutdown is to wait for nothing more.
    is_hurried: watch::Sender<bool>,
}

#[derive(Clone, Copy)]
struct Standing {
    node: NodeId,
    /// When its guests must stop, unless its lease has been renewed.
    sure_until: Instant,
    /// Whether the last beat had an answer.
    is_in_touch: bool,
    /// The others have taken it for dead, so its leases are gone.
    is_buried: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Departure {
    /// For another node.
    HandedOver,
    /// The store lists it no more.
    Unlisted,
}

impl Cluster {
    /// Joins with no tenants, and in standby.
    pub(crate) fn join(
        postgres: &Arc<Postgres>,
        settings: &NodeSettings,
        key: &SecretsKey,
    ) -> Result<(Self, Pulse), StartError> {
        let check = postgres.key_check(&key.seal(KEY_CHECK, "")?)?;
        key.unseal(KEY_CHECK, &check).ok_or(StartError::OtherKey)?;

        let (url, clock) = (settings.url(postgres)?, SharedClock::new(postgres.now()?));
        let own = Clock::System.now();
        if let skew @ 2.. = (own.since(clock.now()) + clock.now().since(own)).as_secs() {
            tracing::warn!(
                "this machine's clock differs from its database's by {skew} s; schedules go by the database's"
            );
        }
        let address = url.split_once("://").map(|(_, address)| address.into());
        let token = CodeHash::of(settings.operator_token.as_bytes()).to_string();
        let profile = Profile {
            name: settings.name.clone().or(address).unwrap_or_else(|| "embedded".into()),
            url,
            certificate: settings.certificate,
            token_check: hex::encode(key.seal(KEY_CHECK, &token)?),
            version: env!("CARGO_PKG_VERSION").into(),
            state: SchedulerState::Standby,
            up_since: clock.now(),
        };
        postgres.forget_order_if_deserted()?;
        let asked_at = Instant::now();
        let (node, roll) = (postgres.join(&profile, settings.lease)?, postgres.roll()?);

        // A node with no API is sent no token.
        let has_another_token = |other: &Profile| {
            let theirs = hex::decode(&other.token_check).unwrap_or_default();
            !other.url.is_empty() && key.unseal(KEY_CHECK, &theirs).as_ref() != Some(&token)
        };
        let mut elders = roll.members.iter().filter(|it| it.id < node && !it.has_expired);
        if let Some(other) = elders.find(|it| has_another_token(&it.profile))
            && !profile.url.is_empty()
        {
            postgres.leave(node)?;
            return Err(StartError::OtherToken(other.profile.name.clone()));
        }

        let (holdings, departures, has_departures) = Default::default();
        let cluster = Self {
            postgres: postgres.clone(),
            lease: settings.lease,
            profile: Mutex::new(profile),
            clock,
            standing: watch::Sender::new(Standing::renewed(node, asked_at, settings.lease)),
            orders: Mutex::new(Orders::standing(roll.starts_at)),
            roll: watch::Sender::new(Arc::new(roll)),
            holdings,
            departures,
            has_departures,
            readings: Arc::new(Semaphore::new(MAX_READINGS)),
            passing: Mutex::default(),
            is_hurried: watch::Sender::default(),
        };
        Ok((cluster, postgres.pulse()))
    }

    /// Its threads end with the driver. Nothing that an embedder's runtime does can hold them up.
    pub(crate) fn start(
        shared: &Arc<Shared>,
        pulse: Pulse,
        mode: &watch::Receiver<Mode>,
    ) -> std::io::Result<()> {
        let (beating, modes) = (shared.clone(), mode.clone());
        let beat = move || beating.cluster.iter().next().map(|it| it.beat(&beating, pulse, &modes));
        thread::Builder::new().name("tickcell-heartbeat".into()).spawn(beat)?;

        let runtime = runtime::Builder::new_current_thread().enable_time().build()?;
        let (shared, mut mode) = (shared.clone(), mode.clone());
        thread::Builder::new().name("tickcell-steward".into()).spawn(move || {
            let Some(cluster) = &shared.cluster else { return };
            runtime.block_on(async {
                tokio::select! {
                    () = cluster.stop_guests_on_lapse(&shared) => {}
                    () = cluster.keep_tenants(&shared) => {}
                    () = cluster.tell_of_modes(&mut mode) => {}
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(())
    }

    pub(crate) fn clock(&self) -> SharedClock {
        self.clock.clone()
    }

    pub(crate) fn name(&self) -> String {
        self.profile.lock().name.clone()
    }

    pub(crate) fn roll(&self) -> Arc<Roll> {
        self.roll.borrow().clone()
    }

    /// Whether no other node can have taken its tenants.
    pub(crate) fn holds_lease(&self) -> bool {
        Instant::now() < self.standing.borrow().sure_until
    }

    /// Whether another node would take its tenants.
    pub(crate) fn has_heir(&self) -> bool {
        share::takers(&self.roll()).iter().any(|member| member.id != self.node())
    }

    /// Connections are few, and no tenant may take them all.
    pub(crate) async fn turn_to_read(
        &self,
        tenant: &Resident,
    ) -> [Option<OwnedSemaphorePermit>; 2] {
        let own = tenant.readings.clone().acquire_owned().await.ok();
        [own, self.readings.clone().acquire_owned().await.ok()]
    }

    pub(crate) fn note_departure(&self, tenant: Name, why: Departure) {
        self.departures.lock().push((tenant, why));
        self.has_departures.notify_one();
    }

    /// Frees whatever tenants it still has. Call it once the driver has ended.
    pub(crate) async fn leave(&self) -> Result<(), StoreError> {
        let node = self.node();
        self.ask(move |postgres| postgres.leave(node)).await
    }

    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Postgres) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let postgres = self.postgres.clone();
        blocking(move || work(&postgres)).await
    }

    fn node(&self) -> NodeId {
        self.standing.borrow().node
    }
}

impl Scheduler {
    /// `None` unless it is one of a cluster.
    pub fn node(&self) -> Option<NodeId> {
        self.0.shared.cluster.as_ref().map(Cluster::node)
    }

    /// The cluster's, oldest first. A scheduler that is in no cluster has none.
    pub async fn nodes(&self) -> Result<Vec<NodeInfo>, Refusal> {
        let Some(cluster) = &self.0.shared.cluster else { return Ok(Vec::new()) };
        let asked = cluster.ask(|postgres| Ok((postgres.roll()?, postgres.owners()?)));
        let (roll, owners) = asked.await.map_err(unavailable)?;
        let nodes = roll.members.into_iter().map(|member| {
            let Profile { name, url, version, state, up_since, .. } = member.profile;
            let own = owners.iter().filter(|(_, owner)| *owner == member.id);
            let tenants = own.map(|(tenant, _)| tenant.clone()).collect();
            let (id, seen_at, is_silent) = (member.id, member.seen_at, member.is_silent);
            NodeInfo { id, name, url, version, state, up_since, seen_at, is_silent, tenants }
        });
        Ok(nodes.collect())
    }
}
