use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Recipe;
use crate::tool::Tool;

pub(super) const RECIPE: Recipe =
    Recipe { names: &["python", "py"], layers: &["python"], marker: "job.py", build };

fn build(folder: &Path, output: &Path) -> Result<PathBuf> {
    let tool = Tool::new("componentize-py", folder, "pip install componentize-py");
    tool.args(["-d", "sdk/wit", "-w", "job-with-http", "componentize", "job", "-o"])
        .args([output])
        .run()?;
    Ok(output.into())
}
