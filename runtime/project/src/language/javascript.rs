use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recipe;
use crate::tool::Tool;

pub(super) const JAVASCRIPT: Recipe =
    Recipe { names: &["js", "javascript"], layers: &["js"], marker: "package.json", build };
pub(super) const TYPESCRIPT: Recipe =
    Recipe { names: &["ts", "typescript"], layers: &["ts"], marker: "job.ts", build };

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let tool = Tool::new("jco", folder, "npm install");
    tool.args(["componentize", "job.js", "--wit", "sdk/wit", "-n", "job", "-o"])
        .args([output])
        .run()?;
    Ok(output.into())
}
