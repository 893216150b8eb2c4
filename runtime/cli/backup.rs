use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde_json::json;
use tickcell_host::Backup;
use tickcell_model::Size;

use crate::{
    connect::Remote,
    output::{Output, note, plural},
    store::StoreKind,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Save all that the server has stored in one file, while its jobs go on
    Backup {
        /// One that exists is replaced only once the new one is whole
        file: PathBuf,
    },
    /// Make a new data folder, or fill a new database, from a backup
    Restore {
        file: PathBuf,
        /// It must not hold a store yet
        #[arg(long, value_name = "DIR", required_unless_present = "store")]
        data_dir: Option<PathBuf>,
        /// The postgres:// URL of a database that no server has used yet
        #[arg(long, value_name = "URL", conflicts_with = "data_dir")]
        store: Option<StoreKind>,
    },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        match self {
            Self::Backup { file } => {
                let size = save(remote, &file).await?;
                note("secrets are in it encrypted, and their key is not; keep secrets.key apart");
                output.show(&json!({ "file": file, "bytes": size.0 }), |text| {
                    text.line(format_args!("saved {} ({size})", file.display()));
                })
            }
            Self::Restore { file, data_dir, store } => {
                let backup = Backup::open(&file).with_context(|| file.display().to_string())?;
                let target = data_dir.clone();
                let restore = move || restore(backup, target, store);
                let (place, tenants) = tokio::task::spawn_blocking(restore).await??;
                output.show(&json!({ "data_dir": data_dir, "tenants": tenants }), |text| {
                    text.line(format_args!("restored {} into {place}", plural(tenants, "tenant")));
                })
            }
        }
    }
}

/// Returns where it now is, and how many tenants it has.
fn restore(
    backup: Backup,
    data_dir: Option<PathBuf>,
    store: Option<StoreKind>,
) -> Result<(String, usize)> {
    let (store, place) = match (data_dir, store) {
        (Some(folder), _) => {
            let (place, key) = (folder.display().to_string(), folder.join("secrets.key"));
            let store =
                backup.restore(&folder).with_context(|| format!("cannot restore into {place}"))?;
            if !key.exists() {
                note(format_args!(
                    "secrets open only with their old key; copy it to {}",
                    key.display()
                ));
            }
            (store, place)
        }
        (_, Some(StoreKind::Postgres(url))) => {
            let store = backup.restore_into_postgres(&url)?;
            note(
                "secrets open only with their old key; start the first node with it, and all others",
            );
            let place = store.cluster().map(|postgres| postgres.place()).unwrap_or_default();
            (store, place)
        }
        _ => bail!("--store takes a postgres:// URL here; for redb, give --data-dir"),
    };
    let tenants = store.tenants()?.len();
    store.close()?;
    Ok((place, tenants))
}

async fn save(remote: &Remote, path: &Path) -> Result<Size> {
    let cannot_write = || format!("cannot write {}", path.display());
    anyhow::ensure!(!path.is_dir(), "{} is a folder; name a file in it", path.display());
    let folder = std::path::absolute(path)?.with_file_name("");
    // A temporary file is for its owner's eyes only, and stays so under its final name.
    let mut file = tempfile::NamedTempFile::new_in(&folder).with_context(cannot_write)?;
    let mut download = remote.connect()?.back_up().await?;
    while let Some(part) = download.next().await? {
        file.write_all(&part).with_context(cannot_write)?;
    }
    file.as_file().sync_all().with_context(cannot_write)?;
    Backup::open(file.path())?;

    let size = file.persist(path).with_context(cannot_write)?.metadata()?.len();
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(Size(size))
}
