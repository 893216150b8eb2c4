//! From a Wasm binary to something that is ready to be instantiated.

use std::sync::Arc;

use tickcell_model::{CodeHash, shorten};
use wasmtime::{Engine, ExternType, InstancePre, Module, Precompiled, component::Component};
use wasmtime_wasi::p2::bindings::CommandPre;

use crate::{
    GuestState, Sandbox, bindings, compiler,
    linkers::{is_provided, unknown_to_preview_1},
    misfit,
};

const HOW_TO_BUILD: &str =
    "build it as a WASI command (preview 1 or 0.2), or as a component of the world tickcell:job";

/// With the rest of the message, they fit into one problem of a refusal.
const MAX_NAMES_BYTES: usize = 1700;

/// A compiled and linked module. Clones share it.
#[derive(Clone)]
pub struct Guest(pub(crate) Arc<Kind>);

pub(crate) enum Kind {
    Preview1(InstancePre<GuestState>),
    Command(CommandPre<GuestState>),
    Job(bindings::JobPre<GuestState>),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ModuleError {
    #[error("this is not a Wasm binary, as it does not begin with \\0asm; {HOW_TO_BUILD}")]
    NotWasm,
    #[error("this is Wasm's text format; make a binary of it, as with `wasm-tools parse`")]
    Text,
    #[error("this is native or precompiled code, which is never run; {HOW_TO_BUILD}")]
    Native,
    #[error(
        "compiling it takes more than {0}; make it smaller, or have the operator raise compile.{1}"
    )]
    TooHardToCompile(String, &'static str),
    /// No fault of the binary's.
    #[error("{0}")]
    Unavailable(String),
    #[error("this Wasm binary is damaged or not supported ({0}); build it again")]
    Invalid(String),
    #[error("it imports what tickcell does not provide: {0}; {HOW_TO_BUILD}")]
    MissingImports(String),
    #[error("it exports nothing that tickcell can run ({0}); {HOW_TO_BUILD}")]
    NoEntry(String),
    /// What it was built for, and what showed that it cannot run.
    #[error("{0} ({1})")]
    Misfit(&'static str, String),
    #[error("this is not a plugin ({0}); build it as a component of the world tickcell:job/plugin")]
    NotPlugin(String),
    #[error("this is a plugin, not a job; name it in a [[plugin]] table of the server's config")]
    IsPlugin,
}

/// Whether compiled code goes to the cache on disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Yes,
    No,
}

impl Guest {
    /// Of its native code and its data, in memory.
    pub fn size(&self) -> usize {
        let image = match &*self.0 {
            Kind::Preview1(linked) => linked.module().image_range(),
            Kind::Command(linked) => linked.instance_pre().component().image_range(),
            Kind::Job(linked) => linked.instance_pre().component().image_range(),
        };
        image.end.addr() - image.start.addr()
    }
}

pub(crate) enum Compiled {
    Module(Module),
    Component(Component),
}

impl Sandbox {
    /// Compiles a binary, unless its code is cached, and checks that it can run. This blocks.
    pub fn load(&self, code: &[u8], keep: Keep) -> Result<Guest, ModuleError> {
        self.load_as(code, keep, |compiled| self.link(compiled)).map_err(|error| {
            let cause = match &error {
                ModuleError::MissingImports(names) => format!("it imports {names}"),
                ModuleError::Invalid(why) | ModuleError::NoEntry(why) => why.clone(),
                _ => return error,
            };
            misfit::diagnose(code).map_or(error, |what| ModuleError::Misfit(what, cause))
        })
    }

    /// The guest whose binary has this hash, if its compiled code is on disk. This blocks.
    pub fn load_cached(&self, hash: CodeHash) -> Option<Guest> {
        self.link(&self.cached(hash)?).ok()
    }

    /// Removes a binary's compiled code from the disk. This blocks.
    pub fn forget(&self, hash: CodeHash) {
        self.cache.iter().for_each(|cache| cache.remove(hash));
    }

