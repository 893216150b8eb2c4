//! Takes runs from a server, and runs them as the server would. It only dials out, and it stops its
//! guests before its lease ends, so the server can give their firings to another.
//!
//! A [`Worker`] joins its pool again and again, until it is told to end.

mod callbacks;
mod joining;
mod link;
mod session;
mod shop;

use std::collections::BTreeMap;

use tickcell_client::Client;
use tickcell_model::{IpNet, Mount, Name, Timestamp, worker::Join};
pub use tickcell_sandbox::{Sandbox, Setup, guests_runtime};
use tokio::runtime;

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
