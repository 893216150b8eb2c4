//! An export of xxl-job's table `xxl_job_info`. A job's group and its pool are its app's name, and
//! its own name is its handler's.

mod job;
mod table;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use job::NO_TIMEOUT;
use table::Row;
use tickcell_model::{
    AlertSpec, ChannelSpec, Document, EmailAddress, FieldPath, FileError, Key, Manifest,
    ManifestFile, Name, Place, Places, TriggerSpec, Zone, list,
};

use crate::JobFile;

pub(crate) fn convert(
    path: &Path,
    zone: &Zone,
    apps: &BTreeMap<u64, Name>,
) -> Result<JobFile, FileError> {
    let document = Document::read(path)?;
    let rows = table::rows(&document)?;
    let at = |row: &Row, message: String| {
        document.error_at(row.offset, format!("job {}: {message}", row.text("id").unwrap_or("?")))
    };
    let mut import = Import { keys: keys(&rows, apps, &document)?, ..Import::new(zone) };
    let mut places = Places::default();
    for row in &rows {
        let index = import.manifest.jobs.len();
        import.add(row).map_err(|why| at(row, why))?;
        if index < import.manifest.jobs.len() {
            let label = format!("job {}", row.text("id").unwrap_or_default());
            places.insert(
                FieldPath::of("job").join(index),
                Place { offset: row.offset, label, remedy: None },
            );
        }
    }
    for row in &rows {
        import.chain(row).map_err(|why| at(row, why))?;
    }

    let Import { manifest, mut notes, .. } = import;
    notes.sort_by_key(|(row, _)| row.offset);
    let general = manifest.jobs.iter().any(|job| job.limits.timeout == NO_TIMEOUT).then(|| {
        let note =
            format!("every run has a timeout here, so the jobs that had none have {NO_TIMEOUT}");
        FileError::new(path, None, note).to_string()
    });
    let (mut line, mut counted) = (1, 0);
    let notes = notes.into_iter().map(|(row, note)| {
        line += document.text()[std::mem::replace(&mut counted, row.offset)..row.offset]
            .matches('\n')
            .count();
        FileError::new(
            path,
            Some(line),
            format!("job {}: {note}", row.text("id").unwrap_or_default()),
        )
        .to_string()
    });
    let notes = general.into_iter().chain(notes).collect();
    Ok(JobFile { file: ManifestFile::new(document.with_places(places), manifest)?, notes })
}

/// By their ids, for the jobs that can be carried over. Those with one handler add their ids.
fn keys(
    rows: &[Row],
    apps: &BTreeMap<u64, Name>,
    document: &Document,
) -> Result<HashMap<u32, Key>, FileError> {
    let (mut named, mut ids, mut unknown) =
        (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new(), BTreeSet::new());
    for row in rows {
        let mut read = || {
            let (id, group, handler) =
                (row.number("id")?, row.number("job_group")?, row.text("executor_handler")?);
            if id == 0 || group == 0 {
                return Err("its id or its job_group is empty".into());
            } else if !is_bean(row)
                && !row.text("glue_type")?.to_ascii_uppercase().starts_with("GLUE")
            {
                return Err(format!(
                    "its glue_type is {:?}, and not BEAN or GLUE",
                    row.text("glue_type")?
                ));
            } else if !ids.insert(id) {
                return Err(format!("the id {id} comes twice"));
            }
            let app = apps
                .get(&group.into())
                .cloned()
                .or_else(|| row.get("app_name")?.trim().parse().ok());
            match app {
                _ if !is_bean(row) || handler.is_empty() => {}
                Some(app) => {
                    named.entry((app, handler.replace('/', "-"))).or_default().push((id, row))
                }
                None => drop(unknown.insert(format!("--app {group}=NAME"))),
            }
            Ok(())
        };
        read().map_err(|why| document.error_at(row.offset, why))?;
    }
    if !unknown.is_empty() {
        let why = format!(
            "give each executor group's app_name, from the table xxl_job_group, with {}",
            list(unknown)
        );
        return Err(FileError::new(document.path(), None, why));
    }
    let (mut keys, mut taken) = (HashMap::new(), BTreeSet::from_iter(named.keys().cloned()));
    for ((app, handler), jobs) in &named {
        for (id, row) in jobs {
            let mut name = handler.clone();
            while jobs.len() > 1 && !taken.insert((app.clone(), name.clone())) {
                name = format!("{name}-{id}");
            }
            let name = name.parse().map_err(|why| document.error_at(row.offset, why))?;
            keys.insert(*id, Key::new(app, &name));
        }
    }
    Ok(keys)
}

