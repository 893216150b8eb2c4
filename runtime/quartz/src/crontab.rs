//! A crontab's schedules. Its commands cannot run in the sandbox, so each job names a module that
//! is yet to be supplied, and has its command as its description.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use tickcell_model::{
    Cron, Document, FieldPath, FileError, JobDataMap, JobSpec, Manifest, ManifestFile, Misfire,
    Overlap, Place, Places, Size, TimeSpan, Timestamp, TriggerSpec, Zone, shorten,
};

use crate::{JobFile, parse_zone, value::number};

/// Each job gets a copy of the variables above it, so size alone would not bound the result.
const MAX_LINES: usize = 10_000;
const MAX_VARIABLES: Size = Size::kib(16);
const MAX_SIZE: Size = Size::mib(1);
/// Programs that only run another, after which a job should not be named.
const LAUNCHERS: [&str; 16] = [
    "bash", "env", "exec", "flock", "ionice", "java", "nice", "node", "nohup", "perl", "php",
    "python", "ruby", "sh", "sudo", "timeout",
];

pub(crate) fn convert(path: &Path, zone: &Zone) -> Result<JobFile, FileError> {
    let bytes = Document::read_bytes(path, MAX_SIZE)?;
    let text = Document::decode(path, &bytes, encoding_rs::UTF_8)?.text().replace("\r\n", "\n");
    let document = Document::new(path, text.replace('\r', "\n"));
    let mut reader = Reader {
        has_users: has_users(&document),
        machine_zone: zone,
        zone: zone.clone(),
        jitter: None,
        env: BTreeMap::new(),
        names: HashMap::new(),
    };
    let (mut manifest, mut places, mut notes) =
        (Manifest::default(), Places::default(), Vec::new());
    let mut offset = 0;
    for (index, line) in document.text().split('\n').enumerate() {
        let at_line = |message: String| FileError::new(path, Some(index + 1), message);
        if index > MAX_LINES {
            return Err(at_line(format!("a crontab is limited to {MAX_LINES} lines; split it")));
        }
        let (job, note) = reader.line(line.trim()).map_err(at_line)?;
        notes.extend(note.map(|note| at_line(note).to_string()));
        if let Some(job) = job {
            let place =
                Place { offset, label: format!("job {:?}", job.name.as_str()), remedy: None };
            places.insert(FieldPath::of("job").join(manifest.jobs.len()), place);
            manifest.jobs.push(job);
        }
        offset += line.len() + 1;
    }
    if !manifest.jobs.is_empty() {
        let note = "no command is carried over, nor a user to run it as; each is in its job's \
                    description, and the job names a Wasm module for you to supply";
        notes.insert(0, FileError::new(path, None, note).to_string());
    }
    Ok(JobFile { file: ManifestFile::new(document.with_places(places), manifest)?, notes })
}

/// What the lines so far have set.
struct Reader<'a> {
    has_users: bool,
    machine_zone: &'a Zone,
    zone: Zone,
    jitter: Option<TimeSpan>,
    env: BTreeMap<String, String>,
    /// How often each name was given out.
    names: HashMap<String, usize>,
}

