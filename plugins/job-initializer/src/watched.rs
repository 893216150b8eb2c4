//! One file of jobs, and the state of the files from which it was last applied.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use tickcell_host::{
    Tenant,
    model::{FileError, Key, ManifestFile, Refusal, printable},
};
use tickcell_quartz::JobFile;

use crate::Config;

/// A file that is half written can be a valid manifest with fewer triggers, so a change has to
/// have stood for this long.
const SETTLING_TIME: Duration = Duration::from_millis(100);
const MAX_CHANGES_LOGGED: usize = 20;

pub(crate) struct Watched {
    tenant: Tenant,
    config: Arc<Config>,
    path: PathBuf,
    /// The manifest and its Wasm files, as they were just before they were last read.
    stamps: Vec<(PathBuf, Stamp)>,
    /// The last attempt may succeed when it is repeated, though no file changes: the store was
    /// away, say, or a module was yet to be uploaded.
    retry: bool,
    last_error: Option<FileError>,
}

/// Differs when a file is rewritten or replaced. `None` if it is missing.
type Stamp = Option<(u64, Option<SystemTime>, Option<PathBuf>)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok(), fs::canonicalize(path).ok()))
}

impl Watched {
    pub(crate) fn new(tenant: Tenant, config: Arc<Config>, path: &Path) -> Self {
        Self {
            tenant,
            config,
            path: path.into(),
            stamps: Vec::new(),
            retry: false,
            last_error: None,
        }
    }

    /// Whether the scheduler must not start without it.
    pub(crate) async fn is_needed(&self) -> Result<bool, Refusal> {
        Ok(!self.config.does_without(&self.path) && self.stored_jobs().await?.is_empty())
    }

    pub(crate) async fn rescan(&mut self) {
        let current = |stamps: &[(PathBuf, Stamp)]| -> Vec<_> {
            stamps.iter().map(|(path, _)| (path.clone(), stamp(path))).collect()
        };
        let seen = current(&self.stamps);
        if seen == self.stamps && !self.retry {
            return;
        }
        tokio::time::sleep(SETTLING_TIME).await;
        if seen == current(&seen)
            && let Err(error) = self.apply().await
        {
            self.report(error);
        }
    }

    pub(crate) async fn apply(&mut self) -> Result<(), FileError> {
        (self.stamps, self.retry) = (vec![(self.path.clone(), stamp(&self.path))], false);
        let JobFile { file, notes } = self.read().await?;
        let modules = file.module_files().into_iter();
        self.stamps.extend(modules.map(|module| (module.path.clone(), stamp(&module.path))));
        let declared: HashSet<Key> =
            file.declarations.jobs.iter().map(|job| job.key.clone()).collect();

        let applied = self.tenant.apply_file(file).await;
        let applied = applied.inspect_err(|error| self.retry = error.may_pass)?;
        self.last_error = None;
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        let path = self.path.display();
        for change in applied.changes.iter().take(MAX_CHANGES_LOGGED) {
            tracing::info!("{path}: {}", printable(&change.to_string()));
        }
        tracing::info!("{path}: applied, with {} changes", applied.changes.len());

        let stored = self.stored_jobs().await.unwrap_or_default();
        for job in stored.iter().filter(|job| !declared.contains(job)).take(MAX_CHANGES_LOGGED) {
            let job = printable(job.as_str());
            tracing::warn!("{path} no longer declares {job}, which goes on until it is deleted");
        }
        Ok(())
    }

    /// Logs an error once, however many scans find it.
    pub(crate) fn report(&mut self, error: FileError) {
        if self.last_error.as_ref() != Some(&error) {
            tracing::error!("nothing was applied, and the stored jobs go on:\n{error}");
        }
        self.last_error = Some(error);
    }

    async fn stored_jobs(&self) -> Result<Vec<Key>, Refusal> {
        self.tenant.jobs_from(ManifestFile::source(&self.path)).await
    }

    pub(crate) async fn read(&self) -> Result<JobFile, FileError> {
        let (config, path) = (self.config.clone(), self.path.clone());
        let read = tokio::task::spawn_blocking(move || config.read(&path)).await;
        read.map_err(|error| FileError::new(&self.path, None, error))?
    }
}
