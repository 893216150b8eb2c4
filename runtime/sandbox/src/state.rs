//! All that one instance's store holds. Nothing is inherited from the process.

use std::sync::Arc;

use tickcell_model::{Level, Limits, Size};
use wasmtime::{Engine, Store};
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView, p1::WasiP1Ctx};

use crate::{
    capability::Http, log::LogSink, memory::MemoryMeter, slices::Slicer, stdio::Output,
    task::RunTask,
};

// The memory limit does not see what a guest makes the host allocate, so these bound it.
const MAX_HOST_CALL: Size = Size::mib(16);
const MAX_RANDOM: Size = Size::mib(1);
const MAX_RESOURCES: usize = 1000;
const MAX_HANDLES: usize = 4000;

/// The data of a guest's store, which a host function gets.
pub struct GuestState<Task = RunTask> {
    pub(crate) task: Task,
    pub(crate) log: Arc<dyn LogSink>,
    /// Serves WASI 0.2 as well.
    pub(crate) wasi: WasiP1Ctx,
    pub(crate) http: Http,
    pub(crate) memory: MemoryMeter,
    pub(crate) trap_explanation: Option<String>,
}

/// WASI with no files and no network, whose output goes to `log`.
pub(crate) fn bare_wasi(log: &Arc<dyn LogSink>) -> WasiCtxBuilder {
    let mut wasi = WasiCtxBuilder::new();
    wasi.stdout(Output::Log(log.clone(), Level::Stdout))
        .stderr(Output::Log(log.clone(), Level::Stderr))
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .max_random_size(MAX_RANDOM.0);
    wasi
}

impl<Task> GuestState<Task> {
    pub(crate) fn store(
        engine: &Engine,
        task: Task,
        mut wasi: WasiCtxBuilder,
        log: Arc<dyn LogSink>,
        limits: Limits,
    ) -> wasmtime::Result<Store<Self>> {
        let mut wasi = wasi.build_p1();
        wasi.ctx().table.set_max_capacity(MAX_RESOURCES);
        let (http, memory) = (Http::new(log.clone()), MemoryMeter::new(limits.memory));
        let state = Self { task, log, wasi, http, memory, trap_explanation: None };
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.memory);
        store.set_fuel(limits.fuel.0)?;
        store.set_hostcall_fuel(MAX_HOST_CALL.bytes());
        store.set_max_component_handles(MAX_HANDLES);
        Slicer::prepare(&mut store);
        Ok(store)
    }
}

impl<Task: Send> WasiView for GuestState<Task> {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}
