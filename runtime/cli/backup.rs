use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::json;
use tickcell_host::Backup;
use tickcell_model::Size;

use crate::{
    connect::Remote,
    output::{Output, note, plural},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Save all that the server has stored in one file, while its jobs go on
    Backup {
        /// One that exists is replaced only once the new one is whole
        file: PathBuf,
    },
    /// Make a new data folder from a backup
    Restore {
        file: PathBuf,
        /// It must not hold a store yet
        #[arg(long, value_name = "DIR")]
        data_dir: PathBuf,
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
            Self::Restore { file, data_dir } => {
                let backup = Backup::open(&file).with_context(|| file.display().to_string())?;
                let store = backup.restore(&data_dir);
                let store =
                    store.with_context(|| format!("cannot restore into {}", data_dir.display()))?;
                let tenants = store.tenants()?.len();
                store.close()?;
                let key = data_dir.join("secrets.key");
                if !key.exists() {
                    note(format_args!(
                        "secrets open only with their old key; copy it to {}",
                        key.display()
                    ));
                }
                output.show(&json!({ "data_dir": data_dir, "tenants": tenants }), |text| {
                    let tenants = plural(tenants, "tenant");
                    text.line(format_args!("restored {tenants} into {}", data_dir.display()));
                })
            }
        }
    }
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
