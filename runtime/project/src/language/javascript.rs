//! JavaScript and TypeScript. The SDK's own script bundles the job, and joins it to an engine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recipe;
use crate::tool::{Tool, missing};

pub(super) const JAVASCRIPT: Recipe = Recipe {
    names: &["js", "javascript"],
    layers: &["node", "js"],
    marker: "package.json",
    build: build_javascript,
};
pub(super) const TYPESCRIPT: Recipe = Recipe {
    names: &["ts", "typescript"],
    layers: &["node", "ts"],
    marker: "job.ts",
    build: build_typescript,
};

const OLDEST_NODE: u32 = 20;
const INSTALL: &str = if cfg!(target_os = "macos") {
    "brew install node"
} else if cfg!(windows) {
    "winget install OpenJS.NodeJS.LTS"
} else {
    "sudo apt-get install nodejs npm    # or, if that is older than 20: nvm install --lts"
};
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

fn build_javascript(folder: &Path, output: &Path) -> Result<PathBuf> {
    install_packages(folder)?;
    componentize(folder, "job.js", output)
}

fn build_typescript(folder: &Path, output: &Path) -> Result<PathBuf> {
    install_packages(folder)?;
    // The bundler drops types without checking them.
    let check = ["exec", "--no", "--", "tsc", "--project", "tsconfig.build.json"];
    Tool::new(NPM, folder, INSTALL).args(check).run()?;
    componentize(folder, "job.ts", output)
}

fn install_packages(folder: &Path) -> Result<()> {
    let version = Tool::new("node", folder, INSTALL).args(["--version"]).read()?;
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    if major.is_some_and(|major: u32| major < OLDEST_NODE) {
        return Err(missing(&format!("Node.js {OLDEST_NODE} or later"), INSTALL));
    }
    // npm writes this file last, when it has installed everything.
    let changed = |file| folder.join(file).metadata().and_then(|it| it.modified()).ok();
    let installed = changed("node_modules/.package-lock.json");
    let lists = ["package.json", "package-lock.json", "sdk/js/package.json"];
    if installed.is_some() && lists.into_iter().all(|list| changed(list) <= installed) {
        return Ok(());
    }
    let install = ["install", "--include=dev", "--prefer-offline", "--no-audit", "--no-fund"];
    Tool::new(NPM, folder, INSTALL).args(install).run()
}

fn componentize(folder: &Path, source: &str, output: &Path) -> Result<PathBuf> {
    let script = Tool::new("node", folder, INSTALL).args(["sdk/js/build/main.js", source]);
    script.args([output]).run()?;
    Ok(output.into())
}
