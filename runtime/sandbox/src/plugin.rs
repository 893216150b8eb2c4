//! A guest of the world `plugin`, whose one instance takes many calls.

use std::{collections::BTreeSet, pin::pin, sync::Arc};

use parking_lot::Mutex;
use tickcell_model::{
    Event, EventKind, JobDataMap, Key, Level, Limits, Name, Run, RunProgress, Timestamp, printable,
    shorten,
};
use wasmtime::{
    Store,
    component::{Component, HasSelf},
};

use crate::{
    GuestState, Keep, ModuleError, PluginHost, Sandbox,
    bindings::{self, entries, hooks, types::Value},
    guest::Compiled,
    linkers::wasi_linker,
    log::{Log, LogSink},
    mask::Mask,
    slices::Slicer,
    state::{Confines, bare_wasi},
};

type PluginStore = Store<GuestState<PluginTask>>;

pub(crate) struct PluginTask {
    pub(crate) host: Arc<dyn PluginHost>,
}

/// A compiled and linked plugin.
pub struct PluginGuest(bindings::PluginPre<GuestState<PluginTask>>);

pub struct PluginInstance {
    sandbox: Arc<Sandbox>,
    name: String,
    store: PluginStore,
    bindings: bindings::Plugin,
    said: Arc<Said>,
}

pub enum Hook<'a> {
    Start,
    Event(&'a Event),
    Veto(&'a Name, &'a Run),
    ShutDown,
}

pub enum HookError {
    /// The plugin returned this, and can be called again.
    Returned(String),
    /// The instance is of no more use.
    Broke(String),
}

/// What `initialize` returns.
pub struct PluginInterests {
    pub events: Option<BTreeSet<EventKind>>,
    pub vetoes: bool,
}

impl Sandbox {
    /// Like [`load`](Self::load), for a plugin.
    pub fn load_plugin(&self, code: &[u8]) -> Result<PluginGuest, ModuleError> {
        let not_plugin = |error: wasmtime::Error| ModuleError::NotPlugin(format!("{error:#}"));
        let mut linker = wasi_linker(&self.engine).map_err(not_plugin)?;
        bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)
            .map_err(not_plugin)?;
        self.load_as(code, Keep::Yes, |compiled| match compiled {
            Compiled::Component(component) if !self.exports_hooks(component) => {
                Err(ModuleError::NotPlugin("it does not export tickcell:job/hooks".into()))
            }
            Compiled::Component(component) => {
                let linked = linker.instantiate_pre(component).and_then(bindings::PluginPre::new);
                linked.map(PluginGuest).map_err(not_plugin)
            }
            Compiled::Module(_) => Err(ModuleError::NotPlugin("it is a core module".into())),
        })
    }

    pub(crate) fn exports_hooks(&self, component: &Component) -> bool {
        let types = component.component_type();
        types.exports(&self.engine).any(|(name, _)| name.starts_with("tickcell:job/hooks@"))
    }
}

impl PluginInstance {
    /// Makes an instance, and initializes it.
    pub async fn new(
        sandbox: Arc<Sandbox>,
        guest: &PluginGuest,
        name: &str,
        host: Arc<dyn PluginHost>,
        config: &JobDataMap,
        limits: Limits,
    ) -> Result<(Self, PluginInterests), String> {
        let said = Arc::new(Said::default());
        let log: Arc<dyn LogSink> = said.clone();
        let store = GuestState::store(
            &sandbox.engine,
            PluginTask { host },
            &mut bare_wasi(&log),
            log,
            Confines::of_a_plugin(limits),
        );
        let mut store = store.map_err(|error| format!("{error:#}"))?;
        let config = entries(config.iter());
        let initialize = async {
            let bindings = guest.0.instantiate_async(&mut store).await?;
            let interests =
                bindings.tickcell_job_hooks().call_initialize(&mut store, &config).await?;
            Ok(interests.map(|interests| (bindings, interests)))
        };
        let ending = tokio::time::timeout(
            limits.timeout.duration(),
            sandbox.slicer.in_slices(None, pin!(initialize)),
        )
        .await;
        said.pass_on(name);
        let (bindings, hooks::Interests { events, vetoes }) =
            judge(ending.ok(), &store, limits).map_err(|error| error.to_string())?;
        let events = tickcell_model::deserialize(serde_json::json!(events))
            .map_err(|problem| format!("the events that it asks for: {}", problem.message))?;
        let instance = Self { sandbox, name: name.into(), store, bindings, said };
        Ok((instance, PluginInterests { events, vetoes }))
    }

