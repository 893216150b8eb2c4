use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recipe;
use crate::tool::Tool;

pub(super) const RECIPE: Recipe =
    Recipe { names: &["go", "golang"], layers: &["go"], marker: "go.mod", build };

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let mut go = Tool::new("go", folder, "sudo snap install go --classic");
    go.command.env("GOOS", "wasip1").env("GOARCH", "wasm");
    go.args(["build", "-buildmode=c-shared", "-o"]).args([output]).run()?;
    Ok(output.into())
}
