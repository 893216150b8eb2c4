//! A job's project, from its first files to its `job.wasm`. It carries its own copy of the SDK, so
//! it builds anywhere that has the language's toolchain.
//!
//! A [`Project`] is created or found in a folder, and is in one [`Language`].

mod component;
mod language;
mod template;
mod tool;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
pub use language::Language;

pub const MANIFEST: &str = "jobs.toml";
pub const MODULE: &str = "job.wasm";

pub struct Project {
    pub folder: PathBuf,
    pub language: Language,
}

impl Project {
    /// The folder may exist, if it is empty. Its name becomes the job's.
    pub fn create(folder: &Path, language: Language) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let is_taken = fs::read_dir(&folder)
            .is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() != ".git"));
        ensure!(!is_taken, "{} is not empty; choose a new folder", folder.display());
        template::write(&folder, language.recipe().layers)
            .with_context(|| format!("{} cannot be written", folder.display()))?;
        Ok(Self { folder, language })
    }

    /// The project that `folder` is in, or is below.
    pub fn find(folder: &Path) -> Result<Self> {
        let folder = Self::folder_of(folder)?;
        let marker = |language: &Language| language.recipe().marker;
        let Some(language) =
            Language::ALL.into_iter().find(|language| folder.join(marker(language)).exists())
        else {
            let markers = Language::ALL.each_ref().map(marker).join(", ");
            bail!(
                "{} has none of {markers}, so its language is unknown; build {MODULE} with your own tools",
                folder.display()
            );
        };
        Ok(Self { folder, language })
    }

    /// The nearest folder, from this one upwards, that has a manifest.
    pub fn folder_of(folder: &Path) -> Result<PathBuf> {
        let folder = std::path::absolute(folder)?;
        let found =
            folder.ancestors().find(|folder| folder.join(MANIFEST).is_file()).map(Path::to_owned);
        found.with_context(|| format!("there is no {MANIFEST} here or above; start a project with `tickcell new DIR --lang LANGUAGE`"))
    }

    /// Runs the toolchain, whose messages go to stderr. A build that fails leaves the last module.
    pub fn build(&self) -> Result<PathBuf> {
        let scratch = tempfile::tempdir()?;
        let built = (self.language.recipe().build)(&self.folder, &scratch.path().join(MODULE))?;
        let code = fs::read(&built)
            .with_context(|| format!("the toolchain left no {}", built.display()))?;
        let code = component::wrap_if_needed(code, &self.folder.join("sdk/wit"))?;

        // In one step, as a job-initializer may be watching it.
        let (path, part) =
            (self.folder.join(MODULE), self.folder.join(MODULE).with_added_extension("part"));
        let write = || fs::write(&part, &code).and_then(|()| fs::rename(&part, &path));
        write().with_context(|| format!("{} cannot be written", path.display()))?;
        Ok(path)
    }
}
