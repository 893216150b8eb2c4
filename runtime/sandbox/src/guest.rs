//! From a Wasm binary to something that is ready to be instantiated.

use tickcell_model::{CodeHash, shorten};
use wasmtime::{Engine, ExternType, InstancePre, Module, Precompiled, component::Component};
use wasmtime_wasi::p2::bindings::CommandPre;

use crate::{GuestState, Sandbox, bindings, linkers::PREVIEW_1};

const HOW_TO_BUILD: &str =
    "build it as a WASI command (preview 1 or 0.2), or as a component of the world tickcell:job";

/// A compiled and linked module. Clones share it.
#[derive(Clone)]
pub struct Guest(pub(crate) Kind);

#[derive(Clone)]
pub(crate) enum Kind {
    Preview1(InstancePre<GuestState>),
    Command(CommandPre<GuestState>),
    Job(bindings::JobPre<GuestState>),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ModuleError {
    #[error("this is not a Wasm binary, as it does not begin with \\0asm; {HOW_TO_BUILD}")]
    NotWasm,
    #[error("this Wasm binary is damaged or not supported ({0}); build it again")]
    Invalid(String),
    #[error("it imports what tickcell does not provide: {0}; {HOW_TO_BUILD}")]
    MissingImports(String),
    #[error("it exports nothing that tickcell can run ({0}); {HOW_TO_BUILD}")]
    NoEntry(String),
    #[error("this is not a plugin ({0}); build it as a component of the world tickcell:job/plugin")]
    NotPlugin(String),
    #[error("this is a plugin, not a job; name it in a [[plugin]] table of the server's config")]
    IsPlugin,
}

pub(crate) enum Compiled {
    Module(Module),
    Component(Component),
}

impl Sandbox {
    /// Compiles a binary, unless its code is cached, and checks that it can run. This blocks.
    pub fn load(&self, code: &[u8]) -> Result<Guest, ModuleError> {
        self.load_as(code, |compiled| self.link(compiled))
    }

    /// The guest whose binary has this hash, if its compiled code is on disk. This blocks.
    pub fn load_cached(&self, hash: CodeHash) -> Option<Guest> {
        self.link(&self.cached(hash)?).ok()
    }

    /// Only code that `link` takes is kept.
    pub(crate) fn load_as<T>(
        &self,
        code: &[u8],
        link: impl Fn(&Compiled) -> Result<T, ModuleError>,
    ) -> Result<T, ModuleError> {
        let hash = CodeHash::of(code);
        if let Some(compiled) = self.cached(hash) {
            return link(&compiled);
        }
        let compiled = match code {
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => {
                Component::from_binary(&self.engine, code).map(Compiled::Component)
            }
            [0, b'a', b's', b'm', ..] => {
                Module::from_binary(&self.engine, code).map(Compiled::Module)
            }
            _ => return Err(ModuleError::NotWasm),
        };
        let compiled = compiled.map_err(|error| ModuleError::Invalid(describe(&error)))?;
        let guest = link(&compiled)?;
        let serialize = || match &compiled {
            Compiled::Module(module) => module.serialize(),
            Compiled::Component(component) => component.serialize(),
        };
        if let Some((cache, Ok(serialized))) = self.cache.as_ref().map(|cache| (cache, serialize()))
        {
            cache.put(hash, &serialized);
        }
        Ok(guest)
    }

    fn cached(&self, hash: CodeHash) -> Option<Compiled> {
        let bytes = self.cache.as_ref()?.get(hash)?;
        #[expect(unsafe_code, reason = "wasmtime cannot check compiled code")]
        // SAFETY: the checksum shows that these are the bytes that `load` had from `serialize`.
        let compiled = unsafe {
            match Engine::detect_precompiled(&bytes)? {
                Precompiled::Module => {
                    Module::deserialize(&self.engine, &bytes).map(Compiled::Module)
                }
                Precompiled::Component => {
                    Component::deserialize(&self.engine, &bytes).map(Compiled::Component)
                }
            }
        };
        compiled.ok()
    }

    fn link(&self, compiled: &Compiled) -> Result<Guest, ModuleError> {
        match compiled {
            Compiled::Module(module) => self.link_module(module),
            Compiled::Component(component) => self.link_component(component),
        }
        .map(Guest)
    }

    fn link_module(&self, module: &Module) -> Result<Kind, ModuleError> {
        let linked = self.linkers.module.instantiate_pre(module).map_err(|error| {
            let foreign = module.imports().filter(|import| import.module() != PREVIEW_1);
            missing_imports(
                foreign.map(|import| format!("{}.{}", import.module(), import.name())),
                &error,
            )
        })?;
        match module.get_export("_start") {
            Some(ExternType::Func(start)) if start.params().len() + start.results().len() == 0 => {
                Ok(Kind::Preview1(linked))
            }
            _ => Err(ModuleError::NoEntry("no function _start()".into())),
        }
    }

    fn link_component(&self, component: &Component) -> Result<Kind, ModuleError> {
        if self.exports_hooks(component) {
            return Err(ModuleError::IsPlugin);
        }
        let linked = self.linkers.component.instantiate_pre(component).map_err(|error| {
            let is_known = |name: &str| {
                name.starts_with("tickcell:job/")
                    || name.starts_with("wasi:") && name.contains("@0.2.")
            };
            let types = component.component_type();
            let names = types.imports(&self.engine).map(|(name, _)| name);
            missing_imports(names.filter(|name| !is_known(name)).map(Into::into), &error)
        })?;
        let as_job = bindings::JobPre::new(linked.clone()).map(Kind::Job);
        as_job.or_else(|_| CommandPre::new(linked).map(Kind::Command)).map_err(|_| {
            ModuleError::NoEntry("neither tickcell:job/handler nor wasi:cli/run@0.2".into())
        })
    }
}

/// wasmtime's error names only the first.
fn missing_imports(foreign: impl Iterator<Item = String>, error: &wasmtime::Error) -> ModuleError {
    let names = foreign.take(50).collect::<Vec<_>>().join(", ");
    ModuleError::MissingImports(if names.is_empty() {
        describe(error)
    } else {
        shorten(&names, 1500).into()
    })
}

fn describe(error: &wasmtime::Error) -> String {
    shorten(&format!("{error:#}"), 1500).into()
}
