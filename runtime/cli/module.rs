use std::path::PathBuf;

use anyhow::{Result, bail};
use tickcell_model::{
    ModuleRef, Name, Size,
    api::{ModuleDetail, ModuleSummary, VersionInfo},
};

use crate::{
    connect::Remote,
    output::{Output, Text},
    upload,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a Wasm file a module's newest version, which the jobs that name no version then run
    Upload {
        file: PathBuf,
        /// The module [default: the file's name]
        #[arg(long, value_parser = ModuleRef::check_name)]
        name: Option<Name>,
    },
    /// List the modules, each with its newest version
    List,
    /// Show a module's versions, and the jobs that use it
    Show { name: Name },
    /// Make an earlier version's code the newest version
    Rollback {
        /// NAME goes back one step, and NAME@3 to that version
        module: ModuleRef,
    },
    /// Delete what no job uses
    Delete {
        /// NAME is the whole module, and NAME@3 one version
        module: ModuleRef,
    },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::Upload { file, name } => {
                let name = name.map_or_else(
                    || upload::module_of(&file).map(|module| module.name().clone()),
                    Ok,
                )?;
                let module = upload::add_module(&client, &name, &file).await?;
                output.show(&module, |text| {
                    text.line(format_args!("uploaded {name}@{}", module.newest.version))
                })
            }
            Self::List => {
                let heads = ["MODULE", "VERSION", "SIZE", "UPLOADED", "HASH"];
                output.table(
                    &client.modules().await?,
                    "modules",
                    heads,
                    |ModuleSummary { name, newest }| {
                        let [version, size, uploaded, hash] = cells(newest);
                        [name.to_string(), version, size, uploaded, hash]
                    },
                )
            }
            Self::Show { name } => {
                let module = client.module(&name).await?;
                output.show(&module, |text| describe(text, &module))
            }
            Self::Rollback { module: ModuleRef::Uploaded { name, version } } => {
                let module = client.roll_back(&name, version).await?;
                output.show(&module, |text| describe(text, &module))
            }
            Self::Delete { module: module @ ModuleRef::Uploaded { .. } } => {
                client.delete_module(module.name(), module.version()).await?;
                output.done("deleted", &module)
            }
            Self::Rollback { module } | Self::Delete { module } => {
                bail!("{module} is a file; name the module, as in {}", module.name())
            }
        }
    }
}

fn cells(&VersionInfo { version, hash, bytes, uploaded_at }: &VersionInfo) -> [String; 4] {
    [
        version.to_string(),
        Size(bytes).to_string(),
        uploaded_at.to_string(),
        hash.to_string()[..12].into(),
    ]
}

fn describe(text: &mut Text, module: &ModuleDetail) {
    text.row(&[&"VERSION", &"SIZE", &"UPLOADED", &"HASH"]);
    for [version, size, uploaded, hash] in module.versions.iter().map(cells) {
        text.row(&[&version, &size, &uploaded, &hash]);
    }
    text.line("");
    for user in &module.jobs {
        match user.pinned {
            Some(version) => text.line(format_args!("{} is pinned to version {version}", user.job)),
            None => text.line(format_args!("{} runs the newest version", user.job)),
        }
    }
    if module.jobs.is_empty() {
        text.line("no job uses it");
    }
}
