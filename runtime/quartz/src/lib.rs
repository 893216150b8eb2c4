//! Reads the files of Quartz, of cron and of xxl-job. What cannot be carried over is named in a note or in an
//! error, at its line. Nothing is guessed, and no file can make this open another.
//!
//! Job XML, crontabs and xxl-job's table become a [`JobFile`], which holds an ordinary manifest.
//! `quartz.properties` becomes [`Settings`].

mod class_path;
mod crontab;
mod print;
mod properties;
mod value;
mod xml;
mod xxl_job;
mod zone;

use std::{collections::BTreeMap, path::Path};

pub use properties::{JobFiles, JobStore, Plugin, Settings};
use tickcell_model::{Document, FileError, ManifestFile, ModuleRef, Name, TimeSpan, Zone};
pub use zone::parse_zone;

/// What Quartz's job XML leaves unsaid.
#[derive(Clone, Debug, Default)]
pub struct XmlOptions {
    /// For times and cron expressions that name none. `None` is this machine's.
    pub zone: Option<Zone>,
    /// Modules by class name. A class that is not here has the module of its last name.
    pub classes: BTreeMap<String, ModuleRef>,
    pub misfire_threshold: Option<TimeSpan>,
    /// Whether a 1.5 file that does not say leaves existing jobs as they are.
    pub keep_existing: bool,
}

/// A file of jobs in any format, as a manifest.
#[derive(Debug)]
pub struct JobFile {
    pub file: ManifestFile,
    /// What the manifest lacks of the original, each as `file:line: what`.
    pub notes: Vec<String>,
}

impl JobFile {
    /// Reads a manifest or job XML, whichever it is.
    pub fn read(path: &Path, options: &XmlOptions) -> Result<Self, FileError> {
        if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml")) {
            return Self::read_xml(path, options);
        }
        let bytes = Document::read_bytes(path, Document::MAX_SIZE)?;
        if xml::is_xml(&bytes) {
            return xml::convert(path, &bytes, options);
        }
        let file = ManifestFile::parse(Document::decode(path, &bytes, encoding_rs::UTF_8)?)?;
        Ok(Self { file, notes: Vec::new() })
    }

    pub fn read_xml(path: &Path, options: &XmlOptions) -> Result<Self, FileError> {
        xml::convert(path, &Document::read_bytes(path, xml::MAX_SIZE)?, options)
    }

    /// `zone` is that of the machine whose crontab it is.
    pub fn read_crontab(path: &Path, zone: &Zone) -> Result<Self, FileError> {
        crontab::convert(path, zone)
    }

    /// `zone` is that of xxl-job's admin, and `apps` has the app name of each executor group.
    pub fn read_xxl_job(
        path: &Path,
        zone: &Zone,
        apps: &BTreeMap<u64, Name>,
    ) -> Result<Self, FileError> {
        xxl_job::convert(path, zone, apps)
    }
}
