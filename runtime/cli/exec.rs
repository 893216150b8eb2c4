//! One run in a scheduler that lives only for it, so that all is as it would be on a server.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    num::NonZeroU32,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use etcetera::BaseStrategy;
use serde::Serialize;
use tickcell_host::{Builder, Scheduler, Tenant};
use tickcell_model::{
    CodeHash, Fuel, Grant, JobDataMap, JobSpec, Key, Limits, Manifest, ModuleRef, Run, RunId, Size,
    Stdout, TimeSpan, api::Apply, printable, read_module,
};

use crate::{
    arguments::{Data, assignment, word},
    output::Output,
    run::{describe, exit_status},
    signals::Signals,
};

const LOG_INTERVAL: Duration = Duration::from_millis(50);
const ONLY_RUN: RunId = RunId(1);

#[derive(clap::Args)]
pub(crate) struct Exec {
    /// A WASI command, or a component of the world tickcell:job
    file: PathBuf,
    #[command(flatten)]
    data: Data,
    /// What a WASI command's stdout is
    #[arg(long, value_name = "log|reply", default_value = "log", value_parser = word::<Stdout>)]
    stdout: Stdout,
    /// The limit on fuel, of which a Wasm instruction takes about one
    #[arg(long, value_name = "N", default_value_t = Limits::default().fuel)]
    fuel: Fuel,
    /// The limit on memory
    #[arg(long, value_name = "SIZE", default_value_t = Limits::default().memory)]
    memory: Size,
    /// The limit on time
    #[arg(long, value_name = "TIME", default_value_t = Limits::default().timeout)]
    timeout: TimeSpan,
    /// An environment variable for the guest
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,
    /// What it may ask of its scheduler, which holds no other job
    #[arg(long, value_name = "read,write", value_delimiter = ',', value_parser = word::<Grant>)]
    scheduler: Vec<Grant>,
    /// The guest's arguments
    #[arg(last = true)]
    args: Vec<String>,
}

#[derive(Serialize)]
struct Executed {
    #[serde(flatten)]
    run: Run,
    data: JobDataMap,
    limits: Limits,
}

impl Exec {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let scheduler = scratch_builder().build().await?;
        let tenant = scheduler.default_tenant();
        let hash = upload(&tenant, &self.file).await?;

        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy();
        let module: ModuleRef = format!("{stem}.wasm").parse().map_err(anyhow::Error::msg)?;
        let files = BTreeMap::from([(module.to_string(), hash)]);
        let limits = Limits { fuel: self.fuel, memory: self.memory, timeout: self.timeout };
        let job = JobSpec {
            data: self.data.into_map()?,
            limits,
            stdout: self.stdout,
            env: self.env.into_iter().collect(),
            args: self.args,
            scheduler: self.scheduler.into_iter().collect(),
            ..JobSpec::new(module.name().clone(), module)
        };
        let key = Key::new(&job.group, &job.name);
        let manifest = Manifest { jobs: vec![job], ..Manifest::default() };
        let applied = tenant.apply(Apply::new("exec".into(), manifest, files)).await;
        applied.map_err(|refusal| {
            anyhow!(refusal.to_string().replace("/job/0/", "").replace("limits/", "--"))
        })?;

        scheduler.start();
        let run = watch(&tenant, &key).await?;
        let executed = Executed { run, data: tenant.job_data(&key).await?, limits };
        output.show(&executed, |text| {
            describe(text, &executed.run, Some(limits));
            text.field("data", serde_json::json!(executed.data));
        })?;
        exit_status(&executed.run)
    }
}

/// A scheduler in memory. Only compiled code outlasts it, in the user's cache folder.
pub(crate) fn scratch_builder() -> Builder {
    let mut builder = Scheduler::builder().max_running(NonZeroU32::MIN);
    if let Ok(base) = etcetera::choose_base_strategy() {
        builder = builder.compiled_dir(base.cache_dir().join("tickcell").join("compiled"));
    }
    builder
}

pub(crate) async fn upload(tenant: &Tenant, file: &Path) -> Result<CodeHash> {
    let code = read_module(file).with_context(|| format!("{}: cannot be read", file.display()))?;
    tenant.upload(code).await.with_context(|| file.display().to_string())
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
