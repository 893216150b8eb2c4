use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use serde::{Serialize, de::IgnoredAny};
use tickcell_host::{Clock, Tenant, WasmPlugin};
use tickcell_model::{Calendars, Document, FieldPath, ManifestFile, ModuleRef, Problems};
use tickcell_quartz::Settings;

use crate::{
    arguments::Xml,
    config::Config,
    exec::{scratch_builder, upload},
    output::{Output, note, plural},
    plugin_config::PluginKind,
};

#[derive(clap::Args)]
pub(crate) struct Check {
    /// A manifest, Quartz's job XML, a server config, quartz.properties or a .wasm file
    file: PathBuf,
    #[command(flatten)]
    xml: Xml,
}

#[derive(Default, Serialize)]
struct Checked {
    jobs: usize,
    triggers: usize,
    modules: usize,
    /// Those of the files so far.
    #[serde(skip)]
    calendars: Calendars,
}

impl Check {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let tenant = scratch_builder().build().await?.default_tenant();
        let mut checked = Checked::default();
        if self.file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("wasm")) {
            upload(&tenant, &self.file).await?;
            checked.modules = 1;
        } else if self.is_config() {
            checked.add_config(&tenant, Config::read(&self.file)?).await?;
        } else {
            let mapped: Vec<_> = self.xml.classes.iter().map(|(_, module)| module).collect();
            checked.add(&tenant, &self.xml.read(&self.file)?, &mapped).await?;
        }
        output.show(&checked, |text| {
            let Checked { jobs, triggers, modules, .. } = checked;
            let parts =
                [plural(jobs, "job"), plural(triggers, "trigger"), plural(modules, "module")];
            text.line(format_args!("{} is valid: {}", self.file.display(), parts.join(", ")));
        })
    }

    fn is_config(&self) -> bool {
        let keys = || Document::read(&self.file)?.parse::<BTreeMap<String, IgnoredAny>>();
        let is_of_a_manifest = |key: &String| {
            ["job", "trigger", "calendar", "channel"]
                .iter()
                .any(|table| key.to_lowercase().starts_with(table))
        };
        Settings::is_named(&self.file)
            || self.file.ends_with("tickcell.toml")
            || keys().is_ok_and(|keys| !keys.keys().any(is_of_a_manifest))
    }
}

impl Checked {
    async fn add_config(&mut self, tenant: &Tenant, config: Config) -> Result<()> {
        config.notes.iter().for_each(note);
        config.store()?;
        config.read_tls()?;
        for plugin in config.plugins {
            match plugin.kind {
                PluginKind::JobInitializer(config) => {
                    let mapped: Vec<_> = config.classes.values().collect();
                    for path in config.files.iter().filter(|path| !config.does_without(path)) {
                        let read = config.read(path)?;
                        read.notes.iter().for_each(note);
                        self.add(tenant, &read.file, &mapped).await?;
                    }
                }
                PluginKind::Wasm(config) => {
                    WasmPlugin::new(config)
                        .check(tenant)
                        .await
                        .map_err(anyhow::Error::from_boxed)?;
                    self.modules += 1;
                }
                PluginKind::Alerts(config) => config.check().map_err(anyhow::Error::from_boxed)?,
                PluginKind::HistoryLog(_) => {}
            }
        }
        Ok(())
    }

    /// `mapped` has the modules that classes were mapped to.
    async fn add(
        &mut self,
        tenant: &Tenant,
        file: &ManifestFile,
        mapped: &[&ModuleRef],
    ) -> Result<()> {
        let explain = |problems| file.document.explain(&problems);
        let schedules = file.declarations.schedules(&mut self.calendars, Clock::System.now());
        self.triggers += schedules.map_err(explain)?.len();
        // With no server to ask, only a module that was named on purpose is taken on trust.
        let mut problems = Problems::default();
        for (index, job) in
            file.manifest.jobs.iter().enumerate().filter(|_| !file.document.is_toml())
        {
            if matches!(&job.module, Some(module @ ModuleRef::Uploaded { .. }) if !mapped.contains(&module))
            {
                problems.add(
                    FieldPath::of("job").join(index).join("module"),
                    "it has no module; supply one",
                );
            }
        }
        problems.or(()).map_err(explain)?;
        tenant.check_modules(file).await?;
        self.jobs += file.declarations.jobs.len();
        self.modules += file.module_files().len();
        Ok(())
    }
}
