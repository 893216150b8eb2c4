//! `quartz.properties`. Each key is either used or listed as ignored.

use std::{
    collections::{BTreeMap, HashMap},
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use encoding_rs::{UTF_8, WINDOWS_1252};
use java_properties::{LineContent, PropertiesIter};
use tickcell_model::{Document, FileError, Size, TimeSpan, printable, shorten};

use crate::{
    class_path,
    value::{flag, last_name, millis, number, seconds},
};

/// Real ones are a few kilobytes.
const MAX_SIZE: Size = Size::mib(1);
/// Quartz's, Quartz's within Spring Boot's properties, and Quartz.NET's.
const PREFIXES: [&str; 3] = ["org.quartz.", "spring.quartz.properties.org.quartz.", "quartz."];

#[derive(Debug)]
pub struct Settings {
    pub name: Option<String>,
    pub max_running: Option<NonZeroU32>,
    pub store: JobStore,
    pub shutdown_grace: Option<TimeSpan>,
    pub context: BTreeMap<String, String>,
    /// In the file's order.
    pub plugins: Vec<Plugin>,
    /// The keys that have no effect, in the file's order. Their values may be passwords.
    pub ignored: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum JobStore {
    Unsaid,
    Memory,
    /// A database of Quartz's. Unless the user has chosen another store, this is the error.
    Foreign(FileError),
}

#[derive(Debug, PartialEq)]
pub enum Plugin {
    JobFiles(JobFiles),
    JobHistory,
    TriggerHistory,
}

/// Quartz's XMLSchedulingDataProcessorPlugin, or its older JobInitializationPlugin.
#[derive(Debug, PartialEq)]
pub struct JobFiles {
    pub files: Vec<PathBuf>,
    pub scan_interval: TimeSpan,
    pub fail_on_missing: bool,
    pub keep_existing: bool,
    pub misfire_threshold: Option<TimeSpan>,
}

impl Settings {
    /// Whether a config file is of this format, by its name. `quartz.config` is Quartz.NET's.
    pub fn is_named(path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("properties"))
            || path.ends_with("quartz.config")
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        let mut keys = Keys::read(path)?;
        let mut settings = Self {
            name: keys.take("scheduler.instanceName").map(|entry| entry.value),
            max_running: keys
                .parse("threadPool.threadCount", |text| number(text, "a count from 1"))?,
            store: keys.store(),
            shutdown_grace: None,
            context: keys.context(),
            plugins: Vec::new(),
            ignored: Vec::new(),
        };
        for (class_key, class) in keys.plugin_classes() {
            let prefix = class_key.trim_end_matches("class");
            match last_name(&class) {
                "XMLSchedulingDataProcessorPlugin" => {
                    settings
                        .plugins
                        .push(Plugin::JobFiles(keys.job_files(prefix, "quartz_data.xml")?));
                }
                "JobInitializationPlugin" | "JobInitializationPluginMultiple" => {
                    let overwrite = keys.parse(&format!("{prefix}overWriteExistingJobs"), flag)?;
                    let files = keys.job_files(prefix, "quartz_jobs.xml")?;
                    let keep_existing = overwrite != Some(true);
                    settings.plugins.push(Plugin::JobFiles(JobFiles { keep_existing, ..files }));
                }
                "LoggingJobHistoryPlugin" => settings.plugins.push(Plugin::JobHistory),
                "LoggingTriggerHistoryPlugin" => settings.plugins.push(Plugin::TriggerHistory),
                "ShutdownHookPlugin" => {
                    let is_clean = keys.parse(&format!("{prefix}cleanShutdown"), flag)?;
                    settings.shutdown_grace = (is_clean == Some(false)).then(TimeSpan::default);
                }
                _ => continue,
            }
            keys.take(&class_key);
        }
        let unused = keys.in_order().into_iter().filter(|(_, entry)| !entry.is_used);
        settings.ignored = unused.map(|(_, entry)| entry.shown()).collect();
        Ok(settings)
    }
}

struct Keys<'a> {
    path: &'a Path,
    /// By [`lookup_name`].
    entries: HashMap<String, Entry>,
}

#[derive(Clone)]
struct Entry {
    key: String,
    value: String,
    line: usize,
    is_used: bool,
}

impl Entry {
    fn shown(&self) -> String {
        printable(&shorten(&self.key, 200)).into_owned()
    }
}