fn is_bean(row: &Row) -> bool {
    row.get("glue_type")
        .is_none_or(|kind| matches!(&*kind.trim().to_ascii_uppercase(), "" | "BEAN"))
}

struct Import<'a> {
    zone: &'a Zone,
    keys: HashMap<u32, Key>,
    manifest: Manifest,
    /// Of each job in the manifest, by its id.
    indices: HashMap<u32, usize>,
    /// By their addresses.
    channels: HashMap<String, Name>,
    notes: Vec<(&'a Row, String)>,
}

impl<'a> Import<'a> {
    fn new(zone: &'a Zone) -> Self {
        let (keys, manifest, indices, channels, notes) = Default::default();
        Self { zone, keys, manifest, indices, channels, notes }
    }

    fn add(&mut self, row: &'a Row) -> Result<(), String> {
        let id = row.number("id")?;
        let Some(key) = self.keys.get(&id) else {
            let why = match is_bean(row) {
                true => "it has no handler",
                false => "GLUE source runs in no sandbox; make it a handler or a Wasm module",
            };
            self.notes.push((row, format!("{:?} is left out, as {why}", row.text("job_desc")?)));
            return Ok(());
        };
        let (mut job, (trigger, note)) = (row.job(key)?, row.trigger(self.zone)?);
        self.notes.extend(note.map(|note| (row, note)));
        job.triggers.extend(trigger);
        job.alert = self
            .channel(row)?
            .map(|to| Box::new(AlertSpec { to: [to].into(), overdue: None, repeat: None }));
        self.indices.insert(id, self.manifest.jobs.len());
        self.manifest.jobs.push(job);
        Ok(())
    }

    /// One for each list of addresses.
    fn channel(&mut self, row: &'a Row) -> Result<Option<Name>, String> {
        let written = row.get("alarm_email").unwrap_or_default().split([',', ';']).map(str::trim);
        let mut email: Vec<EmailAddress> = Vec::new();
        for address in BTreeSet::from_iter(written.filter(|it| !it.is_empty())) {
            match address.parse() {
                Ok(address) => email.push(address),
                Err(_) => self.notes.push((
                    row,
                    format!("{address:?} is left out of its alerts, as it is no e-mail address"),
                )),
            }
        }
        let Some(first) = email.first() else { return Ok(None) };
        let (all, number) = (list(email.iter().map(ToString::to_string)), self.channels.len() + 1);
        if !self.channels.contains_key(&all) {
            let name = if email.len() == 1 {
                first.to_string().replace('/', "-")
            } else {
                format!("e-mail-{number}")
            };
            let name: Name = name.parse().map_err(|why| format!("{why}"))?;
            let (webhook, webhook_secret, format, signing_secret) = Default::default();
            self.manifest.channels.push(ChannelSpec {
                name: name.clone(),
                webhook,
                webhook_secret,
                email,
                format,
                signing_secret,
            });
            self.channels.insert(all.clone(), name);
        }
        Ok(self.channels.get(&all).cloned())
    }

    /// Gives each of a job's children a trigger that fires after it.
    fn chain(&mut self, row: &'a Row) -> Result<(), String> {
        let children = row.get("child_jobid").unwrap_or_default().split([',', '，']).map(str::trim);
        let parent = self.keys.get(&row.number("id")?);
        for child in BTreeSet::from_iter(children.filter(|it| !it.is_empty())) {
            let index = child.parse().ok().and_then(|child| self.indices.get(&child));
            match parent.zip(index) {
                Some((parent, &index)) => {
                    let name = format!("{}-after-{}", self.manifest.jobs[index].name, row.number("id")?).parse().ok();
                    let trigger = TriggerSpec { name, after: Some(parent.clone()), ..TriggerSpec::default() };
                    self.manifest.jobs[index].triggers.push(trigger);
                }
                None => self.notes.push((row, format!("its child {child} does not follow it, as one of the two is not carried over"))),
            }
        }
        Ok(())
    }
}
