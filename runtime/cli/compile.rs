//! The child process in which a server compiles what is uploaded.

use std::{env, io, path::PathBuf, process::ExitCode};

use tickcell_host::{ChildCompiler, CompileLimits};
use tickcell_model::{Size, TimeSpan};

pub(crate) const COMMAND: &str = "compile-stdin";

#[derive(clap::Args)]
pub(crate) struct Compile {
    memory: Size,
    timeout: TimeSpan,
}

impl Compile {
    pub(crate) fn run(self) -> ExitCode {
        let Self { memory, timeout } = self;
        CompileLimits { memory, timeout }.compile_stdin().unwrap_or(ExitCode::FAILURE)
    }
}

pub(crate) fn in_a_child(limits: CompileLimits) -> io::Result<ChildCompiler> {
    // This stays the running binary when an upgrade replaces the file.
    let own = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
    let args = [COMMAND.into(), limits.memory.0.to_string(), limits.timeout.to_string()];
    Ok(ChildCompiler {
        program: own.map_or_else(env::current_exe, Ok)?,
        args: args.map(Into::into).into(),
        // mimalloc would map 1 GiB before `main`, all of which counts against the memory limit.
        env: vec![("MIMALLOC_ARENA_RESERVE".into(), "0".into())],
        limits,
    })
}