    /// Only code that `link` takes is kept.
    pub(crate) fn load_as<T>(
        &self,
        code: &[u8],
        keep: Keep,
        link: impl Fn(&Compiled) -> Result<T, ModuleError>,
    ) -> Result<T, ModuleError> {
        match code {
            [0, b'a', b's', b'm', ..] => {}
            [0x7f, b'E', b'L', b'F', ..] => return Err(ModuleError::Native),
            _ if code.trim_ascii_start().starts_with(b"(") => return Err(ModuleError::Text),
            _ => return Err(ModuleError::NotWasm),
        }
        let hash = CodeHash::of(code);
        if let Some(compiled) = self.cached(hash) {
            return link(&compiled);
        }
        let native = match &self.compiler {
            Some(child) => child.compile(code),
            None => compiler::compile(&self.engine, code),
        }?;
        let compiled =
            self.deserialize(&native).map_err(|error| ModuleError::Invalid(describe(&error)))?;
        let guest = link(&compiled)?;
        if let (Some(cache), Keep::Yes) = (&self.cache, keep) {
            cache.put(hash, &native);
        }
        Ok(guest)
    }

    fn cached(&self, hash: CodeHash) -> Option<Compiled> {
        self.deserialize(&self.cache.as_ref()?.get(hash)?).ok()
    }

    /// Only for what our own compiler has made, and never for what was uploaded.
    fn deserialize(&self, native: &[u8]) -> wasmtime::Result<Compiled> {
        #[expect(unsafe_code, reason = "wasmtime cannot check compiled code")]
        // SAFETY: the bytes are the compiler's output, directly or under the cache's checksum.
        unsafe {
            match Engine::detect_precompiled(native) {
                Some(Precompiled::Component) => {
                    Component::deserialize(&self.engine, native).map(Compiled::Component)
                }
                _ => Module::deserialize(&self.engine, native).map(Compiled::Module),
            }
        }
    }

    fn link(&self, compiled: &Compiled) -> Result<Guest, ModuleError> {
        match compiled {
            Compiled::Module(module) => self.link_module(module),
            Compiled::Component(component) => self.link_component(component),
        }
        .map(|kind| Guest(Arc::new(kind)))
    }

    fn link_module(&self, module: &Module) -> Result<Kind, ModuleError> {
        let linked = self.linkers.module.instantiate_pre(module).map_err(|error| {
            let foreign = unknown_to_preview_1(&self.engine, module).into_iter();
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
            let types = component.component_type();
            let names = types.imports(&self.engine).map(|(name, _)| name);
            missing_imports(names.filter(|name| !is_provided(name)).map(Into::into), &error)
        })?;
        let as_job = bindings::JobPre::new(linked.clone()).map(Kind::Job);
        as_job.or_else(|_| CommandPre::new(linked).map(Kind::Command)).map_err(|_| {
            ModuleError::NoEntry("neither tickcell:job/handler nor wasi:cli/run@0.2".into())
        })
    }
}

/// wasmtime's error names only the first.
fn missing_imports(foreign: impl Iterator<Item = String>, error: &wasmtime::Error) -> ModuleError {
    let mut room = MAX_NAMES_BYTES;
    let mut foreign = foreign.map(|name| shorten(&name, 200).into_owned()).peekable();
    let mut names = Vec::new();
    while let Some(name) = foreign.next_if(|name| name.len() + 2 <= room) {
        room -= name.len() + 2;
        names.push(name);
    }
    ModuleError::MissingImports(match (names.join(", "), foreign.count()) {
        (names, _) if names.is_empty() => describe(error),
        (names, 0) => names,
        (names, more) => format!("{names} and {more} more"),
    })
}

pub(crate) fn describe(error: &wasmtime::Error) -> String {
    shorten(&format!("{error:#}"), 1500).into()
}
