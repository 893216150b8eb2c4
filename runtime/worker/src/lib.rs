//! Takes runs from a server, and runs them as the server would. It only dials out, and it stops its
//! guests before its lease ends, so the server can give their firings to another.
//!
//! A [`Worker`] joins its pool again and again, until it is told to end.

mod callbacks;
mod link;
mod session;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use link::Link;
use session::Session;
use tickcell_client::{Client, ClientError};
use tickcell_model::{IpNet, Mount, Name, Refusal, Timestamp, worker::Join};
use tickcell_sandbox::Runner;
pub use tickcell_sandbox::{Sandbox, Setup, guests_runtime};
use tokio::{
    runtime,
    sync::watch,
    time::{Instant, sleep, timeout},
};

const REJOIN_PAUSE: Duration = Duration::from_millis(500);
const JOIN_PATIENCE: Duration = Duration::from_secs(10);

pub struct Worker {
    pub client: Client,
    pub join: Join,
    /// From [`guests_runtime`].
    pub guests: runtime::Handle,
    pub clock: fn() -> Timestamp,
    /// Where a tenant's folders are, if the server does not say.
    pub mounts: BTreeMap<Name, Mount>,
    /// Addresses that are not public, and that jobs may reach from here.
    pub allow_networks: Vec<IpNet>,
}

/// What a worker is told by whoever runs it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Working,
    /// It takes no more runs, and ends when it has none.
    Draining,
    /// Its runs end as lost, and their firings run elsewhere.
    CuttingOff,
}

impl Worker {
    /// Ends once it has drained, or when the server refuses it for good.
    pub async fn run(
        self,
        sandbox: Sandbox,
        mut mode: watch::Receiver<Mode>,
        on_join: impl Fn(),
    ) -> Result<(), Refusal> {
        let (worker, runner) = (Arc::new(self), Arc::new(Runner::new(sandbox)));
        let mut last_complaint = String::new();
        while *mode.borrow() == Mode::Working {
            let asked_at = Instant::now();
            let joined = tokio::select! {
                joined = timeout(JOIN_PATIENCE, worker.client.join(&worker.join)) => joined,
                _ = mode.changed() => continue,
            };
            let complaint = match joined {
                Ok(Ok(joined)) => {
                    on_join();
                    let link = Link::new(worker.client.clone(), joined, asked_at);
                    Session::new(&worker, &runner, link).serve(mode.clone()).await;
                    last_complaint.clear();
                    continue;
                }
                Ok(Err(ClientError::Refused(refusal @ Refusal::Denied(_)))) => return Err(refusal),
                Ok(Err(error)) => link::explain(&error),
                Err(_) => "the server does not answer".into(),
            };
            if complaint != std::mem::replace(&mut last_complaint, complaint.clone()) {
                tracing::warn!("cannot join the pool, and will go on trying: {complaint}");
            }
            sleep(REJOIN_PAUSE).await;
        }
        Ok(())
    }
}
