use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;

use super::Recipe;
use crate::tool::{Tool, missing};

pub(super) const RECIPE: Recipe =
    Recipe { names: &["rust", "rs"], layers: &["rust"], marker: "Cargo.toml", build };

const TARGET: &str = "wasm32-wasip2";
const INSTALL: &str =
    "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- --target wasm32-wasip2";

fn build(folder: &Path, _: &Path) -> Result<PathBuf> {
    let rustc = Tool::new(env::var_os("RUSTC").unwrap_or("rustc".into()), folder, INSTALL);
    let library = rustc.args(["--print", "target-libdir", "--target", TARGET]).read()?;
    if !Path::new(library.trim()).is_dir() {
        return Err(missing(
            &format!("Rust's target {TARGET}"),
            &format!("rustup target add {TARGET}"),
        ));
    }
    // Only cargo knows the crate's name, and where its target folder is.
    let cargo =
        Tool::new("cargo", folder, INSTALL).args(["build", "--release", "--target", TARGET]);
    let messages = cargo.args(["--message-format", "json-render-diagnostics"]).read()?;
    let module = messages.lines().rev().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    });
    module.context(
        "cargo built no .wasm file; put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
    )
}
