//! Runs a guest in a fresh wasmtime instance, within its limits, and with nothing of the host's
//! but what it is handed. It knows nothing of triggers.
//!
//! A [`Sandbox`] loads a Wasm binary as a [`Guest`], and runs it for a request. A [`LiveRun`] is
//! the way to a run while it lasts, and a [`RunHost`] is what the run may call back. A
//! [`PluginInstance`] is the one kind of guest that lives on between calls.

mod bindings;
mod cache;
mod capability;
mod command;
mod ending;
mod engine;
mod guest;
mod host;
mod linkers;
mod live;
mod log;
mod memory;
mod plugin;
mod run;
mod slices;
mod state;
mod stdio;
mod task;

use std::path::PathBuf;

pub use guest::{Guest, ModuleError};
pub use host::{OneShot, Order, PluginHost, RunHost, SchedulerCalls};
pub use linkers::Linkers;
pub use live::LiveRun;
pub use plugin::{Hook, HookError, PluginGuest, PluginInstance, PluginInterests};
pub use state::GuestState;
pub use wasmtime;

pub struct Sandbox {
    engine: wasmtime::Engine,
    linkers: Linkers,
    cache: Option<cache::Cache>,
    slicer: slices::Slicer,
}

#[derive(Debug, thiserror::Error)]
#[error("the sandbox cannot be set up: {0:#}")]
pub struct SetupError(wasmtime::Error);

impl Sandbox {
    /// A sandbox with an instance pool for `slots` runs at once, which keeps compiled code in
    /// `cache_folder`. Whoever can write to that folder can run native code in this process.
    pub fn new(slots: u32, cache_folder: Option<PathBuf>) -> Result<Self, SetupError> {
        let engine = engine::new(slots).map_err(SetupError)?;
        Ok(Self {
            linkers: Linkers::new(&engine).map_err(SetupError)?,
            cache: cache_folder.map(|folder| cache::Cache::new(folder, &engine)),
            slicer: slices::Slicer::new(engine.clone())
                .map_err(|error| SetupError(error.into()))?,
            engine,
        })
    }

    /// Lets `define` add to what the guests that are loaded from now on can import.
    pub fn link_more(
        &mut self,
        define: impl FnOnce(&mut Linkers) -> wasmtime::Result<()>,
    ) -> Result<(), SetupError> {
        define(&mut self.linkers).map_err(SetupError)
    }
}
