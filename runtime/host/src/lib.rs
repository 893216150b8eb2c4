//! tickcell's scheduler, to run inside your own program. Nothing that it answers, and no run that
//! it starts, gets ahead of the disk.
//!
//! Build a [`Scheduler`], and work with its jobs through a [`Tenant`]. A [`Plugin`] follows the
//! scheduler's life cycle.
//!
//! ```
//! use tickcell_host::{Scheduler, model::ManifestFile};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let (data_dir, examples) = (tempfile::tempdir()?, concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"));
//! # let manifest = std::path::Path::new(examples).join("quickstart/jobs.toml");
//! let scheduler = Scheduler::builder().data_dir(data_dir.path()).build().await?;
//! let tenant = scheduler.default_tenant();
//! tenant.apply_file(ManifestFile::read(&manifest)?).await?;
//! scheduler.start();
//!
//! let run = tenant.fire_and_wait(&"count".parse()?, Default::default()).await?;
//! assert!(run.succeeded());
//! scheduler.shut_down().await?;
//! # Ok(()) }
//! ```

mod builder;
mod clock;
mod driver;
mod executor;
mod handle;
mod mailbox;
mod plugin;
mod scheduler;

pub use async_trait::async_trait;
pub use builder::{Builder, StartError};
pub use clock::{Clock, ManualClock};
pub use handle::Tenant;
pub use plugin::{Plugin, PluginError};
pub use scheduler::Scheduler;
pub use tickcell_model as model;
pub use tickcell_store::{Store, StoreError};
