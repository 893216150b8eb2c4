use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use tickcell_client::ClientError;
use tickcell_model::{FileError, ManifestFile, Refusal, Source, api};

use crate::{
    connect::Remote,
    output::{Output, plural},
};

const MAX_CHANGES_SHOWN: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Apply {
    /// The manifest
    file: PathBuf,
    /// What its jobs record as their source, for a manifest that is applied from more than one
    /// place [default: its absolute path]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
}

impl Apply {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let mut file = ManifestFile::read(&self.file)?;
        let client = remote.connect()?;
        let mut files = BTreeMap::new();
        for module in file.module_files() {
            let hash = client.upload(file.read_module(&module)?).await;
            let hash =
                hash.map_err(|error| in_file(error, |why| file.module_error(&module, why)))?;
            files.insert(module.written, hash);
        }
        let source =
            self.source.as_deref().map_or_else(|| ManifestFile::source(&self.file), Source::from);
        let applied =
            client.apply(&api::Apply::new(source, std::mem::take(&mut file.manifest), files)).await;
        let applied = applied.map_err(|error| in_file(error, |why| file.apply_error(why)))?;

        output.show(&applied, |text| {
            applied.changes.iter().take(MAX_CHANGES_SHOWN).for_each(|change| text.line(change));
            if applied.changes.len() > MAX_CHANGES_SHOWN {
                text.line("…");
            }
            let changes = plural(applied.changes.len(), "change");
            text.line(format_args!("{changes}, {} unchanged", applied.unchanged));
        })
    }
}

/// Points at the manifest's lines, where the server has refused something in it.
fn in_file(error: ClientError, explain: impl FnOnce(&Refusal) -> FileError) -> anyhow::Error {
    match &error {
        ClientError::Refused(refusal @ Refusal::Invalid(_)) => explain(refusal).into(),
        _ => error.into(),
    }
}
