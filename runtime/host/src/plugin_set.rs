//! A scheduler's plugins, through their life cycle.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tickcell_model::{EventFilter, printable};
use tokio::{task::JoinHandle, time::timeout};

use crate::{Plugin, Scheduler, StartError, Tenant};

/// How long the plugins get to hear the last events, and then each one to shut down.
const LAST_WAIT: Duration = Duration::from_secs(10);

pub(crate) type Filtered = (Arc<dyn Plugin>, EventFilter);

#[derive(Default)]
pub(crate) struct PluginSet {
    /// Those that are initialized, and not yet shut down.
    active: Mutex<Vec<Arc<dyn Plugin>>>,
    listening: Mutex<Vec<JoinHandle<()>>>,
}

impl PluginSet {
    /// Each comes with the filter that its operator has put on it.
    pub(crate) async fn start(
        &self,
        scheduler: &Scheduler,
        plugins: Vec<Filtered>,
    ) -> Result<(), StartError> {
        let blame =
            |plugin: &dyn Plugin, error| StartError::Plugin { name: plugin.name().into(), error };
        for (plugin, _) in &plugins {
            plugin.initialize(scheduler).await.map_err(|error| blame(&**plugin, error))?;
            self.active.lock().push(plugin.clone());
        }
        let (shared, mut vetoers) = (&scheduler.0.shared, Vec::new());
        for (plugin, filter) in &plugins {
            let interests = plugin.interests();
            let filter = interests.events.and(filter.clone());
            if interests.vetoes {
                vetoers.push((plugin.clone(), filter.clone()));
            }
            if !filter.is_nothing() {
                self.end_before_shutdown(shared.listeners.tell(
                    plugin.clone(),
                    filter,
                    &shared.clock,
                ));
            }
        }
        shared.vetoers.set(vetoers);
        for (plugin, _) in &plugins {
            plugin.start(scheduler).await.map_err(|error| blame(&**plugin, error))?;
        }
        Ok(())
    }

    pub(crate) async fn tell_of_arrival(&self, tenant: &Tenant) {
        let plugins = self.active.lock().clone();
        for plugin in plugins {
            let result = AssertUnwindSafe(plugin.on_arrival(tenant)).catch_unwind().await;
            if let Err(error) = result.unwrap_or_else(|_| Err("it panicked".into())) {
                let (name, tenant, error) = (plugin.name(), tenant.name(), error.to_string());
                tracing::error!(%tenant, "the plugin {name} failed: {}", printable(&error));
            }
        }
    }

    /// For a task that calls plugins.
    pub(crate) fn end_before_shutdown(&self, task: JoinHandle<()>) {
        self.listening.lock().push(task);
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.active.lock().iter().map(|plugin| plugin.name().into()).collect()
    }

    /// Call this once the listeners are closed.
    pub(crate) async fn shut_down(&self) {
        let mut tasks = std::mem::take(&mut *self.listening.lock());
        timeout(LAST_WAIT, futures_util::future::join_all(&mut tasks)).await.ok();
        tasks.iter().for_each(JoinHandle::abort);

        let plugins = std::mem::take(&mut *self.active.lock());
        for plugin in plugins.iter().rev() {
            let result = timeout(LAST_WAIT, plugin.shut_down()).await;
            if let Err(error) = result.unwrap_or_else(|late| Err(late.into())) {
                let (name, error) = (plugin.name(), error.to_string());
                tracing::error!("the plugin {name} did not shut down well: {}", printable(&error));
            }
        }
    }
}
