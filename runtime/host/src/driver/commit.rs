//! Committing a round, and getting over a commit that fails.

use std::time::{Duration, Instant};

use tickcell_engine::{Engine, Fate};
use tickcell_model::{EventKind, Stop};
use tickcell_store::{Batch, StoreError};

use super::Driver;

const RETRY_INTERVAL: Duration = Duration::from_secs(1);

impl Driver {
    pub(super) fn commit(&mut self) {
        if self.retry_at.is_none()
            && let Err(error) = self.try_commit()
        {
            tracing::error!("{error}; nothing fires until it works again");
            let message = "the store has failed, and nothing fires until it works again";
            self.shared.announce(EventKind::SchedulerError, Some(message));
            self.give_up_round();
        }
    }

    /// After a failure, memory is ahead of the disk by an unknown amount, so it is loaded afresh.
    pub(super) fn retry_store(&mut self) {
        if self.retry_at.is_none_or(|time| Instant::now() < time) {
            return;
        }
        self.retry_at = None;
        match self.shared.store.reopen().and_then(|()| self.load(Fate::NeverStarted)) {
            Ok(()) => tracing::info!("the store works again"),
            Err(_) => self.give_up_round(),
        }
    }

    /// `unknown_run` is the fate of a run that the store has as running, and this driver has not.
    pub(super) fn load(&mut self, unknown_run: Fate) -> Result<(), StoreError> {
        for (tenant, tenancy) in &mut self.tenancies {
            tenancy.engine = Engine::default();
            self.shared.store.load(tenant, |change| tenancy.engine.replay(&change))?;
            let now = self.shared.clock.now();
            let fate = |run| self.shared.live.get(tenant, run).map_or(unknown_run, |_| Fate::Alive);
            tenancy.engine.set_heard(self.shared.listeners.is_heard());
            tenancy.engine.recover(now, fate);
            for ended in self.reports.iter().filter(|ended| ended.tenant == *tenant) {
                tenancy.finish(ended, now);
            }
        }
        // Their jobs were deleted by the commit that was thought to have failed.
        self.stop_runs(Stop::Abandon, |tenant, run| {
            self.tenancies.get(tenant).is_none_or(|tenancy| tenancy.engine.live_run(run).is_none())
        });
        self.try_commit()
    }

    fn try_commit(&mut self) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        let mut effects = Vec::new();
        for (tenant, tenancy) in &mut self.tenancies {
            let output = tenancy.engine.take_output();
            for change in tenancy.other_changes.drain(..).chain(output.changes) {
                batch.add(tenant, &change);
            }
            effects.extend(output.effects.into_iter().map(|effect| (tenant.clone(), effect)));
        }
        if !batch.is_empty() {
            self.shared.store.commit(batch)?;
        }
        self.shared.live.remove_all(self.reports.drain(..));
        for (tenant, effect) in effects {
            self.dispatch(tenant, effect);
        }
        self.replies.drain(..).for_each(|reply| reply());
        Ok(())
    }

    /// Tells everyone who waits that the outcome is unknown.
    fn give_up_round(&mut self) {
        self.retry_at = Some(Instant::now() + RETRY_INTERVAL);
        self.replies.clear();
        for tenancy in self.tenancies.values_mut() {
            tenancy.waiters.clear();
            tenancy.other_changes.clear();
        }
    }
}
