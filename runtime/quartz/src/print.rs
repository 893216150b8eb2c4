//! A converted manifest, written for the person who will keep it.

use std::collections::BTreeSet;

use tickcell_model::{JobSpec, TriggerSpec, api::IfExists, printable};
use toml::{Table, Value, ser::Error};

use crate::JobFile;

/// These lead, in this order, and the other keys follow by alphabet.
const FIRST_KEYS: [&str; 19] = [
    "name",
    "group",
    "job",
    "description",
    "module",
    "handler",
    "param",
    "run_on",
    "after",
    "cron",
    "every",
    "at",
    "calendar_interval",
    "times",
    "zone",
    "start",
    "start_after",
    "end",
    "misfire",
];

impl JobFile {
    /// The notes, what the file said about applying it, and the calendars that it only names.
    pub fn import_notes(&self) -> Vec<String> {
        let options = &self.file.options;
        let deletes = (options.prune_jobs.is_some() || options.prune_triggers.is_some()).then_some(
            "a manifest has no delete commands; `tickcell apply --prune` does their work",
        );
        let keeps = (options.if_exists != IfExists::Replace)
            .then_some("this file overwrites nothing, but a manifest updates the jobs that exist");
        let declared = &self.file.declarations;
        let mut calendars: BTreeSet<_> =
            declared.all_triggers().filter_map(|trigger| trigger.spec.calendar.as_ref()).collect();
        declared.calendars.iter().for_each(|calendar| _ = calendars.remove(&calendar.name));
        let calendars = calendars.iter().map(|name| {
            format!(
                "it does not say what the calendar {:?} excludes; add its [[calendar]] table",
                name.as_str()
            )
        });
        let path = self.file.document.path().display();
        let own = deletes.into_iter().chain(keeps).map(String::from).chain(calendars);
        self.notes.iter().cloned().chain(own.map(|note| format!("{path}: {note}"))).collect()
    }

    /// The manifest under its notes. It spells out each setting whose default is not Quartz's.
    pub fn to_toml(&self) -> Result<String, Error> {
        let manifest = &self.file.manifest;
        let notes = self.import_notes().into_iter().map(|note| format!("# {}\n", printable(&note)));
        let mut sections = vec![notes.collect::<String>()];
        for calendar in &manifest.calendars {
            sections.push(section("calendar", Table::try_from(calendar)?));
        }
        for channel in &manifest.channels {
            let mut table = Table::try_from(channel)?;
            table.remove("format");
            sections.push(section("channel", table));
        }
        for job in &manifest.jobs {
            let mut table = Table::try_from(JobSpec { triggers: Vec::new(), ..job.clone() })?;
            table.remove("stdout");
            if let Some(Value::Table(limits)) =
                table.get_mut("limits").filter(|_| job.handler.is_some())
            {
                limits.retain(|key, _| key == "timeout");
            }
            sections.push(section("job", table));
            for trigger in &job.triggers {
                sections.push(section("job.trigger", trigger_table(trigger)?));
            }
        }
        for trigger in &manifest.triggers {
            sections.push(section("trigger", trigger_table(trigger)?));
        }
        Ok(sections.join("\n").trim_start().into())
    }
}

fn trigger_table(trigger: &TriggerSpec) -> Result<Table, Error> {
    let mut table = Table::try_from(trigger)?;
    table.insert("misfire".into(), Value::try_from(trigger.misfire)?);
    if trigger.zone.is_some() {
        table.insert("dst_gap".into(), Value::try_from(trigger.dst_gap)?);
    }
    Ok(table)
}

fn section(header: &str, table: Table) -> String {
    let mut entries: Vec<_> = table.into_iter().collect();
    entries.sort_by_key(|(key, _)| {
        FIRST_KEYS.iter().position(|first| first == key).unwrap_or(usize::MAX)
    });
    let lines: String = entries.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    format!("[[{header}]]\n{lines}")
}
