use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recipe;
use crate::tool::Tool;

pub(super) const RECIPE: Recipe =
    Recipe { names: &["go", "golang"], layers: &["go"], marker: "go.mod", build };

const INSTALL: &str =
    if cfg!(target_os = "macos") { "brew install go" } else { "sudo snap install go --classic" };

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let go = || {
        let mut go = Tool::new("go", folder, INSTALL);
        go.command.env("GOOS", "wasip1").env("GOARCH", "wasm");
        go
    };
    // Stripped of names, as Go's stack traces use a table of their own.
    let mut build =
        go().args(["build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s"]);
    // The SDK's transport would bring net/http into every job. Errors are left to the build.
    let packages = go().args(["list", "-e", "-deps", "-buildvcs=false"]).read()?;
    if packages.lines().any(|package| package == "net/http") {
        build = build.args(["-tags=tickcell_http"]);
    }
    build.args(["-o"]).args([output]).run()?;
    Ok(output.into())
}
