use async_trait::async_trait;

use crate::Scheduler;

pub type PluginError = Box<dyn std::error::Error + Send + Sync>;

/// Code that follows a scheduler's life cycle.
///
/// Plugins are initialized in the order in which they were added, then started in that order, and
/// shut down in the opposite one. Nothing fires before all have started.
#[async_trait]
pub trait Plugin: Send + Sync {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Checks whatever it needs, and changes nothing. An error stops the scheduler from starting.
    async fn initialize(&self, _scheduler: &Scheduler) -> Result<(), PluginError> {
        Ok(())
    }

    /// Begins its work. An error stops the scheduler from starting.
    async fn start(&self, _scheduler: &Scheduler) -> Result<(), PluginError> {
        Ok(())
    }

    /// Ends its work, if it was initialized. The runs have ended, and the store is still open.
    async fn shut_down(&self) -> Result<(), PluginError> {
        Ok(())
    }
}
