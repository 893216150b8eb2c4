//! One run in a scheduler that lives only for it, so that all is as it would be on a server.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    num::NonZeroU32,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use serde::Serialize;
use serde_json::{Map, json};
use tickcell_host::{Builder, Scheduler, Tenant};
use tickcell_model::{
    CodeHash, IpNet, JobDataMap, JobSpec, Key, Manifest, Mount, Name, Run, RunId, Shards,
    api::Apply, printable,
};

use crate::{
    arguments::{folder, network},
    connect::variable,
    job_options::{JobOptions, as_options},
    output::Output,
    project::ProjectJob,
    run::{describe, exit_status},
    signals::Signals,
    upload,
};

const LOG_INTERVAL: Duration = Duration::from_millis(50);
const ONLY_RUN: RunId = RunId(1);

#[derive(clap::Args)]
pub(crate) struct Exec {
    /// A WASI command, or a component of the world tickcell:job [default: the project that you are
    /// in, with its manifest's settings]
    file: Option<PathBuf>,
    /// Which of that manifest's jobs, if it has several
    #[arg(long, conflicts_with = "file")]
    name: Option<Key>,
    /// A folder that the guest finds at /NAME. It is read-only without :rw
    #[arg(long = "dir", value_name = "[NAME=]DIR[:rw]", value_parser = folder)]
    folders: Vec<(Name, Mount)>,
    /// Addresses that are not public, and that it may reach all the same, such as 127.0.0.1
    #[arg(long = "allow-network", value_name = "CIDR", value_parser = network)]
    networks: Vec<IpNet>,
    #[command(flatten)]
    job: JobOptions,
}

#[derive(Serialize)]
struct Executed {
    #[serde(flatten)]
    run: Run,
    data: JobDataMap,
}

impl Exec {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let mut mounts = BTreeMap::from_iter(self.folders);
        for mount in mounts.values_mut() {
            mount.path = std::path::absolute(&mount.path)?;
        }
        let grants = Map::from_iter([
            ("mounts".into(), json!(mounts)),
            ("allow_networks".into(), json!(self.networks)),
        ]);
        let (declared, file) = match self.file {
            Some(file) => (None, file),
            None => ProjectJob::find(self.name.as_ref()).map(|it| (Some(it.spec), it.file))?,
        };
        let module = upload::module_of(&file)?;
        let job = declared.unwrap_or_else(|| JobSpec::new(module.name().clone(), module.clone()));
        // It runs once, and now.
        let job = JobSpec {
            module: Some(module.clone()),
            run_on: None,
            shards: Shards::default(),
            triggers: Vec::new(),
            retry: None,
            alert: None,
            durable: true,
            ..job
        };
        let mut job = self.job.lay_over(job)?;
        if let Some(name) = job.mounts.iter().find(|name| !mounts.contains_key(name)) {
            bail!("the job has the folder {name}; give it one here, with --dir {name}=DIR");
        }
        job.mounts = mounts.into_keys().collect();

        let scheduler = scratch_builder().build().await?;
        scheduler.set_tenant(&Name::DEFAULT_TENANT, grants).await.map_err(as_options)?;
        let tenant = scheduler.default_tenant();
        for name in &job.secrets {
            let unset = || format!("the job has the secret {name}; set the variable {name} first");
            tenant.set_secret(name, &variable(name.as_str()).with_context(unset)?).await?;
        }
        let files = BTreeMap::from([(module.to_string(), upload(&tenant, &file).await?)]);
        let key = Key::new(&job.group, &job.name);
        let manifest = Manifest { jobs: vec![job], ..Manifest::default() };
        tenant.apply(Apply::new("exec".into(), manifest, files)).await.map_err(as_options)?;

        scheduler.start();
        let run = watch(&tenant, &key).await?;
        let executed = Executed { run, data: tenant.job_data(&key).await? };
        output.show(&executed, |text| {
            describe(text, &executed.run);
            text.field("data", serde_json::json!(executed.data));
        })?;
        exit_status(&executed.run)
    }
}

/// A scheduler in memory. Only compiled code outlasts it, in the user's cache folder.
pub(crate) fn scratch_builder() -> Builder {
    let builder = Scheduler::builder().max_running(NonZeroU32::MIN);
    compiled_dir().into_iter().fold(builder, Builder::compiled_dir)
}

pub(crate) fn compiled_dir() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("tickcell").join("compiled"))
}

pub(crate) async fn upload(tenant: &Tenant, file: &Path) -> Result<CodeHash> {
    tenant.upload(upload::read(file)?).await.with_context(|| file.display().to_string())
}

/// Fires the job, copies its log to stderr as it grows, and interrupts it at Ctrl-C.
async fn watch(tenant: &Tenant, job: &Key) -> Result<Run> {
    let mut signals = Signals::new()?;
    let mut firing = pin!(tenant.fire_and_wait(job, JobDataMap::default()));
    let mut printed = 0;
    loop {
        let ended = tokio::select! {
            run = &mut firing => Some(run?),
            () = signals.next() => tenant.interrupt_job(job).await.map(|_| None)?,
            () = tokio::time::sleep(LOG_INTERVAL) => None,
        };
        for line in tenant.log(ONLY_RUN, printed).await.map(|log| log.lines).unwrap_or_default() {
            writeln!(io::stderr(), "{}", printable(&crate::run::log_text(&line)))?;
            printed = line.number;
        }
        if let Some(run) = ended {
            return Ok(run);
        }
    }
}
