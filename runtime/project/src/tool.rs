//! Running a toolchain's programs.

use std::{
    ffi::OsStr,
    io,
    path::Path,
    process::{Command, Output, Stdio},
};

use anyhow::{Result, anyhow, ensure};

pub(crate) struct Tool {
    pub(crate) command: Command,
    install: &'static str,
}

impl Tool {
    /// `install` is the command that installs `program`.
    pub(crate) fn new(program: impl AsRef<OsStr>, folder: &Path, install: &'static str) -> Self {
        let mut command = Command::new(program);
        command.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::inherit());
        Self { command, install }
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// All that it prints goes to stderr, as stdout is for the result of the command that runs it.
    pub(crate) fn run(mut self) -> Result<()> {
        self.command.stdout(io::stderr());
        self.read().map(drop)
    }

    /// Returns its standard output.
    pub(crate) fn read(mut self) -> Result<String> {
        let program = Path::new(self.command.get_program())
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string();
        let Output { status, stdout, .. } =
            self.command.output().map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => missing(&program, self.install),
                _ => anyhow!("{program} cannot be run: {error}"),
            })?;
        ensure!(status.success(), "{program} failed ({status}); its message is above");
        Ok(String::from_utf8_lossy(&stdout).into())
    }
}

pub(crate) fn missing(what: &str, install: &str) -> anyhow::Error {
    anyhow!("{what} is not installed; install it with:\n{install}")
}
