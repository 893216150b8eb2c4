//! `tickcell.toml`.

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    num::NonZeroU32,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::Deserialize;
use serde_json::{Map, Value};
use tickcell_host::{Builder, CompileLimits, Scheduler};
use tickcell_model::{
    Document, FieldPath, FileError, JobDataMap, Limits, Name, Problem, Size, TenantDef, TimeSpan,
    Timestamp,
};
use tickcell_quartz::Settings;
use tickcell_server::{Server, Tls};

use crate::{
    logging::Logging,
    plugin_config::PluginConfig,
    quartz_config,
    store::{ClusterConfig, StoreKind},
};

const DEFAULT_PORT: u16 = 7420;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) name: String,
    pub(crate) listen: Listen,
    pub(crate) data_dir: PathBuf,
    pub(crate) store: Option<StoreKind>,
    pub(crate) cluster: ClusterConfig,
    pub(crate) max_running: NonZeroU32,
    pub(crate) max_memory: Size,
    pub(crate) compile: CompileLimits,
    pub(crate) log: Logging,
    pub(crate) tls: Option<TlsFiles>,
    pub(crate) client_timeout: TimeSpan,
    /// Each is created at the start if need be, and given these of its settings.
    #[serde(rename = "tenant")]
    pub(crate) tenants: BTreeMap<Name, Map<String, Value>>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of certificate and key")]
pub(crate) struct TlsFiles {
    certificate: PathBuf,
    key: PathBuf,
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
            cluster: ClusterConfig::default(),
            start_delay: TimeSpan::default(),
            standby: false,
            max_memory: Builder::DEFAULT_MAX_MEMORY,
            compile: CompileLimits::default(),
            log: Logging::default(),
            tls: None,
            client_timeout: Server::DEFAULT_PATIENCE.into(),
            tenants: BTreeMap::new(),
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
        if let Some(TlsFiles { certificate, key }) = &mut config.tls {
            (*certificate, *key) = (document.resolve(&certificate), document.resolve(&key));
        }
        config
            .check_limits()
            .and(config.cluster.check())
            .map_err(|problem| document.explain(&problem.into()))?;
        for (name, settings) in &mut config.tenants {
            let mounts =
                settings.get_mut("mounts").and_then(Value::as_object_mut).into_iter().flatten();
            for path in mounts.filter_map(|(_, mount)| mount.get_mut("path")) {
                let absolute =
                    path.as_str().and_then(|path| std::path::absolute(document.resolve(path)).ok());
                *path = absolute.map_or(path.take(), |path| path.to_string_lossy().into());
            }
            let checked = TenantDef::check_name(name)
                .and(TenantDef::new(name.clone(), Timestamp::MIN).patched(settings.clone()));
            checked.map_err(|problem| {
                document.explain(&problem.within(&FieldPath::of("tenant").join(name)).into())
            })?;
        }
        for (index, table) in std::mem::take(&mut config.plugin_tables).into_iter().enumerate() {
            let plugin = PluginConfig::parse(table, &document.resolve("")).map_err(|problem| {
                document.explain(&problem.within(&FieldPath::of("plugin").join(index)).into())
            })?;
            if plugin.is_alerts() && config.plugins.iter().any(PluginConfig::is_alerts) {
                let message = "with this plugin twice, each alert would come twice; merge the two";
                return Err(
                    document.explain(&FieldPath::of("plugin").join(index).problem(message).into())
                );
            }
            config.plugins.push(plugin);
        }
        Ok(config)
    }

    /// Someone who writes 0 means no limit, and a bare number of bytes was meant as megabytes.
    fn check_limits(&self) -> Result<(), Problem> {
        let compile = |key| FieldPath::of("compile").join(key);
        let (time, size) = ("\"1m\"", "\"2GiB\"");
        let limits = [
            (FieldPath::of("client_timeout"), self.client_timeout.duration().is_zero(), time),
            (FieldPath::of("max_memory"), self.max_memory < Limits::MIN_MEMORY, size),
            (compile("timeout"), self.compile.timeout.duration().is_zero(), time),
            (compile("memory"), self.compile.memory < Limits::MIN_MEMORY, size),
        ];
        match limits.into_iter().find(|(_, is_too_low, _)| *is_too_low) {
            Some((path, _, example)) => {
                Err(path
                    .problem(format!("nothing can keep to this limit; raise it, as to {example}")))
            }
            None => Ok(()),
        }
    }

    /// A database of Quartz's is replaced only by a store that was chosen on purpose.
    pub(crate) fn store(&self) -> Result<StoreKind, FileError> {
        match (self.store.clone(), &self.foreign_store) {
            (None, Some(error)) => Err(error.clone()),
            (store, _) => Ok(store.unwrap_or(StoreKind::Redb)),
        }
    }

    pub(crate) fn read_tls(&self) -> Result<Option<Tls>, FileError> {
        self.tls.as_ref().map(|files| Tls::read(&files.certificate, &files.key)).transpose()
    }

    /// A scheduler with these settings and plugins, but with no store yet.
    pub(crate) fn builder(&self) -> Builder {
        let builder = Scheduler::builder()
            .name(&self.name)
            .context(self.context.iter().map(|(key, value)| (key.to_owned(), value.clone())))
            .max_running(self.max_running)
            .max_memory(self.max_memory)
            .shutdown_grace(self.shutdown_grace.duration());
        let tenants = self.tenants.clone().into_iter();
        let builder =
            tenants.fold(builder, |builder, (name, settings)| builder.tenant(name, settings));
        // Without it, a job's alerts would wait for ever.
        let has_alerts = self.plugins.iter().any(PluginConfig::is_alerts);
        let plugins = self.plugins.iter().cloned().chain((!has_alerts).then(PluginConfig::alerts));
        plugins.fold(builder, |builder, plugin| plugin.add_to(builder))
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
