use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recipe;
use crate::tool::Tool;

pub(super) const RECIPE: Recipe = Recipe { names: &["c"], layers: &["c"], marker: "job.c", build };

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let clang = Tool::new("clang", folder, "sudo apt-get install clang lld wasi-libc");
    clang
        .args(["--target=wasm32-wasi", "-mexec-model=reactor", "job.c", "-o"])
        .args([output])
        .run()?;
    Ok(output.into())
}
