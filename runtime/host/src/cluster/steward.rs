//! Taking and releasing tenants. Each step compares the database's leases, this node's own list and
//! the driver's seats, so one that is cut short anywhere is mended by the next.

use std::{
    collections::{BTreeMap, HashMap},
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, stream};
use tickcell_model::{Name, PoolDef, Refusal};
use tickcell_store::{Fence, Lease, Notice, Postgres, Profile, Roll, StoreError};
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::{Cluster, Departure, Standing, seating::seat, share};
use crate::{
    Tenant,
    mailbox::{Input, unavailable, unknown_outcome},
    resident::Resident,
    scheduler::Shared,
};

/// So that the first of many tenants fire while the others load.
const TAKEN_AT_ONCE: usize = 64;
const LOADED_AT_ONCE: usize = 4;
/// Nodes that start together are not all ready at the same moment.
const SURPLUS_PATIENCE: Duration = Duration::from_secs(1);
const DEED_LIFE: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Default)]
pub(super) struct Holdings {
    leases: HashMap<Name, Fence>,
    /// Those of them that the driver may not have, with what has kept it from loading.
    unseated: BTreeMap<Name, Option<String>>,
    /// The driver has let go of these, and the database does not know yet.
    unreleased: Vec<Fence>,
    has_surplus_since: Option<Instant>,
    /// `None` until the plugins have started. So long, tenants neither come nor go by themselves.
    arrivals: Option<mpsc::UnboundedSender<Name>>,
}

struct Steward<'a> {
    cluster: &'a Cluster,
    shared: &'a Arc<Shared>,
    holdings: tokio::sync::MutexGuard<'a, Holdings>,
}

impl Cluster {
    pub(super) async fn open(&self, arrivals: mpsc::UnboundedSender<Name>) {
        self.holdings.lock().await.arrivals = Some(arrivals);
    }

    pub(super) async fn keep_tenants(&self, shared: &Arc<Shared>) {
        let (mut roll, mut last_error) = (self.roll.subscribe(), None);
        loop {
            tokio::select! {
                _ = roll.changed() => {}
                () = self.has_departures.notified() => {}
            }
            if self.holdings.lock().await.arrivals.is_some() {
                let error = self.catch_up(shared).await.err().map(|error| error.to_string());
                if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                    tracing::warn!("tenants cannot come or go at present: {error}");
                }
                last_error = error;
            }
        }
    }

    /// Does all that is to be done at present.
    pub(crate) async fn catch_up(&self, shared: &Arc<Shared>) -> Result<(), Refusal> {
        let mut roll = self.roll();
        while self.steward(shared).await.step(&roll).await? {
            roll = Arc::new(self.ask(Postgres::roll).await.map_err(unavailable)?);
        }
        Ok(())
    }

    /// Takes the lease of a new tenant, which `create` then seats.
    pub(crate) async fn found(
        &self,
        shared: &Arc<Shared>,
        tenant: &Name,
        create: impl Future<Output = Result<(), Refusal>>,
    ) -> Result<(), Refusal> {
        let (mut steward, node, name) = (self.steward(shared).await, self.node(), tenant.clone());
        let lease = steward.ask(move |postgres| postgres.first_lease(node, &name)).await?;
        let exists = || Refusal::Conflict(format!("the tenant {tenant} exists already"));
        steward.hold(lease.ok_or_else(exists)?);
        create.await?;
        steward.holdings.unseated.remove(tenant);
        Ok(())
    }

    /// For the audit trail of the tenant `default`, wherever that is.
    pub(crate) async fn post_deed(&self, deed: [String; 3]) -> Result<(), Refusal> {
        let text = serde_json::json!([fastrand::u64(..), deed]).to_string();
        self.ask(move |it| it.post(Notice::Deed, &text, DEED_LIFE)).await.map_err(unavailable)
    }

    async fn steward<'a>(&'a self, shared: &'a Arc<Shared>) -> Steward<'a> {
        Steward { cluster: self, shared, holdings: self.holdings.lock().await }
    }
}

