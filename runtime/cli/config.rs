//! `tickcell.toml`.

use std::{
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroU32,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::Deserialize;
use serde_json::{Map, Value};
use tickcell_host::{Builder, Scheduler};
use tickcell_model::{Document, FieldPath, FileError, JobDataMap, TimeSpan};
use tickcell_quartz::Settings;

use crate::{plugin_config::PluginConfig, quartz_config};

const DEFAULT_PORT: u16 = 7420;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) name: String,
    pub(crate) listen: Listen,
    pub(crate) data_dir: PathBuf,
    pub(crate) store: Option<StoreKind>,
    pub(crate) max_running: NonZeroU32,
    pub(crate) start_delay: TimeSpan,
    pub(crate) standby: bool,
    pub(crate) shutdown_grace: TimeSpan,
    /// Set in the context map of the tenant `default` at each start.
    pub(crate) context: JobDataMap,
    #[serde(rename = "plugin")]
    pub(crate) plugin_tables: Vec<Map<String, Value>>,
    #[serde(skip)]
    pub(crate) plugins: Vec<PluginConfig>,
    /// Why the store that the file names cannot be used.
    #[serde(skip)]
    pub(crate) foreign_store: Option<FileError>,
    /// What in the file has no effect.
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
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

impl Default for Config {
    fn default() -> Self {
        Self {
            name: Builder::DEFAULT_NAME.into(),
            listen: Listen((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()),
            data_dir: "tickcell-data".into(),
            store: None,
            start_delay: TimeSpan::default(),
            standby: false,
            context: JobDataMap::default(),
            max_running: Builder::DEFAULT_MAX_RUNNING,
            shutdown_grace: Builder::DEFAULT_SHUTDOWN_GRACE.into(),
            plugin_tables: Vec::new(),
            plugins: Vec::new(),
            foreign_store: None,
            notes: Vec::new(),
        }
    }
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, FileError> {
        if Settings::is_named(path) {
            return quartz_config::read(path);
        }
        let document = Document::read(path)?;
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

    /// A database of Quartz's is replaced only by a store that was chosen on purpose.
    pub(crate) fn store(&self) -> Result<StoreKind, FileError> {
        match (self.store, &self.foreign_store) {
            (None, Some(error)) => Err(error.clone()),
            (store, _) => Ok(store.unwrap_or(StoreKind::Redb)),
        }
    }

    /// A scheduler with these settings and plugins, but with no store yet.
    pub(crate) fn builder(&self) -> Builder {
        let builder = Scheduler::builder()
            .name(&self.name)
            .max_running(self.max_running)
            .shutdown_grace(self.shutdown_grace.duration());
        self.plugins.iter().cloned().fold(builder, |builder, plugin| plugin.add_to(builder))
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
