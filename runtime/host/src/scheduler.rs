use std::{collections::BTreeMap, io, num::NonZeroU32, path::PathBuf, sync::Arc, time::Duration};

use parking_lot::RwLock;
use tickcell_egress::Egress;
use tickcell_model::{Event, EventFilter, EventKind, Name, Refusal, Timestamp, api::SchedulerInfo};
use tickcell_sandbox::{Runner, blocking};
use tickcell_store::{BackupError, Store, StoreError};
use tokio::{
    sync::{Mutex, Notify, OnceCell, oneshot, watch},
    time::{Instant, timeout},
};

use crate::{
    Builder, Clock, Events, SecretsKey,
    cluster::Cluster,
    driver::Mode,
    events::{Listeners, MAX_QUEUED_EVENTS},
    folding::Folding,
    mailbox::{Input, Mailbox, unknown_outcome},
    metrics::Metrics,
    plugin_set::PluginSet,
    pool::Pools,
    resident::Resident,
    veto::Vetoers,
};

/// How long runs that were cut off get to have that stored.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// A running scheduler. Clones are the same one. What it is told takes effect before whatever it
/// is asked afterwards.
///
/// Dropping the last clone without [`shut_down`](Self::shut_down) loses nothing, but counts as a
/// crash for the runs that were live.
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) shared: Arc<Shared>,
    pub(crate) name: String,
    pub(crate) up_since: Timestamp,
    pub(crate) max_running: NonZeroU32,
    pub(crate) shutdown_grace: Duration,
    pub(crate) plugins: PluginSet,
    /// Its sender lives as long as the driver does.
    pub(crate) mode: watch::Receiver<Mode>,
    pub(crate) shut_down: OnceCell<Result<(), StoreError>>,
}

/// What the driver, the runs and the handles all use.
pub(crate) struct Shared {
    pub(crate) mailbox: Mailbox,
    pub(crate) clock: Clock,
    pub(crate) store: Arc<Store>,
    /// `None` unless nodes share the store.
    pub(crate) cluster: Option<Cluster>,
    pub(crate) folding: Folding,
    pub(crate) local: Runner,
    pub(crate) pools: Pools,
    pub(crate) creating_pools: Mutex<()>,
    pub(crate) residents: RwLock<BTreeMap<Name, Arc<Resident>>>,
    pub(crate) secrets_key: SecretsKey,
    pub(crate) data_dir: Option<PathBuf>,
    pub(crate) needs_trimming: Arc<Notify>,
    /// Held while the janitor reads the store.
    pub(crate) tidying: Mutex<()>,
    pub(crate) listeners: Listeners,
    pub(crate) vetoers: Vetoers,
    pub(crate) alerted: Notify,
    pub(crate) egress: Arc<Egress>,
    pub(crate) metrics: Metrics,
}

impl Shared {
    /// Whether no other node can have taken its tenants.
    pub(crate) fn holds_lease(&self) -> bool {
        self.cluster.as_ref().is_none_or(Cluster::holds_lease)
    }

    fn enter(&self, mode: Mode) {
        match &self.cluster {
            Some(cluster) => cluster.enter(mode, &self.mailbox),
            None => drop(self.mailbox.send(Input::Enter(mode))),
        }
    }

    /// Publishes an event that concerns the scheduler as a whole.
    pub(crate) fn announce(&self, kind: EventKind, message: Option<&str>) {
        let message = message.map(String::from);
        self.listeners.publish(Event { message, ..Event::new(kind, self.clock.now()) });
    }
}

impl Scheduler {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Lets triggers fire. A new scheduler is in standby.
    pub fn start(&self) {
        self.0.shared.enter(Mode::Started);
    }

    /// Stands by for that long, unless it has started already, and then starts.
    pub fn start_after(&self, delay: Duration) {
        self.0.shared.enter(Mode::StartsAt(self.now() + delay));
    }

    /// Starts no run until [`start`](Self::start). Live runs go on, commands are taken, and the
    /// times that pass are left to their misfire policies.
    pub fn standby(&self) {
        self.0.shared.enter(Mode::Standby);
    }

