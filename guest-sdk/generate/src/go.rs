//! The Go SDK's bindings.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use wit_bindgen_core::Files;
use wit_parser::Resolve;

const INTERNAL: &str = "tickcell/internal";
/// The module whose helpers the generator's output calls. The SDK has its own, so that a project
/// downloads nothing.
const HELPERS: &str = "go.bytecodealliance.org/pkg";

pub fn write(sdk: &Path) -> Result<()> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(sdk.join("wit"))?;
    let world = resolve.select_world(&[package], Some("job-with-http"))?;
    let options = wit_bindgen_go::Opts {
        pkg_name: Some(format!("{INTERNAL}/bindings")),
        ..Default::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;

    let folder = sdk.join("go/internal/bindings");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    for (name, content) in files.iter() {
        let path = folder.join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        // What the export calls is not generated, so it lies outside this folder.
        let code = str::from_utf8(content)?
            .replace(HELPERS, INTERNAL)
            .replace("/bindings/export_", "/export_");
        fs::write(path, code)?;
    }
    let gofmt =
        Command::new("gofmt").arg("-w").arg(folder).status().context("gofmt cannot be run")?;
    ensure!(gofmt.success(), "gofmt failed");
    Ok(())
}
