//! What `#[job]` and `#[plugin]` expand to calls this.

use std::{any::Any, cell::RefCell, marker::PhantomData};

use serde::Serialize;

pub use crate::bindings::exports::tickcell::job::handler::Guest;
use crate::{
    Error, Event, Host, Job, Plugin, Run,
    bindings::{
        exports::tickcell::job::handler::Failure,
        tickcell::job::{
            report,
            types::{Entries, Value},
        },
    },
    plugin_bindings::exports::tickcell::job::hooks,
    value,
};

pub type Ending = Result<Option<Value>, Failure>;

pub fn run<T: Serialize, E: Into<Error>>(job: impl FnOnce(&Job) -> Result<T, E>) -> Ending {
    enter(|| job(&Job(())).map_err(Into::into).and_then(value::encode)).map_err(Error::into_failure)
}

fn enter<T>(call: impl FnOnce() -> T) -> T {
    std::panic::set_hook(Box::new(|panic| report::explain_trap(&panic.to_string())));
    crate::logger::install();
    let result = call();
    // No `main` returns, so nothing else would write out a last line that has no line break.
    std::io::Write::flush(&mut std::io::stdout()).ok();
    result
}

pub struct Hooks<P>(PhantomData<P>);

thread_local! {
    static PLUGIN: RefCell<Option<Box<dyn Any>>> = RefCell::default();
}

impl<P: Plugin> Hooks<P> {
    fn call<T>(hook: impl FnOnce(&mut P, &Host) -> crate::Result<T>) -> Result<T, String> {
        PLUGIN.with_borrow_mut(|plugin| {
            let plugin = plugin.as_mut().and_then(|plugin| plugin.downcast_mut());
            let plugin = plugin.ok_or("it is not initialized")?;
            enter(|| hook(plugin, &Host(()))).map_err(|error| error.to_string())
        })
    }
}

impl<P: Plugin> hooks::Guest for Hooks<P> {
    fn initialize(config: Entries) -> Result<hooks::Interests, String> {
        let config = value::decode_entries(config).map_err(|error| format!("config: {error}"))?;
        let plugin =
            enter(|| P::initialize(&Host(()), config)).map_err(|error| error.to_string())?;
        PLUGIN.set(Some(Box::new(plugin)));
        let events = P::EVENTS.map(|kinds| kinds.iter().map(|&kind| kind.into()).collect());
        Ok(hooks::Interests { events, vetoes: P::VETOES })
    }

    fn start() -> Result<(), String> {
        Self::call(P::start)
    }

    fn on_event(event: hooks::Event) -> Result<(), String> {
        Self::call(|plugin, host| plugin.on_event(host, &Event::new(event)))
    }

    fn veto(tenant: String, run: hooks::Run) -> Result<Option<String>, String> {
        Self::call(|plugin, host| plugin.veto(host, &Run::new(tenant, run)))
    }

    fn shut_down() -> Result<(), String> {
        Self::call(P::shut_down)
    }
}