impl<'a> Keys<'a> {
    fn read(path: &'a Path) -> Result<Self, FileError> {
        let bytes = Document::read_bytes(path, MAX_SIZE)?;
        // Java's rule for such files: UTF-8 if it is valid, and otherwise Latin-1.
        let encoding = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
        // Decoded here, as the parser panics on text that ends within a character.
        let document = Document::decode(path, &bytes, encoding)?;
        let mut entries = HashMap::new();
        for line in PropertiesIter::new_with_encoding(document.text().as_bytes(), UTF_8) {
            let line = line.map_err(|error| {
                let message = "a \\u is not followed by a character's four hex digits; write a backslash as \\\\";
                FileError::new(path, error.line_number(), message)
            })?;
            if let LineContent::KVPair(key, value) = line.content() {
                let (value, line) = (value.trim().into(), line.line_number());
                entries.insert(
                    lookup_name(key),
                    Entry { key: key.clone(), value, line, is_used: false },
                );
            }
        }
        let keys = Self { path, entries };
        if !keys.entries.is_empty()
            && !keys.entries.values().any(|entry| entry.key.to_lowercase().contains("quartz."))
        {
            let message = "this is not Quartz's properties, whose keys start with org.quartz.";
            return Err(FileError::new(path, None, message));
        }
        Ok(keys)
    }

    /// Marks a key as used. An empty value counts as none.
    fn take(&mut self, name: &str) -> Option<Entry> {
        let entry = self.entries.get_mut(&name.to_ascii_lowercase())?;
        entry.is_used = true;
        Some(entry.clone()).filter(|entry| !entry.value.is_empty())
    }

    fn parse<T>(
        &mut self,
        name: &str,
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, FileError> {
        let entry = self.take(name);
        entry.map(|entry| parse(&entry.value).map_err(|why| self.error(&entry, &why))).transpose()
    }

    fn error(&self, entry: &Entry, message: &str) -> FileError {
        FileError::new(self.path, Some(entry.line), format!("{}: {message}", entry.shown()))
    }

    fn in_order(&self) -> Vec<(&String, &Entry)> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.line);
        entries
    }

    fn store(&mut self) -> JobStore {
        let get = |name: &str| self.entries.get(name).filter(|entry| !entry.value.is_empty());
        // Spring supplies the class of a JDBC store itself.
        let spring = self.entries.values().find(|entry| {
            entry.key.replace(['-', '_'], "").eq_ignore_ascii_case("spring.quartz.jobStoreType")
                && entry.value.eq_ignore_ascii_case("jdbc")
        });
        // So may a program, which leaves only such settings as a database has.
        let signs = ["class", "driverdelegateclass", "datasource", "tableprefix"];
        let sign = signs.into_iter().find_map(|name| get(&format!("jobstore.{name}")));
        let cluster = get("jobstore.isclustered").filter(|entry| flag(&entry.value) == Ok(true));
        let Some(entry) = spring.or(sign).or(cluster) else { return JobStore::Unsaid };
        if last_name(&entry.value) == "RAMJobStore" {
            self.take("jobStore.class");
            return JobStore::Memory;
        }
        JobStore::Foreign(self.error(
            entry,
            "this keeps jobs in a JDBC or other external store, which tickcell cannot read or \
             share; to start without the jobs in it, choose a store, as with --store redb",
        ))
    }

    fn context(&mut self) -> BTreeMap<String, String> {
        let entries = self.entries.values_mut().filter_map(|entry| {
            let key = without_prefix(&entry.key)?.strip_prefix("context.key.")?.into();
            entry.is_used = true;
            Some((key, entry.value.clone()))
        });
        entries.collect()
    }

    /// Each `plugin.NAME.class`, with its value. A plugin's name is free.
    fn plugin_classes(&self) -> Vec<(String, String)> {
        let entries = self.in_order().into_iter();
        let classes =
            entries.filter(|(name, _)| name.starts_with("plugin.") && name.ends_with(".class"));
        classes.map(|(name, entry)| (name.clone(), entry.value.clone())).collect()
    }

    fn job_files(&mut self, prefix: &str, default: &str) -> Result<JobFiles, FileError> {
        let key = |name| format!("{prefix}{name}");
        let names = self.take(&key("fileNames")).or_else(|| self.take(&key("fileName")));
        let names = names.as_ref().map_or(default, |entry| &entry.value);
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        let folder = self.path.parent().unwrap_or(self.path);
        Ok(JobFiles {
            files: names.map(|name| class_path::find(name, folder)).collect(),
            scan_interval: self.parse(&key("scanInterval"), seconds)?.unwrap_or_default(),
            fail_on_missing: self.parse(&key("failOnFileNotFound"), flag)?.unwrap_or(true),
            keep_existing: false,
            misfire_threshold: self.parse("jobStore.misfireThreshold", millis)?,
        })
    }
}

fn without_prefix(key: &str) -> Option<&str> {
    PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix))
}

/// One spelling for the dialects, such as `jobstore.class`. Another program's key gets a `/` in
/// front, so that it is never taken for one of Quartz's.
fn lookup_name(key: &str) -> String {
    let lower = key.to_ascii_lowercase();
    match without_prefix(&lower) {
        Some(name) if !name.starts_with("context.key.") => {
            name.strip_suffix(".type").map_or(name.into(), |owner| format!("{owner}.class"))
        }
        _ => format!("/{key}"),
    }
}
