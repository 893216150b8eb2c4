use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use anyhow::Result;
use tickcell_client::ClientError;
use tickcell_model::{
    FileError, ManifestFile, Refusal, Source,
    api::{self, ApplyOptions, IfExists, UploadQuery},
};

use crate::{
    arguments::{Xml, word},
    connect::Remote,
    output::{Output, note, plural},
    upload,
};

const MAX_CHANGES_SHOWN: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Apply {
    /// A manifest, or Quartz's job XML
    file: PathBuf,
    /// What its jobs record as their source, for a manifest that is applied from more than one
    /// place [default: its absolute path]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    /// Delete what this source has declared before, and no longer does
    #[arg(long)]
    prune: bool,
    /// Let that delete a job whose data has changed since it was declared
    #[arg(long)]
    force: bool,
    /// What becomes of what exists already and differs [default: replace, or as the XML says]
    #[arg(long, value_name = "replace|keep|fail", value_parser = word::<IfExists>)]
    if_exists: Option<IfExists>,
    #[command(flatten)]
    xml: Xml,
}

impl Apply {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let mut file = self.xml.read(&self.file)?;
        let Self { dry_run, prune, force, .. } = self;
        let client = remote.connect()?;
        let mut files = BTreeMap::new();
        for module in file.module_files() {
            let code = file.read_module(&module)?;
            let (_bar, sent) = upload::progress(&module.written, &code);
            let hash = client.upload(code, UploadQuery { dry_run }, sent).await;
            let hash =
                hash.map_err(|error| in_file(error, |why| file.module_error(&module, why)))?;
            files.insert(module.written, hash);
        }
        let source =
            self.source.as_deref().map_or_else(|| ManifestFile::source(&self.file), Source::from);
        let if_exists = self.if_exists.unwrap_or(file.options.if_exists);
        let options = ApplyOptions { dry_run, prune, force, if_exists, ..file.options.clone() };
        let manifest = std::mem::take(&mut file.manifest);
        let pools = BTreeSet::from_iter(manifest.jobs.iter().filter_map(|job| job.pool().cloned()));
        let applied = client.apply(&api::Apply { source, manifest, files, options }).await;
        let applied = applied.map_err(|error| in_file(error, |why| file.apply_error(why)))?;

        for pool in pools {
            if let Err(ClientError::Refused(Refusal::NotFound(why))) = client.pool(&pool).await {
                note(format_args!("the jobs of the pool {pool} will wait: {why}"));
            }
        }
        output.show(&applied, |text| {
            let shown = if dry_run { usize::MAX } else { MAX_CHANGES_SHOWN };
            applied.changes.iter().take(shown).for_each(|change| text.line(change));
            if applied.changes.len() > shown {
                text.line("…");
            }
            let changes = plural(applied.changes.len(), "change");
            let dry = if dry_run { "; this was a dry run, so nothing was applied" } else { "" };
            text.line(format_args!("{changes}, {} unchanged{dry}", applied.unchanged));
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
