use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Deserializer, de};
use tickcell_host::model::{FileError, ModuleRef, Name, TimeSpan, Zone};
use tickcell_quartz::{JobFile, XmlOptions, parse_zone};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Manifests, or Quartz's job XML.
    pub files: Vec<PathBuf>,
    pub tenant: Name,
    /// Zero reads the files only at the start.
    pub scan_interval: TimeSpan,
    /// Whether a file that is missing at its first start stops the scheduler from starting.
    pub fail_on_missing: bool,
    /// Deletes what a file has declared, and no longer does.
    pub prune: bool,
    /// Lets that delete a job whose data has changed since it was declared.
    pub force: bool,

    // The rest is for what job XML leaves unsaid.
    /// `None` is the machine's.
    #[serde(deserialize_with = "any_zone")]
    pub zone: Option<Zone>,
    /// Modules by class. Any other class has the module of its last name.
    pub classes: BTreeMap<String, ModuleRef>,
    pub misfire_threshold: Option<TimeSpan>,
    /// Whether a file of Quartz 1.5 that does not say leaves existing jobs as they are.
    pub keep_existing: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            files: vec!["jobs.toml".into()],
            tenant: Name::DEFAULT_TENANT,
            scan_interval: TimeSpan::from_secs(5),
            fail_on_missing: true,
            prune: false,
            force: false,
            zone: None,
            classes: BTreeMap::new(),
            misfire_threshold: None,
            keep_existing: false,
        }
    }
}

impl Config {
    /// Makes its paths start from `folder`.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        self.files = self.files.iter().map(|file| folder.join(file)).collect();
        self.classes.values_mut().for_each(|module| module.anchor(folder));
        self
    }

    /// Reads one of its files. This blocks.
    pub fn read(&self, path: &Path) -> Result<JobFile, FileError> {
        let Self { zone, classes, misfire_threshold, keep_existing, .. } = self.clone();
        let mut read =
            JobFile::read(path, &XmlOptions { zone, classes, misfire_threshold, keep_existing })?;
        (read.file.options.prune, read.file.options.force) = (self.prune, self.force);
        Ok(read)
    }

    /// Whether the file is missing, and may be.
    pub fn does_without(&self, path: &Path) -> bool {
        !self.fail_on_missing && !path.exists()
    }
}

fn any_zone<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Zone>, D::Error> {
    parse_zone(&String::deserialize(input)?).map(Some).map_err(de::Error::custom)
}