    /// Returns the reason for a veto.
    pub async fn call(
        &mut self,
        hook: Hook<'_>,
        limits: Limits,
    ) -> Result<Option<String>, HookError> {
        let (hooks, store) = (self.bindings.tickcell_job_hooks(), &mut self.store);
        let call = async {
            store.set_fuel(limits.fuel.0)?;
            Slicer::prepare(store);
            let nothing = |result: Result<(), String>| result.map(|()| None);
            match hook {
                Hook::Start => hooks.call_start(store).await.map(nothing),
                Hook::Event(event) => hooks.call_on_event(store, &event.into()).await.map(nothing),
                Hook::Veto(tenant, run) => {
                    hooks.call_veto(store, tenant.as_str(), &run.into()).await
                }
                Hook::ShutDown => hooks.call_shut_down(store).await.map(nothing),
            }
        };
        let ending = tokio::time::timeout(
            limits.timeout.duration(),
            self.sandbox.slicer.in_slices(None, pin!(call)),
        )
        .await;
        self.said.pass_on(&self.name);
        Ok(judge(ending.ok(), &self.store, limits)?.map(bounded))
    }
}

/// `None` is a call that ran out of time.
fn judge<T>(
    ending: Option<wasmtime::Result<Result<T, String>>>,
    store: &PluginStore,
    limits: Limits,
) -> Result<T, HookError> {
    let why = match ending {
        Some(Ok(returned)) => return returned.map_err(|error| HookError::Returned(bounded(error))),
        Some(Err(error)) => store.data().trapped(&error, "").1,
        // No remedy is named, as a veto's limit cannot be raised.
        None => format!("it ran past the {} that this call may take", limits.timeout),
    };
    Err(HookError::Broke(bounded(why)))
}

fn bounded(text: String) -> String {
    shorten(&text, tickcell_model::RunReport::MAX_ERROR_BYTES).into()
}

impl std::fmt::Display for HookError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Returned(why) | Self::Broke(why)) = self;
        f.write_str(why)
    }
}

/// What a plugin has said during one call, which is bounded as a run's log is.
#[derive(Default)]
struct Said(Mutex<Log>);

impl Said {
    fn pass_on(&self, plugin: &str) {
        let mut log = std::mem::take(&mut *self.0.lock());
        log.flush(Timestamp::MIN);
        for line in log.lines(0) {
            let text = printable(&line.text);
            match line.level {
                Level::Trace | Level::Debug => tracing::debug!("{plugin}: {text}"),
                Level::Info | Level::Stdout => tracing::info!("{plugin}: {text}"),
                Level::Warn | Level::Stderr | Level::System => tracing::warn!("{plugin}: {text}"),
                Level::Error => tracing::error!("{plugin}: {text}"),
            }
        }
    }
}

impl LogSink for Said {
    fn write(&self, level: Level, bytes: &[u8]) {
        self.0.lock().write(level, bytes, Timestamp::MIN);
    }

    fn mask(&self) -> Mask {
        Mask::default()
    }

    fn set_progress(&self, _: RunProgress) {}
}

impl From<&Event> for hooks::Event {
    fn from(event: &Event) -> Self {
        Self {
            kind: event.kind.to_string(),
            at: event.at.micros(),
            tenant: event.tenant.as_ref().map(Name::to_string),
            job: event.job.as_ref().map(Key::to_string),
            trigger: event.trigger.as_ref().map(Key::to_string),
            group: event.group.clone(),
            run: event.run.as_deref().map(Into::into),
            message: event.message.clone(),
        }
    }
}

impl From<&Run> for hooks::Run {
    fn from(run: &Run) -> Self {
        Self {
            id: run.id.to_string(),
            firing_id: run.firing.to_string(),
            job: run.job.to_string(),
            trigger: run.trigger.as_ref().map(Key::to_string),
            attempt: run.attempt,
            recovering: run.recovering,
            scheduled_at: run.scheduled_at.micros(),
            outcome: run.state.outcome().map(Into::into),
            result: Value::from_json(&run.result),
            error: run.error.clone(),
        }
    }
}
