use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tickcell_model::{Name, Refusal, Timestamp};
use tickcell_store::{Store, StoreError};
use tokio::{
    sync::{oneshot, watch},
    time::timeout,
};

use crate::{
    Builder, Clock, Plugin, Tenant,
    driver::LiveRuns,
    executor::Local,
    mailbox::{Input, Mailbox},
};

/// How long runs that were cut off get to have that stored, and a plugin gets to shut down.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// A running scheduler. Clones are the same one.
///
/// Dropping the last clone without [`shut_down`](Self::shut_down) loses nothing, but counts as a
/// crash for the runs that were live.
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) shared: Arc<Shared>,
    pub(crate) shutdown_grace: Duration,
    /// Those that are initialized, and not yet shut down.
    pub(crate) plugins: Mutex<Vec<Arc<dyn Plugin>>>,
    /// Its sender lives as long as the driver does.
    pub(crate) driver_alive: watch::Receiver<()>,
}

/// What the driver, the runs and the handles all use.
pub(crate) struct Shared {
    pub(crate) mailbox: Mailbox,
    pub(crate) clock: Clock,
    pub(crate) store: Arc<Store>,
    pub(crate) local: Local,
    pub(crate) live: LiveRuns,
}

impl Scheduler {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Lets triggers fire. A new scheduler takes commands, but starts no run.
    pub fn start(&self) {
        self.0.shared.mailbox.send(Input::Start);
    }

    pub fn now(&self) -> Timestamp {
        self.0.shared.clock.now()
    }

    /// The tenant `default`.
    pub fn default_tenant(&self) -> Tenant {
        Tenant::new(self.clone(), Name::DEFAULT_TENANT)
    }

    pub fn tenant(&self, name: &Name) -> Result<Tenant, Refusal> {
        if *name == Name::DEFAULT_TENANT {
            return Ok(self.default_tenant());
        }
        Err(Refusal::NotFound(format!("no tenant is named {:?}", name.as_str())))
    }

    /// Starts no more runs, gives the live ones the grace time, and cuts off those that remain.
    /// Then it shuts down the plugins and closes the store.
    pub async fn shut_down(&self) -> Result<(), StoreError> {
        let shared = &self.0.shared;
        let (sender, mut drained) = oneshot::channel();
        shared.mailbox.send(Input::Drain(sender));
        let mut all_stored = timeout(self.0.shutdown_grace, &mut drained).await.is_ok();
        if !all_stored {
            self.cut_off();
            all_stored = timeout(LAST_WAIT, drained).await.is_ok();
        }

        let plugins = std::mem::take(&mut *self.0.plugins.lock());
        for plugin in plugins.iter().rev() {
            let result = timeout(LAST_WAIT, plugin.shut_down()).await;
            if let Err(error) = result.unwrap_or_else(|late| Err(late.into())) {
                tracing::error!("the plugin {} did not shut down well: {error}", plugin.name());
            }
        }

        shared.mailbox.send(Input::Exit);
        self.stopped().await;
        let store = shared.store.clone();
        blocking(move || store.close()).await?;
        let unstored = "some outcomes could not be stored, so those firings will be recovered";
        if all_stored { Ok(()) } else { Err(StoreError::Backend(unstored.into())) }
    }

    /// Ends the live runs as `lost`, and starts no more. Their firings run again after a restart.
    /// This is how to hurry [`shut_down`](Self::shut_down).
    pub fn cut_off(&self) {
        self.0.shared.mailbox.send(Input::CutOff);
    }

    /// Resolves when the scheduler has stopped: after a shutdown, or after a panic of its own.
    pub async fn stopped(&self) {
        self.0.driver_alive.clone().changed().await.ok();
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.shared.mailbox.send(Input::Exit);
    }
}

/// Runs `work` where it holds up no other task.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
