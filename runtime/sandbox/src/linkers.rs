use wasmtime::{
    Engine,
    component::{self, HasSelf},
};
use wasmtime_wasi::I32Exit;

use crate::{GuestState, bindings};

pub(crate) const PREVIEW_1: &str = "wasi_snapshot_preview1";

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