impl Reader<'_> {
    /// The line's job, and a note on what it lacks.
    fn line(&mut self, line: &str) -> Result<(Option<JobSpec>, Option<String>), String> {
        if line.is_empty() || line.starts_with('#') {
            return Ok((None, None));
        }
        if let Some((name, value)) = assignment(line) {
            return Ok((None, self.variable(name, value)?));
        }
        let (schedule, command) = split_entry(line);
        let first_word = command.split_whitespace().next().ok_or_else(|| {
            format!(
                "{:?} is neither a variable nor five time fields and a command",
                shorten(line, 80)
            )
        })?;
        if first_word.chars().all(|c| c.is_ascii_digit() || "*?/,-".contains(c))
            || is_weekdays(first_word)
        {
            return Err(format!(
                "{:?} is a sixth time field; a crontab has five, with no second or year",
                shorten(first_word, 80)
            ));
        }
        let trigger = self.trigger(schedule)?;
        let note = trigger.is_none().then(|| {
            format!("{schedule:?} names no time that will come, so its job has no trigger; run it with `tickcell job fire`")
        });
        Ok((Some(JobSpec { triggers: trigger.into_iter().collect(), ..self.job(command)? }), note))
    }

    fn variable(&mut self, name: &str, value: &str) -> Result<Option<String>, String> {
        match name {
            "CRON_TZ" if value.is_empty() => self.zone = self.machine_zone.clone(),
            "CRON_TZ" => self.zone = parse_zone(value)?,
            "RANDOM_DELAY" => {
                let minutes = u64::from(number::<u32>(value, "a number of minutes")?);
                self.jitter = (minutes > 0).then(|| TimeSpan::from_secs(minutes * 60));
            }
            "MAILTO" | "MAILFROM" | "CONTENT_TYPE" | "CONTENT_TRANSFER_ENCODING" => {
                return Ok(Some(format!("{name} is ignored; a run's output goes to its log")));
            }
            "SHELL" | "PATH" | "HOME" | "START_HOURS_RANGE" => {
                return Ok(Some(format!("{name} is ignored; a job has no shell and no files")));
            }
            _ => drop(self.env.insert(name.into(), value.into())),
        }
        if self.env.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
            > MAX_VARIABLES.bytes()
        {
            return Err(format!("a crontab's variables are limited to {MAX_VARIABLES} in all"));
        }
        let tz = "TZ goes to the jobs and moves no schedule, as in Debian's cron; CRON_TZ does";
        Ok((name == "TZ").then(|| tz.into()))
    }

    /// `None` for `@reboot`, and for a day such as 31 February, with which people turn a line off.
    fn trigger(&self, schedule: &str) -> Result<Option<TriggerSpec>, String> {
        if schedule.eq_ignore_ascii_case("@reboot") {
            return Ok(None);
        }
        let trigger = TriggerSpec {
            cron: Some(schedule.parse::<Cron>().map_err(|error| error.to_string())?),
            zone: Some(self.zone.clone()),
            jitter: self.jitter,
            misfire: Misfire::Skip,
            ..TriggerSpec::default()
        };
        let schedule = trigger.schedule().map_err(|problem| problem.message)?;
        Ok(schedule.ever_fires(Timestamp::from_seconds(0)).then_some(trigger))
    }

    /// Like cron, it lets runs overlap, and repeats none that was cut off.
    fn job(&mut self, command: &str) -> Result<JobSpec, String> {
        let (command, input) = split_input(command);
        let program = if self.has_users { split_words(&command, 1).1 } else { &command };
        let program = program_name(program);
        let count = self.names.entry(program.to_lowercase()).or_default();
        *count += 1;
        // A program's name has no dot, so this is no other program's.
        let name = if *count == 1 { program } else { format!("{program}.{count}") };
        let module = Some(format!("{name}.wasm").parse()?);
        let data = JobDataMap::default().with(input.map(|input| ("stdin", input.into())));
        Ok(JobSpec {
            description: command,
            data: data.map_err(|error| error.to_string())?,
            env: self.env.clone(),
            overlap: Overlap::Allow,
            recover: false,
            ..JobSpec::new(name.parse().map_err(|error| format!("{error}"))?, module)
        })
    }
}

/// Whether it is a system crontab, with a user before each command. Only jobs' names depend on it.
fn has_users(document: &Document) -> bool {
    let path = std::path::absolute(document.path()).unwrap_or_default();
    let mut entries = document.text().lines().map(str::trim).filter(|line| !line.starts_with('#'));
    path.ends_with("etc/crontab")
        || path.parent().is_some_and(|folder| folder.ends_with("cron.d"))
        || entries.any(|line| split_words(split_entry(line).1, 1).0 == "root")
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let (name, value) = (unquoted(name), unquoted(value));
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    (is_name && !name.contains(char::is_whitespace)).then_some((name, value))
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\'']
        .iter()
        .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text)
}

/// The schedule, and the rest. A leading `-` only keeps cronie from logging the line.
fn split_entry(line: &str) -> (&str, &str) {
    let line = line.strip_prefix('-').unwrap_or(line).trim_start();
    split_words(line, if line.starts_with('@') { 1 } else { 5 })
}

/// The first `count` words, and the rest with its spacing.
fn split_words(text: &str, count: usize) -> (&str, &str) {
    let rest = (0..count).fold(text, |rest, _| {
        rest.split_once(char::is_whitespace).map_or("", |(_, rest)| rest.trim_start())
    });
    (text[..text.len() - rest.len()].trim_end(), rest)
}

fn is_weekdays(word: &str) -> bool {
    word.split([',', '-'])
        .all(|day| day.len() == 3 && day.parse::<tickcell_model::Weekday>().is_ok())
}

/// The first `%` with no backslash ends the command. The rest is its input, with `%` for newlines.
fn split_input(command: &str) -> (String, Option<String>) {
    let parts: Vec<String> = command.split("\\%").map(|part| part.replace('%', "\n")).collect();
    match parts.join("%").split_once('\n') {
        Some((command, input)) => (command.trim_end().into(), Some(input.into())),
        None => (parts.join("%"), None),
    }
}

/// Such as `backup`, for `cd /srv && nice python3 ./backup.py --all`.
fn program_name(command: &str) -> String {
    let is_preamble = |step: &&str| {
        matches!(step.split_whitespace().next(), None | Some("cd" | "test" | "[" | "." | "sleep"))
    };
    let mut steps = command.split(['&', '|', ';', '(', '{']);
    let words = steps.find(|step| !is_preamble(step)).unwrap_or_default().split_whitespace();
    let words = words.filter(|word| {
        !word.starts_with('-') && !word.contains(['=', '>']) && !word.ends_with(".lock")
    });
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let mut stems = words.map(|word| {
        let file = word.rsplit('/').next().unwrap_or(word);
        file.chars().take_while(|&c| c != '.').filter(is_kept).take(40).collect::<String>()
    });
    let is_program = |stem: &String| {
        let unversioned = stem.trim_end_matches(|c: char| c.is_ascii_digit());
        !unversioned.is_empty() && !LAUNCHERS.contains(&unversioned)
    };
    stems.find(is_program).unwrap_or_else(|| "job".into())
}
