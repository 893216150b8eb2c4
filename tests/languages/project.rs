//! A job's project in a user's folder, outside the checkout.

use std::{env, fs, path::Path, process::Command};

use serde_json::Value;

use crate::rig::{Finished, Folder, Server, finish, in_repository};

/// A test build of the compiler is several times slower than a release.
const CONFIG: &str = "compile.timeout = '20m'\n[tenant.default]\nallow_networks = ['127.0.0.1/32']";

pub(crate) struct Project {
    pub(crate) home: Folder,
}

impl Project {
    /// It is in the folder `hello`.
    pub(crate) fn new(language: &str) -> Self {
        let home = Folder::new();
        home.text(&format!("new hello --lang {language}"));
        Self { home }
    }

    /// Copies a folder of the repository over the project.
    pub(crate) fn lay_over(&self, folder: &str) {
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(in_repository(folder).join(".")).arg(self.home.path("hello"));
        assert!(copy.status().unwrap().success());
    }

    pub(crate) fn serve(&self) -> Server {
        self.home.write("tickcell.toml", CONFIG);
        self.home.serve("")
    }

    /// Runs a command in the project, with a home of its own.
    pub(crate) fn run(&self, line: &str) -> Finished {
        finish(self.home.command(line).current_dir(self.home.path("hello")))
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        succeeded(self.run(&format!("--json {line}"))).json()
    }

    /// Runs a shell's command in the project, with the toolchains and `tickcell` on its path.
    pub(crate) fn shell(&self, line: &str) -> Finished {
        let own = Path::new(env!("CARGO_BIN_EXE_tickcell")).with_file_name("");
        let path = env::join_paths(
            [own].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())),
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.home.path("hello")).env("PATH", path.unwrap());
        // Kept between runs, and apart from the folder that cargo has locked for these tests.
        finish(
            shell.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects")),
        )
    }

    #[track_caller]
    pub(crate) fn build(&self) {
        succeeded(self.shell("tickcell build"));
    }

    pub(crate) fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.home.path("hello").join(file)).unwrap()
    }

    pub(crate) fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::write(self.home.path("hello").join(file), content).unwrap();
    }
}

#[track_caller]
pub(crate) fn succeeded(finished: Finished) -> Finished {
    assert_eq!(finished.code, 0, "{}{}", finished.stdout, finished.stderr);
    finished
}
