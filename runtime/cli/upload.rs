//! Sending a Wasm file, with a progress bar on a terminal.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tickcell_client::Client;
use tickcell_model::{ModuleRef, Name, api::ModuleSummary, printable, read_module};

pub(crate) fn read(file: &Path) -> Result<Bytes> {
    read_module(file).with_context(|| format!("{}: cannot be read", file.display()))
}

/// The module that a file becomes, unless it is given another name.
pub(crate) fn module_of(file: &Path) -> Result<ModuleRef> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    format!("{stem}.wasm").parse().map_err(|why: String| anyhow!(why))
}

pub(crate) async fn add_module(client: &Client, name: &Name, file: &Path) -> Result<ModuleSummary> {
    let code = read(file)?;
    let (_bar, sent) = progress(name.as_str(), &code);
    client.add_module(name, code, sent).await.with_context(|| file.display().to_string())
}

/// A bar that lasts until it is dropped, and what moves it on.
pub(crate) fn progress(name: &str, code: &[u8]) -> (ProgressBar, impl Fn(usize) + Send + use<>) {
    let style =
        ProgressStyle::with_template("{spinner} {msg} {prefix} [{bar:30}] {bytes}/{total_bytes}");
    let bar = ProgressBar::new(code.len() as u64)
        .with_style(style.expect("a valid template").progress_chars("=> "))
        .with_prefix(printable(name).into_owned())
        .with_message("uploading")
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    let moved = bar.downgrade();
    let sent = move |bytes| {
        let Some(bar) = moved.upgrade() else { return };
        bar.inc(bytes as u64);
        if Some(bar.position()) == bar.length() {
            bar.set_message("compiling");
        }
    };
    (bar, sent)
}
