//! The commands for a job's own project, and what others take from it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use tickcell_model::{JobSpec, Key, Manifest, ManifestFile, ModuleRef, Size, TriggerSpec};
use tickcell_project::{Language, MANIFEST, Project};

use crate::output::Output;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a project for a job, with a manifest, a test and a copy of the SDK
    New {
        /// A new or empty folder, whose name becomes the job's
        dir: PathBuf,
        /// The job's language
        #[arg(long, value_name = "rust|python|js|ts|go|c")]
        lang: Language,
    },
    /// Build the project that you are in, to its job.wasm
    Build {
        /// Another project
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Result<()> {
        match self {
            Self::New { dir, lang } => {
                let folder = Project::create(&dir, lang)?.folder;
                output.show(&json!({ "folder": folder, "language": lang.to_string() }), |text| {
                    text.line(format_args!("created {}; go there, and run:", dir.display()));
                    text.row(&[&"  tickcell build", &"to make job.wasm"]);
                    text.row(&[&"  tickcell exec", &"to try it once"]);
                    text.row(&[&"  tickcell deploy", &"to schedule it on a server"]);
                })
            }
            Self::Build { dir } => {
                let path = Project::find(&dir)?.build()?;
                let bytes = path.metadata()?.len();
                output.show(&json!({ "module": path, "bytes": bytes }), |text| {
                    text.line(format_args!("built {} ({})", path.display(), Size(bytes)));
                })
            }
        }
    }
}

/// A job as the manifest of the project that you are in declares it.
pub(crate) struct ProjectJob {
    /// With all of its triggers.
    pub(crate) spec: JobSpec,
    pub(crate) file: PathBuf,
    /// Its calendars and its channels.
    pub(crate) rest: Manifest,
}

impl ProjectJob {
    /// `name` picks one of several, or else renames the only one.
    pub(crate) fn find(name: Option<&Key>) -> Result<Self> {
        let path = Project::folder_of(Path::new("."))
            .context("name a Wasm file, or go into a project")?
            .join(MANIFEST);
        let ManifestFile { document, manifest, .. } = ManifestFile::read(&path)?;
        let key_of = |job: &JobSpec| Key::new(&job.group, &job.name);
        let picked =
            manifest.jobs.iter().find(|job| Some(&key_of(job)) == name || manifest.jobs.len() == 1);
        let Some(mut spec) = picked.cloned() else {
            let keys: Vec<_> =
                manifest.jobs.iter().take(20).map(|job| key_of(job).to_string()).collect();
            bail!(
                "{} does not declare exactly one job; pick one with --name, from: {}",
                path.display(),
                keys.join(", ")
            );
        };
        let own =
            manifest.triggers.into_iter().filter(|trigger| trigger.job == Some(key_of(&spec)));
        let own: Vec<_> = own.map(|trigger| TriggerSpec { job: None, ..trigger }).collect();
        spec.triggers.extend(own);
        (spec.group, spec.name) = name.cloned().unwrap_or(key_of(&spec)).parts();

        let Some(ModuleRef::File { path: written, .. }) = &spec.module else {
            bail!(
                "{}: the job's module is an uploaded one; name a .wasm file there, or use `tickcell apply`",
                path.display()
            );
        };
        let file = document.resolve(written);
        ensure!(file.exists(), "{} is not there yet; run `tickcell build`", file.display());
        let (calendars, channels) = (manifest.calendars, manifest.channels);
        Ok(Self { spec, file, rest: Manifest { calendars, channels, ..Manifest::default() } })
    }
}