impl Steward<'_> {
    /// Returns whether it has outdated the roll.
    async fn step(&mut self, roll: &Roll) -> Result<bool, Refusal> {
        let Standing { node, is_buried, .. } = *self.cluster.standing.borrow();
        let has_released = self.release_departed().await?;
        if is_buried {
            return self.join_anew(roll).await.map(|()| true);
        }
        let Some(own) = roll.members.iter().find(|member| member.id == node) else {
            return Ok(false);
        };
        if roll.members.iter().any(|member| member.has_expired && member.id != node) {
            return self.ask(Postgres::bury_the_expired).await.map(|()| true);
        }
        if has_released || own.tenants != self.holdings.leases.len() {
            return self.reread_leases().await.map(|()| true);
        }

        self.share_pools(roll).await?;
        if self.seat_all().await? {
            return Ok(true);
        }
        self.note_deeds(roll).await?;
        self.balance(roll, own.tenants).await
    }

    async fn balance(&mut self, roll: &Roll, has: usize) -> Result<bool, Refusal> {
        let (node, share) = (self.cluster.node(), share::share_of(self.cluster.node(), roll));
        let since = &mut self.holdings.has_surplus_since;
        *since = (has > share && self.cluster.has_heir()).then(|| since.unwrap_or(Instant::now()));
        if since.is_some_and(|since| since.elapsed() > SURPLUS_PATIENCE) {
            self.shared.mailbox.send(Input::KeepOnly(share));
        }

        let wanted = share.saturating_sub(has).min(roll.unowned).min(TAKEN_AT_ONCE);
        if wanted == 0 {
            return Ok(false);
        }
        let leases = self.ask(move |postgres| postgres.take_leases(node, wanted)).await?;
        let has_taken = !leases.is_empty();
        leases.into_iter().for_each(|lease| self.hold(lease));
        Ok(has_taken)
    }

    async fn release_departed(&mut self) -> Result<bool, Refusal> {
        let mut gone = Vec::new();
        for (tenant, why) in std::mem::take(&mut *self.cluster.departures.lock()) {
            match why {
                Departure::HandedOver => gone.push(tenant),
                Departure::Unlisted if self.holdings.leases.contains_key(&tenant) => {
                    self.holdings.unseated.insert(tenant, None);
                }
                Departure::Unlisted => {}
            }
        }
        // One that was thought to be unseated may have been seated again since.
        let freed = self.evict(gone).await?;
        self.holdings.unreleased.extend(freed);
        let fences = self.holdings.unreleased.clone();
        if fences.is_empty() {
            return Ok(false);
        }
        self.ask(move |postgres| postgres.release(&fences)).await?;
        self.holdings.unreleased.clear();
        Ok(true)
    }

    async fn join_anew(&mut self, roll: &Roll) -> Result<(), Refusal> {
        self.evict(self.holdings.leases.keys().cloned().collect()).await?;
        let (profile, lease) = (Profile::clone(&self.cluster.profile.lock()), self.cluster.lease);
        let (old, asked_at) = (self.cluster.node(), Instant::now());
        let node =
            self.ask(move |it| it.leave(old).and_then(|()| it.join(&profile, lease))).await?;
        tracing::warn!("this node has lost its tenants, and has joined its cluster anew");
        self.cluster.standing.send_replace(Standing::renewed(node, asked_at, lease));
        self.share_pools(roll).await?;
        self.ask(Postgres::stir).await
    }

    /// The answer to taking one may have been lost.
    async fn reread_leases(&mut self) -> Result<(), Refusal> {
        let node = self.cluster.node();
        let stored = self.ask(move |postgres| postgres.leases_of(node)).await?;
        let (mut lost, mut new) = (self.holdings.leases.clone(), Vec::new());
        for lease in stored {
            match lost.get(&lease.tenant) == Some(&lease.fence) {
                true => drop(lost.remove(&lease.tenant)),
                false => new.push(lease),
            }
        }
        self.evict(lost.into_keys().collect()).await?;
        new.into_iter().for_each(|lease| self.hold(lease));
        Ok(())
    }

    /// Returns whether it has ended a lease. A tenant that cannot be loaded holds up no other.
    async fn seat_all(&mut self) -> Result<bool, Refusal> {
        let names = Vec::from_iter(self.holdings.unseated.keys().cloned());
        if names.is_empty() {
            return Ok(false);
        }
        let (shared, mut has_ended_one) = (self.shared, false);
        let seatings = stream::iter(names).map(|name| async move {
            let is_listed = AssertUnwindSafe(seat(shared, &name)).catch_unwind().await;
            (name, is_listed.unwrap_or_else(|_| Err(unavailable("loading it has panicked"))))
        });
        for (name, is_listed) in seatings.buffer_unordered(LOADED_AT_ONCE).collect::<Vec<_>>().await
        {
            match is_listed {
                Ok(true) => {
                    self.holdings.unseated.remove(&name);
                    self.holdings.arrivals.as_ref().map(|arrivals| arrivals.send(name));
                }
                Ok(false) => {
                    let fence = self.holdings.leases[&name];
                    self.ask(move |postgres| postgres.end_lease(fence)).await?;
                    has_ended_one = self.let_go(&name).is_some();
                }
                // The driver has ended, as this node shuts down.
                Err(_) if !shared.mailbox.send(Input::Wake) => {}
                Err(error) if self.holdings.arrivals.is_none() => return Err(error),
                Err(error) => {
                    let error = Some(error.to_string());
                    let last = self.holdings.unseated.insert(name.clone(), error.clone());
                    if let Some(error) = error.as_ref().filter(|_| last.flatten() != error) {
                        tracing::error!(tenant = %name, "it cannot be loaded: {error}");
                    }
                }
            }
        }
        shared.alerted.notify_one();
        shared.needs_trimming.notify_one();
        Ok(has_ended_one)
    }

    /// The node that has the tenant `default` tells the others which of its pools all may use.
    async fn share_pools(&self, roll: &Roll) -> Result<(), Refusal> {
        if let Some(own) = self.default_tenant() {
            let pools = Vec::from_iter(own.shared_pools().into_values());
            if pools != roll.shared_pools {
                self.ask(move |postgres| postgres.share_pools(&pools)).await?;
            }
        } else if !self.holdings.leases.contains_key(&Name::DEFAULT_TENANT) {
            let named = |pool: &Arc<PoolDef>| (pool.info.name.clone(), pool.clone());
            let owner = Resident::absent(Name::DEFAULT_TENANT, self.shared.local.sandbox());
            let pools = roll.shared_pools.iter().map(named).collect();
            self.shared.pools.follow(self.shared, &owner, &pools, &Handle::current());
        }
        Ok(())
    }

    async fn note_deeds(&self, roll: &Roll) -> Result<(), Refusal> {
        let Some(own) = self.default_tenant().filter(|_| roll.has_deeds) else { return Ok(()) };
        for text in self.ask(|postgres| postgres.notices(Notice::Deed)).await? {
            let (_, deed): (u64, _) = serde_json::from_str(&text).map_err(unavailable)?;
            Tenant::internal(self.shared, &own).note(deed).await?;
            self.ask(move |postgres| postgres.take_down(Notice::Deed, &text)).await?;
        }
        Ok(())
    }

    /// No seat may be left when the same tenant is held again. Returns their leases.
    async fn evict(&mut self, tenants: Vec<Name>) -> Result<Vec<Fence>, Refusal> {
        if !tenants.is_empty() {
            let (sender, evicted) = oneshot::channel();
            self.shared.mailbox.send(Input::Evict(tenants.clone(), sender));
            evicted.await.map_err(|_| unknown_outcome())?;
        }
        let fences = tenants.iter().filter_map(|tenant| self.let_go(tenant)).collect();
        self.cluster.departures.lock().retain(|(it, _)| self.holdings.leases.contains_key(it));
        Ok(fences)
    }

    fn hold(&mut self, lease: Lease) {
        self.holdings.leases.insert(lease.tenant.clone(), lease.fence);
        self.holdings.unseated.insert(lease.tenant.clone(), None);
        self.shared.store.hold(lease);
    }

    fn let_go(&mut self, tenant: &Name) -> Option<Fence> {
        self.shared.store.let_go(tenant);
        self.holdings.unseated.remove(tenant);
        self.holdings.leases.remove(tenant)
    }

    fn default_tenant(&self) -> Option<Arc<Resident>> {
        self.shared.residents.read().get(&Name::DEFAULT_TENANT).cloned()
    }

    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Postgres) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.cluster.ask(work).await.map_err(unavailable)
    }
}
