use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};

use super::Recipe;
use crate::tool::{Tool, missing};

pub(super) const RECIPE: Recipe = Recipe { names: &["c"], layers: &["c"], marker: "job.c", build };

const INSTALL: &str = "sudo apt-get install clang lld wasi-libc libclang-rt-dev-wasm32\n\
    or, on any system, unpack https://github.com/WebAssembly/wasi-sdk/releases and set WASI_SDK_PATH to its folder";
/// One flag a line, as clangd also reads it.
const FLAGS: &str = "compile_flags.txt";
/// With the stack first, an overflow traps, and does not overwrite the globals.
const LINK: [&str; 2] =
    ["-mexec-model=reactor", "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug"];

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let flags = match fs::read_to_string(folder.join(FLAGS)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => "-O2\n-Isdk/c/include".into(),
        read => read.with_context(|| format!("{FLAGS} cannot be read"))?,
    };
    let flags = flags.lines().map(str::trim).filter(|flag| !flag.is_empty());
    let sources = sources(folder, Path::new("")).context("the project cannot be listed")?;
    let compiler = clang(folder)?.args(LINK).args(sources).args(flags);
    match compiler.args(["-o"]).args([output]).run() {
        Err(_) if !links_for_wasi(folder, output)? => Err(missing("clang for WASI", INSTALL)),
        built => built.map(|()| output.into()),
    }
}

fn clang(folder: &Path) -> Result<Tool> {
    let Some(sdk) = env::var_os("WASI_SDK_PATH").filter(|path| !path.is_empty()) else {
        return Ok(Tool::new("clang", folder, INSTALL).args(["--target=wasm32-wasi"]));
    };
    let clang = std::path::absolute(sdk)?.join(format!("bin/clang{}", env::consts::EXE_SUFFIX));
    ensure!(clang.is_file(), "there is no {}; correct or unset WASI_SDK_PATH", clang.display());
    // Its clang knows its own target and libc.
    Ok(Tool::new(clang, folder, INSTALL))
}

/// Tells a mistake in the project from a clang that lacks its linker, libc or builtins.
fn links_for_wasi(folder: &Path, output: &Path) -> Result<bool> {
    let source = output.with_extension("c");
    fs::write(&source, "#include <stdio.h>\nint main(void) { return puts(\"\"); }\n")?;
    let mut probe = clang(folder)?.args([&source]).args(["-o"]).args([output]);
    probe.command.stderr(Stdio::null());
    Ok(probe.read().is_ok())
}

/// Relative to the project, so that messages and failures name them that way.
fn sources(project: &Path, below: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(project.join(below))? {
        let name = entry?.file_name();
        let path = below.join(&name);
        if name.as_encoded_bytes().starts_with(b".") || name == "test" || name == "tests" {
            continue;
        }
        if project.join(&path).is_dir() {
            found.extend(sources(project, &path)?);
        } else if path.extension().is_some_and(|it| it == "c") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}
