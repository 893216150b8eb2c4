use wasmtime::{
    Engine, ImportType, Module, Store,
    component::{self, HasSelf},
};
use wasmtime_wasi::{I32Exit, WasiCtxBuilder};

use crate::{GuestState, bindings, capability::bound_requests};

const PREVIEW_1: &str = "wasi_snapshot_preview1";

/// A linker cannot be asked what it has, so this repeats it, for messages only.
const INTERFACES: [(&str, &str, &str); 10] = [
    ("tickcell:job", "0.1.", "types context data report control scheduler"),
    ("wasi:cli", "0.2.", "environment exit stdin stdout stderr terminal-input terminal-output"),
    ("wasi:cli", "0.2.", "terminal-stdin terminal-stdout terminal-stderr"),
    ("wasi:clocks", "0.2.", "monotonic-clock wall-clock"),
    ("wasi:filesystem", "0.2.", "types preopens"),
    ("wasi:http", "0.2.", "types outgoing-handler"),
    ("wasi:io", "0.2.", "error poll streams"),
    ("wasi:random", "0.2.", "random insecure insecure-seed"),
    ("wasi:sockets", "0.2.", "network instance-network ip-name-lookup"),
    ("wasi:sockets", "0.2.", "tcp tcp-create-socket udp udp-create-socket"),
];

/// What jobs can import. An embedder adds its own host functions to these.
pub struct Linkers {
    /// For preview 1, with which a run costs a third of what it does through the adapter.
    pub module: wasmtime::Linker<GuestState>,
    pub component: component::Linker<GuestState>,
}

impl Linkers {
    pub(crate) fn new(engine: &Engine) -> wasmtime::Result<Self> {
        let mut module = wasmtime::Linker::new(engine);
        wasmtime_wasi::p1::add_to_linker_async(&mut module, |state: &mut GuestState| {
            &mut state.wasi
        })?;
        // wasmtime's own makes a trap of any code above 125, such as C's exit(-1).
        module.allow_shadowing(true).func_wrap(PREVIEW_1, "proc_exit", |code: i32| {
            wasmtime::Result::<()>::Err(I32Exit(code).into())
        })?;

        let mut component = wasi_linker(engine)?;
        bindings::Job::add_to_linker::<_, HasSelf<_>>(&mut component, |state| state)?;
        Ok(Self { module, component })
    }
}

/// Sockets and HTTP are linked even where they are denied: many guests import them unused.
pub(crate) fn wasi_linker<Task: Send>(
    engine: &Engine,
) -> wasmtime::Result<component::Linker<GuestState<Task>>> {
    let mut linker = component::Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    bound_requests(&mut linker)?;
    Ok(linker)
}

/// Whether a component's import is an interface that is linked, at a version that is.
pub(crate) fn is_provided(import: &str) -> bool {
    let Some((name, version)) = import.split_once('@') else { return false };
    INTERFACES.iter().any(|(package, series, interfaces)| {
        let own = name.strip_prefix(package).and_then(|rest| rest.strip_prefix('/'));
        version.starts_with(series) && interfaces.split(' ').any(|known| Some(known) == own)
    })
}

pub(crate) fn unknown_to_preview_1<'a>(engine: &Engine, module: &'a Module) -> Vec<ImportType<'a>> {
    // Looking a name up takes a store, and that of a run cannot be had without a run.
    let (mut linker, mut store) =
        (wasmtime::Linker::new(engine), Store::new(engine, WasiCtxBuilder::new().build_p1()));
    wasmtime_wasi::p1::add_to_linker_async(&mut linker, |wasi| wasi).ok();
    module.imports().filter(|import| linker.get_by_import(&mut store, import).is_none()).collect()
}
