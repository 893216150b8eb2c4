//! Renewing this node's lease, and stopping its guests before one that is not renewed ends.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tickcell_model::{Stop, api::NodeId};
use tickcell_store::{Postgres, Profile, Pulse, StoreError};
use tokio::{sync::watch, time::sleep_until};

use super::{Cluster, Standing};
use crate::{driver::Mode, mailbox::Input, scheduler::Shared};

const BEATS_PER_LEASE: u32 = 10;
/// So that a node with a long lease is still soon back after an outage.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The rest is the time that guests have to stop in, and allows for clocks that differ in speed.
const USED_PART_OF_LEASE: f64 = 0.8;
/// For so many, a node keeps tenants that it cannot serve, though it reaches the database.
const FAILING_LEASES: u32 = 3;

impl Standing {
    /// The database has had the request no sooner than it was sent.
    pub(super) fn renewed(node: NodeId, asked_at: Instant, lease: Duration) -> Self {
        let sure_until = asked_at + lease.mul_f64(USED_PART_OF_LEASE);
        Self { node, sure_until, is_in_touch: true, is_buried: false }
    }

    fn buried(node: NodeId) -> Self {
        Self { node, sure_until: Instant::now(), is_in_touch: true, is_buried: true }
    }
}

impl Cluster {
    pub(super) fn pause(&self) -> Duration {
        LONGEST_PAUSE.min(self.lease / BEATS_PER_LEASE)
    }

    /// It ends with the driver.
    pub(super) fn beat(&self, shared: &Shared, mut pulse: Pulse, mode: &watch::Receiver<Mode>) {
        let mut last_of_use = Instant::now();
        while mode.has_changed().is_ok() && *mode.borrow() != Mode::Exited {
            let Standing { is_in_touch: was_in_touch, is_buried, .. } = *self.standing.borrow();
            if shared.metrics.store_works() || !was_in_touch || is_buried {
                last_of_use = Instant::now();
            } else if last_of_use.elapsed() > self.lease * FAILING_LEASES {
                tracing::error!("this node's store keeps failing, so it gives its tenants up");
                self.standing.send_modify(|standing| *standing = Standing::buried(standing.node));
            }
            let state = mode.borrow().state();
            let is_news = std::mem::replace(&mut self.profile.lock().state, state) != state;
            match self.renew(shared, &mut pulse, is_news) {
                Ok(()) if was_in_touch => {}
                Ok(()) => tracing::info!("this node reaches its database again"),
                Err(error) => {
                    self.standing.send_modify(|standing| standing.is_in_touch = false);
                    if was_in_touch {
                        tracing::error!("this node cannot renew its lease: {error}");
                    }
                }
            }
            pulse.wait_for_news(self.pause());
        }
    }

    fn renew(&self, shared: &Shared, pulse: &mut Pulse, is_news: bool) -> Result<(), StoreError> {
        // A second connection can be tried before the guests must stop.
        let patience = self.lease.mul_f64(USED_PART_OF_LEASE / 2.0);
        let Standing { node, is_buried, .. } = *self.standing.borrow();
        let profile = Profile::clone(&self.profile.lock());
        let renewal = if is_buried { None } else { pulse.renew(node, &profile, patience)? };
        let standing = match renewal {
            Some((time, between @ [asked_at, _])) => {
                self.clock.keep_to(time, between);
                Standing::renewed(node, asked_at, self.lease)
            }
            None => Standing::buried(node),
        };
        // The steward may have joined anew meanwhile.
        self.standing.send_modify(|old| *old = if old.node == node { standing } else { *old });

        let roll = pulse.roll(patience)?;
        self.follow_order(roll.starts_at, &shared.mailbox);
        self.roll.send_replace(Arc::new(roll));
        if profile.state == Mode::ShuttingDown.state() {
            // Whether it has an heir may have changed.
            shared.mailbox.send(Input::Wake);
        }
        if is_news { pulse.stir(patience) } else { Ok(()) }
    }

    /// This does not go through the driver, which may be waiting for the database.
    pub(super) async fn stop_guests_on_lapse(&self, shared: &Shared) {
        let mut standing = self.standing.subscribe();
        loop {
            let sure_until = standing.borrow_and_update().sure_until;
            tokio::select! {
                _ = standing.changed() => continue,
                () = sleep_until(sure_until.into()) => {}
            }
            if !self.holds_lease() {
                tracing::error!("this node's lease is about to end, so its runs are cut off");
                for resident in shared.residents.read().values() {
                    // A handler goes on, and whichever node then has its tenant follows it.
                    let is_a_guest = |run| !resident.ledger.has(run);
                    resident.stop_runs(shared.local.sandbox(), Stop::CutOff, is_a_guest);
                }
                standing.wait_for(|standing| standing.sure_until > Instant::now()).await.ok();
            }
        }
    }

    /// Has the next beat come at once when the mode changes. It ends with the driver.
    pub(super) async fn tell_of_modes(&self, mode: &mut watch::Receiver<Mode>) {
        while mode.changed().await.is_ok() {
            self.ask(Postgres::stir).await.ok();
        }
    }
}
