//! Committing a round, and getting over a commit that fails.

use std::{
    collections::HashSet,
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use tickcell_engine::Fate;
use tickcell_model::{EventKind, Name, Stop, TenantDef};
use tickcell_store::StoreError;

use super::{Driver, Seat};
use crate::cluster::Departure;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

impl Driver {
    pub(super) fn commit(&mut self) {
        if let Err(error) = self.try_commit() {
            tracing::error!("{error}; nothing fires until it works again");
            let message = "the store has failed, and nothing fires until it works again";
            self.shared.announce(EventKind::SchedulerError, Some(message));
            self.give_up_round();
        }
    }

    /// After a failure, memory is ahead of the disk by an unknown amount, so it is loaded afresh.
    pub(super) fn retry_store(&mut self) {
        let is_due = self.retry_at.is_some_and(|time| time <= Instant::now());
        if !is_due || self.seats.all().any(|seat| seat.tenancy.is_none()) {
            return;
        }
        self.retry_at = None;
        match self
            .check_lease()
            .and_then(|()| self.shared.store.reopen())
            .and_then(|()| self.load())
        {
            Ok(()) => tracing::info!("the store works again"),
            Err(_) => self.give_up_round(),
        }
    }

    /// All tenants, or in a cluster, those that have a seat here.
    pub(super) fn load(&mut self) -> Result<(), StoreError> {
        let (shared, mut tenants) = (self.shared.clone(), self.shared.store.tenants()?);
        self.seats.wake_all();
        let is_first_start = !tenants.iter().any(TenantDef::is_the_operators);
        let is_own =
            |name: &Name| self.seats.awake.contains_key(name) || self.departed.contains(name);
        match shared.cluster {
            Some(_) => tenants.retain(|tenant| is_own(&tenant.name)),
            None if is_first_start => {
                tenants.push(TenantDef::new(Name::DEFAULT_TENANT, shared.clock.now()))
            }
            None => {}
        }
        let listed: HashSet<_> = tenants.iter().map(|tenant| &tenant.name).collect();
        let unlisted = self.seats.awake.extract_if(.., |name, _| !listed.contains(name));
        self.departed.extend(unlisted.map(|(name, _)| name));
        for tenant in tenants {
            let new_seat = || Seat::new(&shared, tenant.clone());
            let seat = self.seats.awake.entry(tenant.name.clone()).or_insert_with(new_seat);
            let is_new = is_first_start && tenant.is_the_operators();
            seat.load(&shared, tenant, is_new)?;
            // Their jobs were deleted by the commit that was thought to have failed.
            seat.resident.stop_runs(shared.local.sandbox(), Stop::Abandon, |run| {
                seat.engine().is_none_or(|engine| engine.live(run).is_err())
            });
        }
        self.try_commit()?;
        shared.metrics.set_store_works(true);
        Ok(())
    }

    /// Without it, even what is only read may be out of date.
    fn check_lease(&self) -> Result<(), StoreError> {
        let lapsed =
            || StoreError::Backend("this node has not been able to renew its lease".into());
        self.shared.holds_lease().then_some(()).ok_or_else(lapsed)
    }

    fn try_commit(&mut self) -> Result<(), StoreError> {
        self.check_lease()?;
        let mut batch = std::mem::take(&mut self.batch);
        let mut sizes = Vec::with_capacity(self.seats.awake.len());
        for (name, seat) in &mut self.seats.awake {
            let Seat { tenancy, resident, .. } = &mut **seat;
            let own = tenancy.as_mut().map(|tenancy| {
                tenancy.gather(name);
                std::mem::take(&mut tenancy.batch)
            });
            let own = own.unwrap_or_default();
            sizes.push(own.size());
            if own.history_size() > 0 {
                resident.history_bytes.fetch_add(own.history_size() as u64, Ordering::Relaxed);
                if resident.has_too_much_history() {
                    self.shared.needs_trimming.notify_one();
                }
            }
            batch.append(own);
        }
        if !batch.is_empty() {
            let began = Instant::now();
            self.shared.store.commit(batch)?;
            self.shared.metrics.time_commit(began.elapsed());
        }

        let (shared, mut effects) = (&self.shared, Vec::new());
        for tenant in self.departed.drain(..).filter(|it| !self.seats.awake.contains_key(it)) {
            shared.residents.write().remove(&tenant);
            shared
                .cluster
                .iter()
                .for_each(|it| it.note_departure(tenant.clone(), Departure::Unlisted));
        }
        for ((name, seat), size) in self.seats.awake.iter_mut().zip(sizes) {
            seat.end_round(size);
            seat.fate_of_unknown_runs = Fate::NeverStarted;
            if size.0 > 0 && !shared.folding.keep_up_with(shared.store.backlog(name)) {
                seat.wait_for_folding();
            }
            for ended in seat.reports.drain(..seat.handed_in) {
                seat.resident.live.lock().remove(&ended.run);
                shared.metrics.time_run(&ended.report);
            }
            if std::mem::take(&mut seat.handed_in) > 0 {
                seat.resident.runs_stored.notify_waiters();
            }
            let Some(tenancy) = &mut seat.tenancy else { continue };
            let (new, mut status) = (tenancy.engine.status(), seat.resident.status.lock());
            shared.metrics.count_runs(&std::mem::replace(&mut *status, new), &status);
            drop(status);
            if std::mem::take(&mut tenancy.has_new_account) {
                *seat.resident.account.write() = tenancy.engine.account().clone();
                let pools = &tenancy.engine.account().pools;
                shared.pools.follow(shared, &seat.resident, pools, &self.guests);
                shared.residents.write().insert(name.clone(), seat.resident.clone());
                if seat.resident.is_deleted() {
                    self.shared.listeners.close_those_of(&seat.resident.name, None);
                    // Whoever asked for it may be gone, or have been told that it failed.
                    self.shared.needs_trimming.notify_one();
                }
            }
            if !tenancy.effects.is_empty() {
                effects.push((seat.resident.name.clone(), std::mem::take(&mut tenancy.effects)));
            }
        }
        // So that one tenant's burst is not ahead of another's only run.
        effects.sort_by_key(|(_, effects)| effects.len());
        for (tenant, effects) in effects {
            effects.into_iter().for_each(|effect| self.dispatch(&tenant, effect));
        }
        self.replies.drain(..).for_each(|reply| reply());
        Ok(())
    }

    /// Tells everyone who waits that the outcome is unknown.
    pub(super) fn give_up_round(&mut self) {
        self.retry_at = Some(Instant::now() + RETRY_INTERVAL);
        self.shared.metrics.set_store_works(false);
        self.batch = Default::default();
        self.replies.clear();
        self.seats.wake_all();
        for seat in self.seats.awake.values_mut() {
            seat.commands.clear();
            seat.places.clear();
            seat.tenancy.iter_mut().for_each(|tenancy| tenancy.waiters.clear());
        }
    }
}
