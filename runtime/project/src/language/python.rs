use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::Recipe;
use crate::tool::{Tool, missing};

pub(super) const RECIPE: Recipe =
    Recipe { names: &["python", "py"], layers: &["python"], marker: "job.py", build };

/// A virtual environment for componentize-py, apart from the packages that go into the module.
const TOOLCHAIN: &str = ".build/toolchain";
const PACKAGES: &str = ".build/packages";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const OWN_PYTHON: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
const INSTALL: &str = if cfg!(windows) {
    "winget install Python.Python.3.14"
} else if cfg!(target_os = "macos") {
    "brew install python"
} else {
    "sudo apt-get install python3 python3-venv"
};

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let own = folder.join(TOOLCHAIN).join(OWN_PYTHON);
    let python = || Tool::new(&own, folder, INSTALL);
    let pip = || python().args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);

    // The environment only links to its Python, which an upgrade may have removed.
    install(folder, "requirements-build.txt", TOOLCHAIN, own.exists(), |list| {
        create_environment(folder)?;
        pip().args(["-r", list]).run()
    })?;
    install(folder, "requirements.txt", PACKAGES, true, |list| {
        pip().args(["--no-compile", "--target", PACKAGES, "-r", list]).run()
    })?;
    python().args(["sdk/python/componentize.py", PACKAGES]).args([output]).run()?;
    Ok(output.into())
}

/// Fills `target` afresh from the requirements in `list`, unless it is intact and already has them.
fn install(
    folder: &Path,
    list: &str,
    target: &str,
    is_intact: bool,
    fill: impl FnOnce(&str) -> Result<()>,
) -> Result<()> {
    let wanted = fs::read(folder.join(list)).with_context(|| format!("{list} cannot be read"))?;
    let (target, installed) = (folder.join(target), folder.join(target).join(list));
    if is_intact && fs::read(&installed).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    let unwritable = || format!("{} cannot be written", target.display());
    if target.exists() {
        fs::remove_dir_all(&target).with_context(unwritable)?;
    }
    fs::create_dir_all(&target).with_context(unwritable)?;
    let is_requirement = |line: &str| !line.is_empty() && !line.starts_with('#');
    if String::from_utf8_lossy(&wanted).lines().map(str::trim).any(is_requirement) {
        fill(list).with_context(|| format!("{list} cannot be installed"))?;
    }
    fs::write(installed, wanted).with_context(unwritable)
}

fn create_environment(folder: &Path) -> Result<()> {
    // Debian's Python comes without the part of venv that installs pip.
    let ask = "import importlib.util as u; print(bool(u.find_spec('ensurepip')))";
    if Tool::new(PYTHON, folder, INSTALL).args(["-c", ask]).read()?.trim() != "True" {
        return Err(missing("Python's venv", INSTALL));
    }
    Tool::new(PYTHON, folder, INSTALL).args(["-m", "venv", TOOLCHAIN]).run()
}