    pub async fn info(&self) -> Result<SchedulerInfo, Refusal> {
        let (sender, mode) = oneshot::channel();
        self.0.shared.mailbox.send(Input::AskMode(sender));
        let mode = mode.await.map_err(|_| unknown_outcome())?;
        Ok(SchedulerInfo {
            name: self.0.name.clone(),
            node: self.0.shared.cluster.as_ref().map(Cluster::name),
            version: env!("CARGO_PKG_VERSION").into(),
            state: mode.state(),
            up_since: self.0.up_since,
            starts_at: if let Mode::StartsAt(time) = mode { Some(time) } else { None },
            max_running: self.0.max_running.get(),
            plugins: self.0.plugins.names(),
        })
    }

    pub fn now(&self) -> Timestamp {
        self.0.shared.clock.now()
    }

    /// The one HTTP client, for a plugin that reaches out.
    pub fn egress(&self) -> &Egress {
        &self.0.shared.egress
    }

    /// Writes all that is stored, as one commit left it, for a [`Backup`](crate::Backup) to restore.
    /// Jobs go on meanwhile.
    pub async fn back_up(
        &self,
        output: impl io::Write + Send + 'static,
    ) -> Result<(), BackupError> {
        let store = self.0.shared.store.clone();
        blocking(move || store.back_up(output)).await
    }

    /// The events of every tenant, from now on.
    pub fn events(&self, filter: EventFilter) -> Events {
        self.0.shared.listeners.stream(None, filter, MAX_QUEUED_EVENTS, &self.0.shared.clock)
    }

    /// Starts no more runs, gives the live ones the grace time, and cuts off those that remain.
    /// Then it shuts down the plugins and closes the store. It cannot be started again.
    ///
    /// In a cluster, it hands each tenant over at the first moment when that has no run, and until
    /// then goes on with its jobs.
    pub async fn shut_down(&self) -> Result<(), StoreError> {
        self.0.shut_down.get_or_init(|| self.drain_and_close()).await.clone()
    }

    /// Ends the live runs as `lost`, and starts no more. Their firings run again after a restart.
    /// This is how to hurry [`shut_down`](Self::shut_down), or not to wait at all.
    pub fn cut_off(&self) {
        self.0.shared.mailbox.send(Input::CutOff);
        self.0.shared.cluster.iter().for_each(Cluster::hurry);
    }

    /// Resolves when the scheduler will start no more runs: someone is shutting it down, or it has
    /// panicked. [`shut_down`](Self::shut_down) then tells how that ends.
    pub async fn stopping(&self) {
        self.0.mode.clone().wait_for(|mode| mode.is_final()).await.ok();
    }

    async fn drain_and_close(&self) -> Result<(), StoreError> {
        let shared = &self.0.shared;
        let (began, grace) = (Instant::now(), self.0.shutdown_grace);
        let (sender, mut drained) = oneshot::channel();
        shared.mailbox.send(Input::Drain(sender));
        let mut all_stored = timeout(grace, &mut drained).await.is_ok();
        if !all_stored {
            self.cut_off();
            all_stored = timeout(LAST_WAIT, drained).await.is_ok();
        }
        if let Some(cluster) = &shared.cluster {
            timeout(grace.saturating_sub(began.elapsed()), cluster.let_requests_pass()).await.ok();
        }

        shared.announce(EventKind::SchedulerShutDown, None);
        shared.listeners.close();
        self.0.plugins.shut_down().await;
        shared.vetoers.set(Vec::new());

        shared.mailbox.send(Input::Exit);
        let exited = self.0.mode.clone().wait_for(|mode| *mode == Mode::Exited).await.is_ok();
        if let Some(cluster) = &shared.cluster
            && let Err(error) = cluster.leave().await
        {
            tracing::warn!("this node's tenants are free only once its lease has ended: {error}");
        }
        let (store, _janitor_is_out) = (shared.store.clone(), shared.tidying.lock().await);
        blocking(move || store.close()).await?;
        let fault = match (exited, all_stored) {
            (true, true) => return Ok(()),
            (true, false) => {
                "some outcomes could not be stored, so those firings will be recovered"
            }
            (false, _) => "the scheduler's thread has panicked; see the log",
        };
        Err(StoreError::Backend(fault.into()))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.shared.mailbox.send(Input::Exit);
        self.shared.listeners.close();
    }
}
