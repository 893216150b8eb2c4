//! A `[[plugin]]` table. This is the one place that names the bundled plugins.

use std::path::Path;

use serde_json::{Map, Value};
use tickcell_alerts::{self as alerts, Alerts};
use tickcell_history_log::{self as history_log, HistoryLog};
use tickcell_host::{Builder, WasmPlugin, WasmPluginConfig};
use tickcell_job_initializer::{self as job_initializer, JobInitializer};
use tickcell_model::{EventFilter, FieldPath, Problem, deserialize, did_you_mean};

const NAMES: [&str; 3] = [JobInitializer::NAME, HistoryLog::NAME, Alerts::NAME];

#[derive(Clone)]
pub(crate) struct PluginConfig {
    pub(crate) kind: PluginKind,
    pub(crate) filter: EventFilter,
}

#[derive(Clone)]
pub(crate) enum PluginKind {
    JobInitializer(job_initializer::Config),
    HistoryLog(history_log::Config),
    Alerts(Box<alerts::Config>),
    Wasm(WasmPluginConfig),
}

impl PluginConfig {
    /// Its paths start from `folder`.
    pub(crate) fn parse(mut table: Map<String, Value>, folder: &Path) -> Result<Self, Problem> {
        let filter = table.remove("match").map(deserialize).transpose();
        let filter = filter.map_err(|problem| problem.within(&FieldPath::of("match")))?;
        let remedy = format!(
            "set use to one of: {}; or set module to a Wasm plugin's path",
            NAMES.join(", ")
        );
        let refuse = |message| Err(FieldPath::of("use").problem(message));
        let name = table.remove("use");
        let kind = match name.as_ref().map(|name| name.as_str().unwrap_or_default()) {
            Some(JobInitializer::NAME) => PluginKind::JobInitializer(
                deserialize::<job_initializer::Config>(table)?.relative_to(folder),
            ),
            Some(HistoryLog::NAME) => PluginKind::HistoryLog(deserialize(table)?),
            Some(Alerts::NAME) if filter.is_some() => {
                return Err(FieldPath::of("match")
                    .problem("each job's alert says who is told; remove this"));
            }
            Some(Alerts::NAME) => {
                PluginKind::Alerts(deserialize::<alerts::Config>(table)?.relative_to(folder).into())
            }
            Some(other) => {
                let hint = did_you_mean(other, NAMES.into_iter(), &remedy);
                return refuse(format!("no plugin is named {other:?}; {hint}"));
            }
            None if table.contains_key("module") => {
                let config: WasmPluginConfig = deserialize(table)?;
                PluginKind::Wasm(WasmPluginConfig { module: folder.join(&config.module), ..config })
            }
            None => return refuse(format!("no plugin is named; {remedy}")),
        };
        Ok(Self { kind, filter: filter.unwrap_or_default() })
    }

    pub(crate) fn alerts() -> Self {
        Self { kind: PluginKind::Alerts(Box::default()), filter: EventFilter::default() }
    }

    pub(crate) fn is_alerts(&self) -> bool {
        matches!(self.kind, PluginKind::Alerts(_))
    }

    pub(crate) fn add_to(self, builder: Builder) -> Builder {
        let Self { kind, filter } = self;
        match kind {
            PluginKind::JobInitializer(config) => {
                builder.plugin_matching(JobInitializer::new(config), filter)
            }
            PluginKind::HistoryLog(config) => {
                builder.plugin_matching(HistoryLog::new(config), filter)
            }
            PluginKind::Alerts(config) => builder.plugin(Alerts::new(*config)),
            PluginKind::Wasm(config) => builder.plugin_matching(WasmPlugin::new(config), filter),
        }
    }
}
