use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use serde::{Serialize, de::IgnoredAny};
use tickcell_host::Tenant;
use tickcell_model::{Document, ManifestFile};

use crate::{
    config::{Config, PluginConfig},
    exec::{scratch_scheduler, upload},
    output::{Output, plural},
};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// A manifest, a server config or a .wasm file
    file: PathBuf,
}

#[derive(Default, Serialize)]
struct Checked {
    jobs: usize,
    triggers: usize,
    modules: usize,
}

impl Check {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let tenant = scratch_scheduler().await?.default_tenant();
        let mut checked = Checked::default();
        if self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("wasm")) {
            upload(&tenant, &self.file).await?;
            checked.modules = 1;
        } else {
            for file in manifests(Document::read(&self.file)?)? {
                checked.add(&tenant, &file).await?;
            }
        }
        output.show(&checked, |text| {
            let Checked { jobs, triggers, modules } = checked;
            let parts =
                [plural(jobs, "job"), plural(triggers, "trigger"), plural(modules, "module")];
            text.line(format_args!("{} is valid: {}", self.file.display(), parts.join(", ")));
        })
    }
}

impl Checked {
    async fn add(&mut self, tenant: &Tenant, file: &ManifestFile) -> Result<()> {
        tenant.check_file(file).await?;
        self.jobs += file.declarations.jobs.len();
        self.triggers += file.declarations.jobs.iter().map(|job| job.triggers.len()).sum::<usize>();
        self.modules += file.module_files().len();
        Ok(())
    }
}

/// The document itself, or else, if it is a server config, the manifests that it loads.
fn manifests(document: Document) -> Result<Vec<ManifestFile>> {
    let keys: BTreeMap<String, IgnoredAny> = document.parse()?;
    let is_config = document.path().ends_with("tickcell.toml")
        || !keys.keys().any(|key| key.to_lowercase().starts_with("job"));
    if !is_config {
        return Ok(vec![ManifestFile::parse(document)?]);
    }
    let files = Config::parse(&document)?.plugins.into_iter().flat_map(|plugin| match plugin {
        PluginConfig::JobInitializer(config) => config.files,
    });
    Ok(files.map(|path| ManifestFile::read(&path)).collect::<Result<_, _>>()?)
}
