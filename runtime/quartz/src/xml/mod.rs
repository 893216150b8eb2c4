//! Quartz's job XML: 1.5, 1.8, 2.0 and Quartz.NET's. They differ so little that one reader takes
//! the elements of all.

mod calendar;
mod directives;
mod element;
mod job;
mod misfire;
mod tree;
mod trigger;

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use element::{Element, Result};
use tickcell_model::{
    Document, FieldPath, Key, Manifest, ManifestFile, Place, Places, Zone, api::ApplyOptions,
};
pub(crate) use tree::{MAX_SIZE, is_xml};

use crate::{JobFile, XmlOptions, value::flag};

pub(crate) fn convert(path: &Path, bytes: &[u8], options: &XmlOptions) -> Result<JobFile> {
    let document = tree::decode(path, bytes)?;
    let tree = tree::parse(&document)?;
    let mut reader = Reader {
        document: &document,
        options,
        zone: options.zone.clone().or_else(Zone::system),
        manifest: Manifest::default(),
        job_indices: HashMap::new(),
        unmapped: HashMap::new(),
        places: Places::default(),
        notes: BTreeMap::new(),
    };
    let options = reader.root(Element::root(&tree, &document))?;
    let Reader { manifest, places, notes, .. } = reader;
    let notes = notes.into_values().collect();
    let file = ManifestFile::new(document.with_places(places), manifest)?;
    Ok(JobFile { file: ManifestFile { options, ..file }, notes })
}

struct Reader<'a> {
    document: &'a Document,
    options: &'a XmlOptions,
    /// `None` is no fault until something needs it.
    zone: Option<Zone>,
    manifest: Manifest,
    job_indices: HashMap<Key, usize>,
    /// The classes that take the module of their last name, by that name.
    unmapped: HashMap<String, String>,
    places: Places,
    /// By element, so that a thousand jobs with a listener make one note.
    notes: BTreeMap<&'a str, String>,
}

impl<'a> Reader<'a> {
    fn root(&mut self, root: Element<'a>) -> Result<ApplyOptions> {
        match root.name() {
            "job-scheduling-data" => self.since_1_8(root),
            "quartz" => self.before_1_8(root),
            _ => Err(root.error(
                "this is not Quartz's job XML, whose root is <job-scheduling-data> or <quartz>",
            )),
        }
    }

    fn since_1_8(&mut self, root: Element<'a>) -> Result<ApplyOptions> {
        root.allow(&["pre-processing-commands", "processing-directives", "schedule"])?;
        // Jobs come first, as a trigger may stand before its job.
        for schedule in root.all("schedule") {
            for job in schedule.allow(&["job", "trigger"])?.all("job") {
                self.job(job)?;
            }
        }
        for trigger in root.all("schedule").flat_map(|schedule| schedule.all("trigger")) {
            self.trigger(trigger, None)?;
        }
        directives::since_1_8(root, &self.manifest)
    }

    fn before_1_8(&mut self, root: Element<'a>) -> Result<ApplyOptions> {
        let is_foreign = |child: &Element| match child.name() {
            "job" => child.all("job-detail").next().is_none(),
            name => !matches!(name, "calendar" | "job-listener"),
        };
        if let Some(child) = root.children().find(is_foreign) {
            return Err(child.error(
                "this is some program's own dialect, not Quartz's job XML, in which <quartz> holds \
                 <calendar>s and <job>s, each with a <job-detail>; write these jobs in a manifest",
            ));
        }
        self.note_dropped(root)?;
        for calendar in root.all("calendar") {
            self.calendar(calendar)?;
        }
        for job in root.all("job") {
            let detail = job.allow(&["job-detail", "trigger"])?.child("job-detail")?;
            let key = self.job(detail.ok_or_else(|| job.lacks("job-detail"))?)?;
            for trigger in job.all("trigger") {
                self.trigger(trigger, Some(&key))?;
            }
        }
        directives::before_1_8(root, self.options)
    }

    fn zone(&self, needed_by: Element) -> Result<Zone> {
        self.zone.clone().ok_or_else(|| {
            needed_by.error(
                "this is in the machine's time zone, which has no IANA name; \
                 give a zone, or set TZ to one such as \"Europe/Berlin\"",
            )
        })
    }

    /// Records the child of `owner` that a field of the manifest came from.
    fn place(&mut self, field: FieldPath, owner: Element, child: &str, remedy: Option<&str>) {
        if let Some(child) = owner.all(child).next() {
            self.places.insert(field, Place { remedy: remedy.map(String::from), ..child.place() });
        }
    }

    /// Notes the children that have no counterpart.
    fn note_dropped(&mut self, owner: Element<'a>) -> Result<()> {
        for child in owner.children() {
            let why = match child.name() {
                "volatility" if owner.read("volatility", flag)? == Some(true) => {
                    "ignored; every job and trigger is kept in the store"
                }
                "job-listener" | "job-listener-ref" | "trigger-listener-ref" => {
                    "ignored; a listener is a plugin, which tickcell.toml names"
                }
                _ => continue,
            };
            self.notes.entry(child.name()).or_insert_with(|| child.error(why).to_string());
        }
        Ok(())
    }
}
