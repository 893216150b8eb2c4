//! All that one instance's store holds. Nothing is inherited from the process.

use std::sync::Arc;

use tickcell_model::{Level, Limits, Size};
use wasmtime::{Engine, Store, component::ResourceTableError};
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView, p1::WasiP1Ctx};
use wasmtime_wasi_http::FieldMapError;

use crate::{
    capability::{Http, MAX_FIELDS_SIZE, Reach},
    log::LogSink,
    memory::{MemoryMeter, Totals},
    slices::Slicer,
    stdio::Output,
    task::RunTask,
};

// The memory limit does not see what a guest makes the host allocate, so these bound it.
const MAX_HOST_CALL: Size = Size::mib(16);
const MAX_RANDOM: Size = Size::mib(1);
const MAX_RESOURCES: usize = 1000;
const MAX_HANDLES: usize = 4000;

/// Names the bound that a trap came from, where wasmtime does not.
pub(crate) fn explain_bound(error: &wasmtime::Error) -> Option<String> {
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        Some(format!("a run is limited to {MAX_RESOURCES} open WASI resources; close some"))
    } else if error.is::<FieldMapError>() {
        Some(format!("a request's headers are limited to {MAX_FIELDS_SIZE}; send less"))
    } else {
        // This one's type is private.
        let is_too_long = error.root_cause().to_string().contains("fuel allocated for hostcalls");
        is_too_long.then(|| format!("a host call is limited to {MAX_HOST_CALL}; pass less at once"))
    }
}

/// The data of a guest's store, which a host function gets.
pub struct GuestState<Task = RunTask> {
    pub(crate) task: Task,
    pub(crate) log: Arc<dyn LogSink>,
    /// Serves WASI 0.2 as well.
    pub(crate) wasi: WasiP1Ctx,
    pub(crate) http: Http,
    pub(crate) memory: MemoryMeter,
    pub(crate) limits: Limits,
    pub(crate) ceilings: Option<Limits>,
    pub(crate) trap_explanation: Option<String>,
}

/// What an instance may use. A plugin is the operator's own, and has only its limits.
pub(crate) struct Confines {
    pub(crate) limits: Limits,
    pub(crate) ceilings: Option<Limits>,
    pub(crate) totals: Option<Totals>,
    pub(crate) reach: Option<Reach>,
}

impl Confines {
    pub(crate) fn of_a_plugin(limits: Limits) -> Self {
        Self { limits, ceilings: None, totals: None, reach: None }
    }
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
        wasi: &mut WasiCtxBuilder,
        log: Arc<dyn LogSink>,
        Confines { limits, ceilings, totals, reach }: Confines,
    ) -> wasmtime::Result<Store<Self>> {
        let mut wasi = wasi.build_p1();
        wasi.ctx().table.set_max_capacity(MAX_RESOURCES);
        let (http, memory) =
            (Http::new(log.clone(), reach), MemoryMeter::new(limits.memory, totals));
        let state =
            Self { task, log, wasi, http, memory, limits, ceilings, trap_explanation: None };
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
