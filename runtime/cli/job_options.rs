//! A job's settings, as the options that `exec` and `deploy` share.

use anyhow::{Result, anyhow};
use tickcell_model::{
    Fuel, Grant, HttpRule, JobSpec, Name, Problem, Refusal, Size, Stdout, TimeSpan,
};

use crate::arguments::{Data, assignment, word};

#[derive(clap::Args)]
pub(crate) struct JobOptions {
    #[command(flatten)]
    data: Data,
    /// What a WASI command's stdout is [default: log]
    #[arg(long, value_name = "log|reply", value_parser = word::<Stdout>)]
    stdout: Option<Stdout>,
    /// The limit on fuel, of which a Wasm instruction takes about one [default: 100_000_000_000]
    #[arg(long, value_name = "N")]
    fuel: Option<Fuel>,
    /// The limit on memory [default: 128MiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Size>,
    /// The limit on time [default: 5m]
    #[arg(long, value_name = "SPAN")]
    timeout: Option<TimeSpan>,
    /// An environment variable for the guest
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,
    /// A secret that the guest gets as a variable. `exec` takes it from your variable of that name
    #[arg(long = "secret", value_name = "NAME")]
    secrets: Vec<Name>,
    /// Where it may send requests, such as https://api.example.com
    #[arg(long, value_name = "RULE")]
    allow_http: Vec<HttpRule>,
    /// What it may ask of its scheduler
    #[arg(long, value_name = "read,write", value_delimiter = ',', value_parser = word::<Grant>)]
    scheduler: Vec<Grant>,
    /// The guest's arguments
    #[arg(last = true)]
    args: Vec<String>,
}

impl JobOptions {
    /// What is not given stays as it is. A list that is given replaces the job's.
    pub(crate) fn lay_over(self, mut job: JobSpec) -> Result<JobSpec> {
        fn replace<T, List: FromIterator<T>>(list: &mut List, given: Vec<T>) {
            if !given.is_empty() {
                *list = given.into_iter().collect();
            }
        }
        let data = self.data.into_map()?;
        job.data = job.data.with(data.iter().map(|(key, value)| (key, value.clone())))?;
        job.stdout = self.stdout.unwrap_or(job.stdout);
        job.limits.fuel = self.fuel.unwrap_or(job.limits.fuel);
        job.limits.memory = self.memory.unwrap_or(job.limits.memory);
        job.limits.timeout = self.timeout.unwrap_or(job.limits.timeout);
        job.env.extend(self.env);
        replace(&mut job.secrets, self.secrets);
        replace(&mut job.allow_http, self.allow_http);
        replace(&mut job.scheduler, self.scheduler);
        replace(&mut job.args, self.args);
        Ok(job)
    }
}

/// A refusal of what was made from options, without the paths of a manifest that nobody wrote.
pub(crate) fn as_options(refusal: Refusal) -> anyhow::Error {
    let Refusal::Invalid(problems) = &refusal else { return refusal.into() };
    let line = |Problem { path, message }: &Problem| match path.to_string().rsplit('/').next() {
        Some(key @ ("fuel" | "memory" | "timeout" | "cron" | "every" | "at")) => {
            format!("--{key}: {message}")
        }
        _ => message.clone(),
    };
    anyhow!(problems.iter().map(line).collect::<Vec<_>>().join("\n"))
}
