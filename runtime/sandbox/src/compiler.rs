//! From a Wasm binary to native code. A hostile binary can make that take any time and memory, so
//! a server has a child process do it, which limits itself.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
};

use serde::Deserialize;
use tickcell_model::{Size, TimeSpan};
use wasmparser::{ElementItems, ElementKind, Parser, Payload};
use wasmtime::Engine;

use crate::{ModuleError, engine, guest::describe};

/// Several times what the largest binary comes to, unless it is made to swell.
const MAX_COMPILED_SIZE: Size = Size::mib(512);
/// Every instance has a copy of them, which no memory limit sees. Toolchains emit next to none.
const MAX_PASSIVE_ELEMENTS: u64 = 10_000;
// The child's exit codes. It can only die of its memory limit in other ways.
const REFUSED: u8 = 65;
const TOO_SLOW: u8 = 75;

/// A program that calls [`CompileLimits::compile_stdin`]. What it returns is run as it is.
#[derive(Clone, Debug)]
pub struct ChildCompiler {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// All of its environment.
    pub env: Vec<(OsString, OsString)>,
    /// Those that the program applies, for messages.
    pub limits: CompileLimits,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of memory and timeout")]
pub struct CompileLimits {
    pub memory: Size,
    pub timeout: TimeSpan,
}

impl Default for CompileLimits {
    /// A job with a Python interpreter in it takes 400 MB and ten seconds.
    fn default() -> Self {
        Self { memory: Size::mib(2048), timeout: TimeSpan::from_secs(120) }
    }
}

pub(crate) fn compile(engine: &Engine, code: &[u8]) -> Result<Vec<u8>, ModuleError> {
    // wasmtime says better what is wrong with a binary that does not parse.
    if passive_elements(code).is_ok_and(|count| count > MAX_PASSIVE_ELEMENTS) {
        let why = format!("it has more than {MAX_PASSIVE_ELEMENTS} passive table elements");
        return Err(ModuleError::Invalid(why));
    }
    let compiled = match code {
        [_, _, _, _, _, _, 1, 0, ..] => engine.precompile_component(code),
        _ => engine.precompile_module(code),
    };
    match compiled.map_err(|error| ModuleError::Invalid(describe(&error)))? {
        compiled if compiled.len() <= MAX_COMPILED_SIZE.bytes() => Ok(compiled),
        _ => Err(ModuleError::Invalid(format!("it compiles to more than {MAX_COMPILED_SIZE}"))),
    }
}

/// A segment counts as one more, so that empty ones are bounded too.
fn passive_elements(code: &[u8]) -> wasmparser::Result<u64> {
    let mut count = 0;
    for payload in Parser::new(0).parse_all(code) {
        let Payload::ElementSection(segments) = payload? else { continue };
        for segment in segments {
            let segment = segment?;
            if let ElementKind::Passive = segment.kind {
                count += 1 + u64::from(match segment.items {
                    ElementItems::Functions(items) => items.count(),
                    ElementItems::Expressions(_, items) => items.count(),
                });
            }
        }
    }
    Ok(count)
}

impl ChildCompiler {
    /// This blocks.
    pub(crate) fn compile(&self, code: &[u8]) -> Result<Vec<u8>, ModuleError> {
        let run = || {
            let mut command = Command::new(&self.program);
            command.args(&self.args).env_clear().envs(self.env.iter().cloned());
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            // It reads all before it writes, and if it dies first, its status tells.
            if let Some(mut stdin) = child.stdin.take() {
                stdin.write_all(code).ok();
            }
            child.wait_with_output()
        };
        let output = run().map_err(|error: io::Error| {
            ModuleError::Unavailable(format!("the server cannot start its compiler: {error}"))
        })?;
        let CompileLimits { memory, timeout } = self.limits;
        Err(match output.status.code().and_then(|code| u8::try_from(code).ok()) {
            Some(0) => return Ok(output.stdout),
            Some(REFUSED) => ModuleError::Invalid(String::from_utf8_lossy(&output.stdout).into()),
            Some(TOO_SLOW) => ModuleError::TooHardToCompile(timeout.to_string(), "timeout"),
            _ => ModuleError::TooHardToCompile(format!("{memory} of memory"), "memory"),
        })
    }
}

impl CompileLimits {
    /// The whole work of a [`ChildCompiler`]'s process, to which it applies these limits.
    pub fn compile_stdin(self) -> io::Result<ExitCode> {
        std::thread::spawn(move || {
            std::thread::sleep(self.timeout.duration());
            std::process::exit(TOO_SLOW.into())
        });
        #[cfg(unix)]
        self.confine()?;
        let mut code = Vec::new();
        io::stdin().read_to_end(&mut code)?;
        let engine = Engine::new(&engine::config()).map_err(io::Error::other)?;
        let (output, status) = match compile(&engine, &code) {
            Ok(compiled) => (compiled, ExitCode::SUCCESS),
            Err(ModuleError::Invalid(why)) => (why.into(), REFUSED.into()),
            Err(other) => return Err(io::Error::other(other)),
        };
        let mut stdout = io::stdout().lock();
        stdout.write_all(&output).and_then(|()| stdout.flush()).map(|()| status)
    }

    #[cfg(unix)]
    fn confine(self) -> io::Result<()> {
        use rustix::process::{Resource, Rlimit, getrlimit, nice, setrlimit};
        for (resource, most) in [(Resource::Data, self.memory.0), (Resource::Core, 0)] {
            let most = Some(getrlimit(resource).maximum.map_or(most, |allowed| allowed.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })?;
        }
        // Jobs that are due go first.
        nice(10).ok();
        Ok(())
    }
}
