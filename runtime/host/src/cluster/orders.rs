//! Whether a node starts runs: as it was told itself, unless all nodes have had an order.

use std::time::Duration;

use tickcell_model::{Refusal, Timestamp, api::SchedulerState};
use tickcell_store::Roll;
use tokio::time::timeout;

use super::Cluster;
use crate::{
    Scheduler,
    driver::Mode,
    mailbox::{Input, Mailbox, unavailable},
};

const AT_ONCE: Timestamp = Timestamp::MIN;
const NEVER: Timestamp = Timestamp::MAX;

pub(super) struct Orders {
    /// Until it has one, its plugins may not have started, so it stands by whatever the order.
    own: Option<Mode>,
    /// No node is to start a run before then.
    for_all: Option<Timestamp>,
}

impl Orders {
    pub(super) fn standing(for_all: Option<Timestamp>) -> Self {
        Self { own: None, for_all }
    }

    fn obey(&self, mailbox: &Mailbox) {
        let mode = self.own.map(|own| match self.for_all {
            None => own,
            Some(NEVER) => Mode::Standby,
            Some(time) => Mode::StartsAt(time),
        });
        mode.map(|mode| mailbox.send(Input::Enter(mode)));
    }
}

impl Cluster {
    pub(crate) fn enter(&self, mode: Mode, mailbox: &Mailbox) {
        let mut orders = self.orders.lock();
        orders.own = Some(mode);
        orders.obey(mailbox);
    }

    pub(super) fn follow_order(&self, for_all: Option<Timestamp>, mailbox: &Mailbox) {
        let mut orders = self.orders.lock();
        // A node that has been cut off keeps to the last order, though the others may forget it.
        if for_all.is_some() && for_all != orders.for_all {
            orders.for_all = for_all;
            orders.obey(mailbox);
        }
    }

    /// Returns once the nodes that answer have obeyed.
    async fn order(&self, time: Timestamp) -> Result<(), Refusal> {
        self.ask(move |postgres| postgres.order_start(time)).await.map_err(unavailable)?;
        let disobeying =
            if time == AT_ONCE { SchedulerState::Standby } else { SchedulerState::Started };
        let is_obeyed = |roll: &Roll| {
            roll.starts_at == Some(time)
                && roll.members.iter().all(|it| it.is_silent || it.profile.state != disobeying)
        };
        let mut roll = self.roll.subscribe();
        timeout(self.lease / 2, roll.wait_for(|roll| is_obeyed(roll))).await.ok();
        Ok(())
    }
}

impl Scheduler {
    /// Like [`start_after`](Self::start_after), for every node of its cluster, and those that join.
    pub async fn start_all(&self, delay: Duration) -> Result<(), Refusal> {
        let Some(cluster) = &self.0.shared.cluster else {
            self.start_after(delay);
            return Ok(());
        };
        let has_started =
            cluster.roll().members.iter().any(|it| it.profile.state == SchedulerState::Started);
        cluster
            .order(if delay.is_zero() || has_started { AT_ONCE } else { self.now() + delay })
            .await
    }

    /// Like [`standby`](Self::standby), for every node of its cluster, and those that join.
    pub async fn standby_all(&self) -> Result<(), Refusal> {
        let Some(cluster) = &self.0.shared.cluster else {
            self.standby();
            return Ok(());
        };
        cluster.order(NEVER).await
    }
}
