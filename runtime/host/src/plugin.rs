use async_trait::async_trait;
use tickcell_model::{Event, EventFilter, Name, Run};

use crate::{Scheduler, Tenant};

pub type PluginError = Box<dyn std::error::Error + Send + Sync>;

/// Code that follows a scheduler's life cycle, listens to its events, and may veto runs.
///
/// Plugins are initialized in the order in which they were added, then started in that order, and
/// shut down in the opposite one. Nothing fires before all have started. They hear of each event,
/// and are asked about each run, in that order too.
///
/// In a cluster each node has its own plugins, which hear only of that node's tenants.
#[async_trait]
pub trait Plugin: Send + Sync {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Checks whatever it needs, and changes nothing. An error stops the scheduler from starting.
    async fn initialize(&self, _scheduler: &Scheduler) -> Result<(), PluginError> {
        Ok(())
    }

    /// Asked once, after `initialize`. The less it wants, the less work each run is.
    fn interests(&self) -> Interests {
        Interests { events: EventFilter::default(), vetoes: true }
    }

    /// Begins its work. An error stops the scheduler from starting.
    async fn start(&self, _scheduler: &Scheduler) -> Result<(), PluginError> {
        Ok(())
    }

    /// In a cluster, a tenant has come to this node since `start`. Its jobs do not wait for this. An
    /// error is logged.
    async fn on_arrival(&self, _tenant: &Tenant) -> Result<(), PluginError> {
        Ok(())
    }

    /// Gets events one at a time, in order. An error is logged, and changes nothing. If it is slow,
    /// later plugins stop waiting for it, and if it falls far behind, it misses events.
    async fn on_event(&self, _event: &Event) -> Result<(), PluginError> {
        Ok(())
    }

    /// The reason why a run must not start, if there is one. It is asked for many runs at once.
    /// An error fails the run, and so does taking more than five seconds.
    async fn veto(&self, _tenant: &Name, _run: &Run) -> Result<Option<String>, PluginError> {
        Ok(None)
    }

    /// Ends its work, if it was initialized. The runs have ended, and the store is still open.
    async fn shut_down(&self) -> Result<(), PluginError> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Interests {
    pub events: EventFilter,
    /// Whether it is asked about the runs whose job and trigger match `events`.
    pub vetoes: bool,
}

impl Interests {
    pub fn none() -> Self {
        Self { events: EventFilter::of([]), vetoes: false }
    }
}
