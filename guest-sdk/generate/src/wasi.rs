//! The parts of WASI that the world `job-with-http` names, from the `wasip2` crate's WIT.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::Value;
use wit_component::WitPrinter;
use wit_parser::Resolve;

const PACKAGES: [&str; 3] = ["clocks", "http", "io"];
const CREDIT: &str = "// Generated from WASI's WIT as the wasip2 crate has it (Apache-2.0 OR MIT), less its comments and worlds.\n";

pub fn write(sdk: &Path) -> Result<()> {
    let mut resolve = Resolve::default();
    resolve.push_dir(folder_of_wasip2(sdk)?.join("wit"))?;
    fs::create_dir_all(sdk.join("wit/deps"))?;
    for (name, id) in resolve.package_names.clone() {
        if name.namespace == "wasi" && PACKAGES.contains(&&*name.name) {
            // Its worlds would bring in all the other packages.
            resolve.packages[id].worlds.clear();
            let mut printer = WitPrinter::default();
            printer.emit_docs(false).print(&resolve, id, &[])?;
            fs::write(
                sdk.join(format!("wit/deps/{}.wit", name.name)),
                format!("{CREDIT}{}", printer.output),
            )?;
        }
    }
    Ok(())
}

fn folder_of_wasip2(sdk: &Path) -> Result<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version", "1"])
        .current_dir(sdk)
        .output()?;
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let package =
        metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == "wasip2");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("no guest depends on wasip2")?).with_file_name(""))
}
