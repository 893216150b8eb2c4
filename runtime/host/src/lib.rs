//! tickcell's scheduler, to run inside your own program. Nothing that it answers, and no run that
//! it starts, gets ahead of the disk.
//!
//! Build a [`Scheduler`], work with its jobs through a [`Tenant`], and follow its [`Events`]:
//!
//! ```
//! use tickcell_host::{Scheduler, model::{EventFilter, EventKind}};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let wasm = wat::parse_str("(module (func (export \"_start\")))")?;
//! let scheduler = Scheduler::builder().build().await?;
//! let tenant = scheduler.default_tenant();
//! tenant.add_module("tick", wasm).await?;
//! let manifest = "[[job]]\nname = 'tick'\nmodule = 'tick'\ntrigger = [{ every = '1s' }]";
//! tenant.apply_toml("jobs.toml", manifest).await?;
//!
//! let mut ends = tenant.events(EventFilter::of([EventKind::RunFinished]));
//! scheduler.start();
//! let run = ends.next().await.and_then(|event| event.run.clone());
//! assert!(run.is_some_and(|run| run.succeeded()));
//! scheduler.shut_down().await?;
//! # Ok(()) }
//! ```
//!
//! A [`Plugin`] follows the scheduler's life cycle, and may veto runs. [`Builder::host_functions`]
//! gives jobs functions of your own. With a [`ManualClock`], a test decides what time it is.
//! Schedulers that are given the same [`Store::postgres`] share its tenants out among themselves.

mod builder;
mod callbacks;
mod clock;
mod cluster;
mod door;
mod driver;
mod events;
mod folding;
mod handle;
mod janitor;
mod mailbox;
mod metrics;
mod plugin;
mod plugin_set;
mod pool;
mod resident;
mod scheduler;
mod secrets_key;
mod tenants;
mod veto;
mod wasm_plugin;

pub use async_trait::async_trait;
pub use builder::{Builder, StartError};
pub use clock::{Clock, ManualClock, SharedClock};
pub use cluster::{Location, NodeAddress, NodeSettings, Passage, Peer};
pub use door::Visit;
pub use events::Events;
pub use handle::{PendingFiring, Rehearsal, Tenant, Upload};
pub use plugin::{Interests, Plugin, PluginError};
pub use pool::{WorkerSession, XxlJobAdmin};
pub use scheduler::Scheduler;
pub use secrets_key::{SecretsKey, read_or_make_key_file};
pub use tickcell_egress as egress;
pub use tickcell_model as model;
pub use tickcell_sandbox::{ChildCompiler, CompileLimits, GuestState, Linkers, wasmtime};
pub use tickcell_store::{Backup, BackupError, Store, StoreError};
pub use wasm_plugin::{WasmPlugin, WasmPluginConfig};
