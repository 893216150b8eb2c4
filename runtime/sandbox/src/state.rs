//! All that one run's store holds. Nothing is inherited from the process.

use std::sync::Arc;

use parking_lot::Mutex;
use tickcell_model::{Level, RunData, RunRequest, Size, Stdout, Timestamp};
use wasmtime::{Engine, Store};
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView, p1::WasiP1Ctx};

use crate::{
    LiveRun, capability::Http, command, guest::Kind, memory::MemoryMeter, slices::Slicer,
    stdio::Output,
};

// The memory limit does not see what a guest makes the host allocate, so these bound it.
const MAX_HOST_CALL: Size = Size::mib(16);
const MAX_RANDOM: Size = Size::mib(1);
const MAX_RESOURCES: usize = 1000;
const MAX_HANDLES: usize = 4000;

pub(crate) struct GuestState {
    pub(crate) request: RunRequest,
    pub(crate) live: Arc<LiveRun>,
    pub(crate) started_at: Timestamp,
    pub(crate) data: RunData,
    /// Serves WASI 0.2 as well.
    pub(crate) wasi: WasiP1Ctx,
    pub(crate) http: Http,
    pub(crate) memory: MemoryMeter,
    /// Standard output, where that is a reply.
    pub(crate) reply: Option<Arc<Mutex<Vec<u8>>>>,
    pub(crate) trap_explanation: Option<String>,
    /// The guest was told to stop, so its returning is no success.
    pub(crate) saw_stop: bool,
}

impl GuestState {
    pub(crate) fn store(
        engine: &Engine,
        kind: &Kind,
        request: &RunRequest,
        live: &Arc<LiveRun>,
    ) -> wasmtime::Result<Store<Self>> {
        let (spec, started_at) = (&request.job.spec, live.now());
        let data = RunData::new(request.data.clone(), request.firing.overlay.clone());
        let is_command = !matches!(kind, Kind::Job(_));
        let reply = (is_command && spec.stdout == Stdout::Reply).then(Arc::default);

        let mut wasi = WasiCtxBuilder::new();
        wasi.arg(request.firing.module.name.as_str())
            .args(&spec.args)
            .stdout(
                reply
                    .clone()
                    .map_or_else(|| Output::Log(live.clone(), Level::Stdout), Output::Reply),
            )
            .stderr(Output::Log(live.clone(), Level::Stderr))
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(MAX_RANDOM.0);
        for (name, value) in &spec.env {
            wasi.env(name, value);
        }
        if is_command {
            command::give_input(&mut wasi, request, &data, started_at);
        }
        let mut wasi = wasi.build_p1();
        wasi.ctx().table.set_max_capacity(MAX_RESOURCES);

        let state = Self {
            request: request.clone(),
            live: live.clone(),
            started_at,
            data,
            wasi,
            http: Http::new(live.clone()),
            memory: MemoryMeter::new(spec.limits.memory),
            reply,
            trap_explanation: None,
            saw_stop: false,
        };
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.memory);
        store.set_fuel(spec.limits.fuel.0)?;
        store.set_hostcall_fuel(MAX_HOST_CALL.bytes());
        store.set_max_component_handles(MAX_HANDLES);
        Slicer::prepare(&mut store);
        Ok(store)
    }
}

impl WasiView for GuestState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}
