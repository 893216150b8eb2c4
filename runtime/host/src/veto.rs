//! Asking the plugins whether a run may start.

use std::{
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::RwLock;
use tickcell_model::{Name, Outcome, Run, RunRequest};

use crate::plugin_set::Filtered;

/// For each plugin. The run holds a slot meanwhile.
const DEADLINE: Duration = Duration::from_secs(5);

/// The plugins that want to be asked, in their order.
#[derive(Default)]
pub(crate) struct Vetoers {
    plugins: RwLock<Arc<[Filtered]>>,
    /// Spares every run the lock.
    are_any: AtomicBool,
}

impl Vetoers {
    pub(crate) fn set(&self, plugins: Vec<Filtered>) {
        self.are_any.store(!plugins.is_empty(), Ordering::SeqCst);
        *self.plugins.write() = plugins.into();
    }

    pub(crate) fn are_any(&self) -> bool {
        self.are_any.load(Ordering::SeqCst)
    }

    /// The outcome of a run that is not to start, and why.
    pub(crate) async fn ask(
        &self,
        tenant: &Name,
        request: &RunRequest,
    ) -> Option<(Outcome, String)> {
        let (firing, vetoers) = (&request.firing, self.plugins.read().clone());
        for (plugin, filter) in vetoers.iter() {
            if !filter.matches_keys(Some(&firing.job), firing.trigger.as_ref()) {
                continue;
            }
            let (name, run) = (plugin.name(), Run::of(firing, request.id));
            let question = AssertUnwindSafe(plugin.veto(tenant, &run)).catch_unwind();
            let why = match tokio::time::timeout(DEADLINE, question).await {
                Ok(Ok(Ok(None))) => continue,
                Ok(Ok(Ok(Some(reason)))) => {
                    return Some((
                        Outcome::Vetoed,
                        format!("the plugin {name} vetoed it: {reason}"),
                    ));
                }
                Ok(Ok(Err(error))) => error.to_string(),
                Ok(Err(_)) => "it panicked".into(),
                Err(_) => format!("it took more than {DEADLINE:?}"),
            };
            let error = format!("the plugin {name} could not say whether it may run: {why}");
            return Some((Outcome::Failed, error));
        }
        None
    }
}
