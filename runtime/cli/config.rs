//! `tickcell.toml`. This is the one place that names the bundled plugins.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroU32,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::Deserialize;
use serde_json::{Map, Value};
use tickcell_host::{Builder, Scheduler};
use tickcell_job_initializer::{self as job_initializer, JobInitializer};
use tickcell_model::{
    Document, FieldPath, FileError, Problem, TimeSpan, deserialize, did_you_mean,
};

const DEFAULT_PORT: u16 = 7420;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) listen: Listen,
    pub(crate) data_dir: PathBuf,
    pub(crate) store: StoreKind,
    max_running: NonZeroU32,
    pub(crate) shutdown_grace: TimeSpan,
    #[serde(rename = "plugin")]
    plugin_tables: Vec<Map<String, Value>>,
    #[serde(skip)]
    pub(crate) plugins: Vec<PluginConfig>,
}

#[derive(Clone, Copy, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StoreKind {
    /// A file in the data folder
    Redb,
    /// Gone with the process
    Memory,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Listen(pub(crate) SocketAddr);

#[derive(Clone)]
pub(crate) enum PluginConfig {
    JobInitializer(job_initializer::Config),
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: Listen((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()),
            data_dir: "tickcell-data".into(),
            store: StoreKind::Redb,
            max_running: Builder::DEFAULT_MAX_RUNNING,
            shutdown_grace: Builder::DEFAULT_SHUTDOWN_GRACE.into(),
            plugin_tables: Vec::new(),
            plugins: Vec::new(),
        }
    }
}

impl Config {
    pub(crate) fn parse(document: &Document) -> Result<Self, FileError> {
        let mut config: Self = document.parse()?;
        config.data_dir = document.resolve(&config.data_dir);
        for (index, table) in std::mem::take(&mut config.plugin_tables).into_iter().enumerate() {
            let plugin = PluginConfig::parse(table, &document.resolve("")).map_err(|problem| {
                document.explain(&problem.within(&FieldPath::of("plugin").join(index)).into())
            })?;
            config.plugins.push(plugin);
        }
        Ok(config)
    }

    /// A scheduler with these settings and plugins, but with no store yet.
    pub(crate) fn builder(&self) -> Builder {
        let builder = Scheduler::builder()
            .max_running(self.max_running)
            .shutdown_grace(self.shutdown_grace.duration());
        self.plugins.iter().cloned().fold(builder, |builder, plugin| match plugin {
            PluginConfig::JobInitializer(config) => builder.plugin(JobInitializer::new(config)),
        })
    }
}

impl PluginConfig {
    const NAMES: [&str; 1] = [JobInitializer::NAME];

    fn parse(mut table: Map<String, Value>, folder: &Path) -> Result<Self, Problem> {
        let name = table.remove("use");
        let remedy = format!("set use to one of: {}", Self::NAMES.join(", "));
        match name.as_ref().and_then(Value::as_str) {
            Some(JobInitializer::NAME) => {
                let config: job_initializer::Config = deserialize(table)?;
                Ok(Self::JobInitializer(config.relative_to(folder)))
            }
            Some(other) => {
                let hint = did_you_mean(other, Self::NAMES.into_iter(), &remedy);
                Err(FieldPath::of("use").problem(format!("no plugin is named {other:?}; {hint}")))
            }
            None => Err(FieldPath::of("use").problem(format!("no plugin is named; {remedy}"))),
        }
    }
}

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        address.map(Self).ok_or_else(|| {
            format!(
                "{text:?} is not an address; write a host and a port, such as \"127.0.0.1:7420\""
            )
        })
    }
}

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
