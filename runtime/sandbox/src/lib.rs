//! Runs a guest in a fresh wasmtime instance, within its limits, and with nothing of the host's
//! but what it is handed. It knows nothing of triggers.
//!
//! A [`Sandbox`] loads a Wasm binary as a [`Guest`], and runs it for a request. A [`LiveRun`] is
//! the way to a run while it lasts, and a [`RunHost`] is what the run may call back.

mod bindings;
mod cache;
mod capability;
mod command;
mod ending;
mod engine;
mod guest;
mod live;
mod log;
mod memory;
mod run;
mod slices;
mod state;
mod stdio;

use std::path::PathBuf;

pub use guest::{Guest, ModuleError};
pub use live::{LiveRun, RunHost};

pub struct Sandbox {
    engine: wasmtime::Engine,
    linkers: guest::Linkers,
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
            linkers: guest::Linkers::new(&engine).map_err(SetupError)?,
            cache: cache_folder.map(|folder| cache::Cache::new(folder, &engine)),
            slicer: slices::Slicer::new(engine.clone())
                .map_err(|error| SetupError(error.into()))?,
            engine,
        })
    }
}
