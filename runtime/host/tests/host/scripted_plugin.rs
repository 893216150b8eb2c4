use std::sync::Arc;

use parking_lot::Mutex;
use tickcell_host::{
    Plugin, PluginError, async_trait,
    model::{Event, Name, Run},
};

/// What a plugin does when it is called.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Conduct {
    #[default]
    Agrees,
    /// Lets every other task go first, and then agrees.
    Dawdles,
    Objects,
    Errs,
    Panics,
    Hangs,
}

/// The calls that plugins have had, such as `a: run_finished etl/load` and `a: veto? etl/load`.
#[derive(Clone, Default)]
pub(crate) struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    pub(crate) fn plugin(&self, name: &'static str, on_event: Conduct, veto: Conduct) -> Scripted {
        Scripted { name, on_event, veto, calls: self.clone() }
    }

    pub(crate) fn with(&self, part: &str) -> Vec<String> {
        self.0.lock().iter().filter(|call| call.contains(part)).cloned().collect()
    }
}

pub(crate) struct Scripted {
    name: &'static str,
    on_event: Conduct,
    veto: Conduct,
    calls: Calls,
}

impl Scripted {
    async fn act(&self, conduct: Conduct, call: String) -> Result<Option<String>, PluginError> {
        if let Conduct::Dawdles = conduct {
            for _ in 0..10 {
                tokio::task::yield_now().await;
            }
        }
        self.calls.0.lock().push(format!("{}: {call}", self.name));
        match conduct {
            Conduct::Agrees | Conduct::Dawdles => Ok(None),
            Conduct::Objects => Ok(Some("not today".into())),
            Conduct::Errs => Err("it broke".into()),
            Conduct::Panics => panic!("as scripted"),
            Conduct::Hangs => std::future::pending().await,
        }
    }
}

#[async_trait]
impl Plugin for Scripted {
    fn name(&self) -> &str {
        self.name
    }

    async fn on_event(&self, event: &Event) -> Result<(), PluginError> {
        let job = event.job.as_ref().map_or("-", |job| job.as_str());
        self.act(self.on_event, format!("{} {job}", event.kind)).await.map(drop)
    }

    async fn veto(&self, _: &Name, run: &Run) -> Result<Option<String>, PluginError> {
        self.act(self.veto, format!("veto? {}", run.job)).await
    }
}
