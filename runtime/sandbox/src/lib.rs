//! Runs a guest in a fresh wasmtime instance, within its limits, and with nothing of the host's
//! but what it is handed. It knows nothing of triggers.
//!
//! A [`Sandbox`] loads a Wasm binary as a [`Guest`], and runs it for a request. A [`Runner`] does
//! both, and keeps the guests. A [`LiveRun`] is the way to a run while it lasts, and a [`RunHost`] is what the run may call back. A
//! [`PluginInstance`] is the one kind of guest that lives on between calls.

mod bindings;
mod cache;
mod capability;
mod command;
mod compiler;
mod ending;
mod engine;
mod guest;
mod host;
mod linkers;
mod live;
mod loaded;
mod log;
mod mask;
mod memory;
mod misfit;
mod plugin;
mod run;
mod runner;
mod share;
mod slices;
mod state;
mod stdio;
mod task;
mod threads;

use std::{path::PathBuf, sync::Arc};

pub use compiler::{ChildCompiler, CompileLimits};
pub use guest::{Guest, Keep, ModuleError};
pub use host::{Order, PluginHost, RunHost, SchedulerCalls};
pub use linkers::Linkers;
pub use live::LiveRun;
pub use plugin::{Hook, HookError, PluginGuest, PluginInstance, PluginInterests};
pub use runner::Runner;
pub use share::Share;
pub use state::GuestState;
pub use threads::{blocking, guests_runtime};
use tickcell_egress::Egress;
use tickcell_model::Size;
pub use wasmtime;

pub struct Sandbox {
    engine: wasmtime::Engine,
    linkers: Linkers,
    cache: Option<cache::Cache>,
    slicer: slices::Slicer,
    compiler: Option<ChildCompiler>,
    egress: Arc<Egress>,
    memory: (Arc<share::Pool>, Size),
    processors: usize,
}

#[derive(Clone)]
pub struct Setup {
    /// The instance pool is for this many runs at once.
    pub slots: u32,
    /// For all live runs together.
    pub max_memory: Size,
    /// For compiled code. Whoever can write to it can run native code in this process.
    pub cache_folder: Option<PathBuf>,
    /// Without one, this process compiles, and under no limits.
    pub compiler: Option<ChildCompiler>,
    pub egress: Arc<Egress>,
}

impl Setup {
    pub const DEFAULT_MAX_MEMORY: Size = Size::mib(8192);

    pub fn new(slots: u32) -> Self {
        let (cache_folder, compiler, egress) = Default::default();
        Self { slots, max_memory: Self::DEFAULT_MAX_MEMORY, cache_folder, compiler, egress }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the sandbox cannot be set up: {0:#}")]
pub struct SetupError(wasmtime::Error);

impl Sandbox {
    pub fn new(
        Setup { slots, max_memory, cache_folder, compiler, egress }: Setup,
    ) -> Result<Self, SetupError> {
        let engine = engine::new(slots).map_err(SetupError)?;
        Ok(Self {
            linkers: Linkers::new(&engine).map_err(SetupError)?,
            cache: cache_folder.map(|folder| cache::Cache::new(folder, &engine)),
            slicer: slices::Slicer::new(engine.clone())
                .map_err(|error| SetupError(error.into()))?,
            engine,
            compiler,
            egress,
            memory: (Arc::default(), max_memory),
            processors: std::thread::available_parallelism().map_or(1, usize::from),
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
