//! Forms of argument that several commands take.

use std::{collections::BTreeMap, net::IpAddr, path::Path};

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, json};
use tickcell_client::ClientError;
use tickcell_host::Clock;
use tickcell_model::{
    IpNet, JobDataMap, ManifestFile, ModuleRef, Mount, Name, Pattern, Problem, Refusal, TimeSpan,
    Timestamp, Value, WrittenTime, Zone, api::KeyQuery,
};
use tickcell_quartz::{JobFile, XmlOptions, parse_zone};

#[derive(clap::Args)]
pub(crate) struct Data {
    /// A key of job data. The value is read as JSON if it is that, and otherwise as text
    #[arg(long = "data", value_name = "KEY=VALUE", value_parser = data_entry)]
    pub(crate) entries: Vec<(String, Value)>,
}

impl Data {
    pub(crate) fn into_map(self) -> Result<JobDataMap> {
        Ok(JobDataMap::new(self.entries)?)
    }
}

/// Changes to a map. With none, it is only shown.
#[derive(clap::Args)]
pub(crate) struct Edits {
    /// Set a key. The value is read as JSON if it is that, and otherwise as text
    #[arg(long, value_name = "KEY=VALUE", value_parser = data_entry)]
    set: Vec<(String, Value)>,
    /// Remove a key
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
}

impl Edits {
    pub(crate) fn into_map(self) -> Option<Map<String, Value>> {
        let edits = self.unset.into_iter().map(|key| (key, Value::Null)).chain(self.set);
        Some(edits.collect::<Map<_, _>>()).filter(|edits| !edits.is_empty())
    }
}

/// Which keys to list.
#[derive(clap::Args)]
pub(crate) struct Listing {
    /// Only these groups: etl, 'etl*', '*etl' or '*etl*'
    #[arg(long, value_name = "PATTERN")]
    group: Option<Pattern>,
    /// Only these names
    #[arg(long, value_name = "PATTERN")]
    name: Option<Pattern>,
    /// List no more than this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Listing {
    pub(crate) fn into_query(self) -> (KeyQuery, usize) {
        let query = KeyQuery { group: self.group, name: self.name, ..KeyQuery::default() };
        (query, self.limit.unwrap_or(usize::MAX))
    }
}

/// What Quartz's job XML leaves unsaid.
#[derive(clap::Args)]
pub(crate) struct Xml {
    /// For Quartz's XML: the zone of times that name none [default: this machine's]
    #[arg(long, value_parser = parse_zone)]
    pub(crate) zone: Option<Zone>,
    /// For Quartz's XML: a class's module [default: its last name]
    #[arg(long = "class", value_name = "CLASS=MODULE", value_parser = class)]
    pub(crate) classes: Vec<(String, ModuleRef)>,
}

impl Xml {
    pub(crate) fn options(&self) -> XmlOptions {
        let mut classes: BTreeMap<_, _> = self.classes.iter().cloned().collect();
        classes.values_mut().for_each(|module| module.anchor(Path::new(".")));
        XmlOptions { zone: self.zone.clone(), classes, ..XmlOptions::default() }
    }

    /// Reads a manifest or job XML, and says on stderr what is not carried over.
    pub(crate) fn read(&self, path: &Path) -> Result<ManifestFile> {
        let JobFile { file, notes } = JobFile::read(path, &self.options())?;
        ensure!(
            !file.document.is_toml() || self.zone.is_none() && self.classes.is_empty(),
            "--zone and --class are for Quartz's XML; a manifest names its own zones and modules"
        );
        notes.iter().for_each(crate::output::note);
        Ok(file)
    }
}

pub(crate) fn class(argument: &str) -> Result<(String, ModuleRef), String> {
    let (class, module) = argument.split_once('=').ok_or("write it as CLASS=MODULE")?;
    Ok((class.trim().into(), module.trim().parse()?))
}

/// `[NAME=]DIR[:rw]`. Without a name, it has the folder's own.
pub(crate) fn folder(argument: &str) -> Result<(Name, Mount), String> {
    let (rest, writable) =
        argument.strip_suffix(":rw").map_or((argument, false), |rest| (rest, true));
    let (name, path) = rest.split_once('=').map_or((None, rest), |(name, path)| (Some(name), path));
    let own_name = || {
        Some(
            Path::new(path).canonicalize().unwrap_or(path.into()).file_name()?.to_str()?.to_owned(),
        )
    };
    let name = name.map(String::from).or_else(own_name).ok_or("give it a name, as NAME=DIR")?;
    Ok((name.parse().map_err(|error| format!("{error}"))?, Mount { path: path.into(), writable }))
}

/// A network, or one address.
pub(crate) fn network(argument: &str) -> Result<IpNet, &'static str> {
    let one = || argument.parse::<IpAddr>().map(IpNet::from);
    argument
        .parse()
        .or_else(|_| one())
        .map_err(|_| "write an address, or a network such as 10.1.0.0/16")
}

/// One of the words that a manifest has for this.
pub(crate) fn word<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    tickcell_model::deserialize(json!(text)).map_err(|problem| problem.message)
}

/// Reads options as the manifest's table that has the same keys. Those not given are left out.
pub(crate) fn as_table<T: DeserializeOwned>(mut options: Value) -> Result<T> {
    fn drop_absent(value: &mut Value) {
        let Some(table) = value.as_object_mut() else { return };
        table
            .iter_mut()
            .filter(|(key, _)| *key != "data")
            .for_each(|(_, value)| drop_absent(value));
        table.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    }
    drop_absent(&mut options);
    tickcell_model::deserialize(options).map_err(|problem| anyhow!(as_option(&problem)))
}

/// A problem with a table's key, as one with the option of that name.
pub(crate) fn as_option(Problem { path, message }: &Problem) -> String {
    match path.to_string().split('/').nth(1) {
        // These messages name their offender, which need not have been an option.
        Some("job" | "name") | None => message.clone(),
        Some(key) => format!("--{}: {message}", key.replace('_', "-")),
    }
}

/// The server's refusal of a table that was made from options.
pub(crate) fn blame_options(error: ClientError) -> anyhow::Error {
    match &error {
        ClientError::Refused(Refusal::Invalid(problems)) => {
            anyhow!(problems.iter().map(as_option).collect::<Vec<_>>().join("\n"))
        }
        _ => error.into(),
    }
}

pub(crate) fn data_entry(argument: &str) -> Result<(String, Value), String> {
    let (key, text) = assignment(argument)?;
    // An integer that JSON would round, such as a long account number, is kept as text.
    let is_integer = text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    let json =
        serde_json::from_str(&text).ok().filter(|json: &Value| !(is_integer && json.is_f64()));
    Ok((key, json.unwrap_or(text.into())))
}

pub(crate) fn assignment(argument: &str) -> Result<(String, String), String> {
    let (key, value) = argument.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

/// A time in UTC, or a length of time that counts back from now.
pub(crate) fn past_time(argument: &str) -> Result<Timestamp, String> {
    match argument.parse::<TimeSpan>() {
        Ok(ago) => Ok(Clock::System.now() - ago.duration()),
        Err(_) => (argument.parse::<WrittenTime>())
            .map(|time| time.first_instant(&Zone::UTC))
            .map_err(|error| format!("{error}, or how long ago, such as \"1h\"")),
    }
}
