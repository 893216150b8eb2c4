//! A server's config from `quartz.properties`.

use std::path::Path;

use tickcell_history_log::{self as history_log, Subject};
use tickcell_job_initializer as job_initializer;
use tickcell_model::{EventFilter, FileError, JobDataMap};
use tickcell_quartz::{JobFiles, JobStore, Plugin, Settings};

use crate::{
    config::Config,
    plugin_config::{PluginConfig, PluginKind},
    store::StoreKind,
};

pub(crate) fn read(path: &Path) -> Result<Config, FileError> {
    let (settings, default) = (Settings::read(path)?, Config::default());
    let context = settings.context.into_iter().map(|(key, value)| (key, value.into()));
    let ignored = |key| FileError::new(path, None, format!("{key} is ignored")).to_string();
    Ok(Config {
        name: settings.name.unwrap_or(default.name),
        data_dir: path.with_file_name(default.data_dir),
        store: (settings.store == JobStore::Memory).then_some(StoreKind::Memory),
        foreign_store: if let JobStore::Foreign(error) = settings.store {
            Some(error)
        } else {
            None
        },
        max_running: settings.max_running.unwrap_or(default.max_running),
        shutdown_grace: settings.shutdown_grace.unwrap_or(default.shutdown_grace),
        context: JobDataMap::new(context.collect())
            .map_err(|why| FileError::new(path, None, why))?,
        plugins: settings.plugins.into_iter().map(plugin).collect(),
        notes: settings.ignored.iter().map(ignored).collect(),
        ..default
    })
}

fn plugin(plugin: Plugin) -> PluginConfig {
    let history = |subject| {
        PluginKind::HistoryLog(history_log::Config { of: [subject].into(), ..Default::default() })
    };
    let kind = match plugin {
        Plugin::JobHistory => history(Subject::Jobs),
        Plugin::TriggerHistory => history(Subject::Triggers),
        Plugin::JobFiles(JobFiles {
            files,
            scan_interval,
            fail_on_missing,
            keep_existing,
            misfire_threshold,
        }) => PluginKind::JobInitializer(job_initializer::Config {
            files,
            scan_interval,
            fail_on_missing,
            keep_existing,
            misfire_threshold,
            ..Default::default()
        }),
    };
    PluginConfig { kind, filter: EventFilter::default() }
}
