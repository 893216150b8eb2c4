use wasmtime::{
    Engine, ImportType, Module, Store,
    component::{self, HasSelf},
};
use wasmtime_wasi::{I32Exit, WasiCtxBuilder};

use crate::{GuestState, bindings};

const PREVIEW_1: &str = "wasi_snapshot_preview1";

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
    Ok(linker)
}

/// Whether a component's import is of a package that is linked, at a version that is.
pub(crate) fn is_provided(import: &str) -> bool {
    const PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];
    let package = import.strip_prefix("wasi:").and_then(|rest| rest.split_once('/'));
    import.starts_with("tickcell:job/") && import.contains("@0.1.")
        || package
            .is_some_and(|(package, rest)| PACKAGES.contains(&package) && rest.contains("@0.2."))
}

pub(crate) fn unknown_to_preview_1<'a>(engine: &Engine, module: &'a Module) -> Vec<ImportType<'a>> {
    // Looking a name up takes a store, and that of a run cannot be had without a run.
    let (mut linker, mut store) =
        (wasmtime::Linker::new(engine), Store::new(engine, WasiCtxBuilder::new().build_p1()));
    wasmtime_wasi::p1::add_to_linker_async(&mut linker, |wasi| wasi).ok();
    module.imports().filter(|import| linker.get_by_import(&mut store, import).is_none()).collect()
}
