//! From a Wasm file to a scheduled job, in one command.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use serde::Serialize;
use tickcell_client::{Client, ClientError};
use tickcell_model::{
    CodeHash, Cron, JobSpec, Key, Manifest, ModuleRef, Name, Refusal, TimeSpan, Timestamp,
    TriggerSpec, WrittenTime, Zone,
    api::{Apply, TriggerDetail},
};

use crate::{
    connect::Remote,
    job_options::{JobOptions, as_options},
    output::Output,
    project::ProjectJob,
    upload,
};

const SOURCE: &str = "deploy";
const TIMES_SHOWN: usize = 3;

#[derive(clap::Args)]
pub(crate) struct Deploy {
    /// A WASI command, or a component of the world tickcell:job [default: the project that you are
    /// in, with its manifest's settings]
    file: Option<PathBuf>,
    /// The job's key. Its module has the same name [default: the file's name]
    #[arg(long)]
    name: Option<Key>,
    /// Fire by a cron expression, in quotes. With no schedule, the job keeps the one that it has
    #[arg(long, value_name = "EXPR", group = "schedule")]
    cron: Option<Cron>,
    /// Fire at a fixed rhythm, such as 10m
    #[arg(long, value_name = "SPAN", group = "schedule")]
    every: Option<TimeSpan>,
    /// Fire once
    #[arg(long, value_name = "TIME", group = "schedule")]
    at: Option<WrittenTime>,
    /// The zone of the schedule [default: the tenant's]
    #[arg(long, requires = "schedule")]
    zone: Option<Zone>,
    /// A folder that the tenant is granted, which the guest finds at /NAME
    #[arg(long = "mount", value_name = "NAME")]
    mounts: Vec<Name>,
    #[command(flatten)]
    job: JobOptions,
}

#[derive(Serialize)]
struct Deployed {
    job: Key,
    module: ModuleRef,
    zone: Zone,
    next: Vec<Timestamp>,
}

impl Deploy {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        let (job, file, rest) = match self.file {
            Some(file) => {
                (starting_point(&client, self.name, &file).await?, file, Manifest::default())
            }
            None => ProjectJob::find(self.name.as_ref()).map(|it| (it.spec, it.file, it.rest))?,
        };
        let key = Key::new(&job.group, &job.name);
        let name = module_name(&key)?;
        let module = ModuleRef::Uploaded { name: name.clone(), version: None };
        let mut job = self.job.lay_over(JobSpec { module: Some(module), ..job })?;
        if !self.mounts.is_empty() {
            job.mounts = self.mounts.into_iter().collect();
        }
        let Self { cron, every, at, zone, .. } = self;
        if cron.is_some() || every.is_some() || at.is_some() {
            job.triggers = vec![TriggerSpec { cron, every, at, zone, ..TriggerSpec::default() }];
        }

        // A new version goes live as soon as it is uploaded, so all else is checked before that.
        let manifest = Manifest { jobs: vec![job], ..rest };
        declare(&client, manifest.clone(), true).await?;
        let version = upload::add_module(&client, &name, &file).await?.newest.version;
        declare(&client, manifest, false).await?;

        let (job, module) =
            (client.job(&key).await?, ModuleRef::Uploaded { name, version: Some(version) });
        let own = job
            .triggers
            .iter()
            .find(|trigger| trigger.source.as_str() == SOURCE)
            .or(job.triggers.first());
        let zone = match own.and_then(|trigger| trigger.spec.zone.clone()) {
            Some(zone) => zone,
            None => client.tenant_detail().await?.tenant.settings.zone,
        };
        let deployed =
            Deployed { job: key, module, zone, next: own.map(next_times).unwrap_or_default() };
        output.show(&deployed, |text| {
            let Deployed { job: key, module, zone, next } = &deployed;
            text.line(format_args!("deployed {module} as the job {key}"));
            let times: Vec<_> =
                next.iter().map(|&time| format!("{} {zone}", zone.display(time))).collect();
            match own {
                None => text.line(format_args!(
                    "it has no schedule; run it with `tickcell job fire {key}`"
                )),
                Some(trigger) if next.is_empty() => {
                    text.line(format_args!("its trigger is {}", trigger.state))
                }
                Some(_) => text.field("next", times.join("\n")),
            }
        })
    }
}

/// Jobs of the same name in two groups must not share a module.
fn module_name(job: &Key) -> Result<Name> {
    let name = match job.parts() {
        (group, name) if group == Name::DEFAULT_GROUP => name.to_string(),
        (group, name) => format!("{group}.{name}"),
    };
    ModuleRef::check_name(&name).map_err(anyhow::Error::msg)
}

/// A job that exists keeps its settings, and the schedule that it was deployed with.
async fn starting_point(client: &Client, key: Option<Key>, file: &Path) -> Result<JobSpec> {
    let module = upload::module_of(file)?;
    let (group, name) = key.map_or((Name::DEFAULT_GROUP, module.name().clone()), |key| key.parts());
    let old = match client.job(&Key::new(&group, &name)).await {
        Err(ClientError::Refused(Refusal::NotFound(_))) => {
            return Ok(JobSpec { group, ..JobSpec::new(name, module) });
        }
        old => old?,
    };
    let deployed = old.triggers.into_iter().filter(|trigger| trigger.source.as_str() == SOURCE);
    let job = JobSpec { triggers: deployed.map(|trigger| trigger.spec).collect(), ..old.spec };
    ensure!(
        job.handler.is_none(),
        "that job has a handler; to move it to Wasm, give it a module in its manifest"
    );
    Ok(job)
}

async fn declare(client: &Client, mut manifest: Manifest, dry_run: bool) -> Result<()> {
    let mut files = BTreeMap::new();
    // The module may not exist yet, and a dry run takes any file on trust.
    for job in manifest.jobs.iter_mut().filter(|_| dry_run) {
        let file = job.module.insert("new.wasm".parse().map_err(anyhow::Error::msg)?);
        files.insert(file.to_string(), CodeHash::of(b""));
    }
    let mut apply = Apply::new(SOURCE.into(), manifest, files);
    apply.options.dry_run = dry_run;
    client.apply(&apply).await.map(drop).map_err(|error| match error {
        ClientError::Refused(refusal) => as_options(refusal),
        error => error.into(),
    })
}

/// The server says when it fires next, and the rest follows from that.
fn next_times(trigger: &TriggerDetail) -> Vec<Timestamp> {
    let (Some(first), Ok(mut schedule)) = (trigger.next_fire, trigger.spec.schedule()) else {
        return Vec::new();
    };
    schedule.start = Some(first);
    let later = schedule.times_after(first).take_while(|_| trigger.spec.calendar.is_none());
    [first].into_iter().chain(later).take(TIMES_SHOWN).collect()
}
