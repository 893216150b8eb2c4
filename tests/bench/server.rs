//! A server of the benchmark's own, on loopback, with its data on the disk that holds `target`.

use std::{
    fs,
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use tickcell_client::{Client, Url};
use tickcell_host::Clock;
use tickcell_model::{
    Name, Outcome, Size, Timestamp,
    api::{NewTenant, NewToken},
};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Server {
    child: Child,
    folder: TempDir,
    url: Url,
    pub(crate) client: Client,
}

fn tickcell(folder: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickcell"));
    command.current_dir(folder).env_clear().env("HOME", folder.path());
    command
}

impl Server {
    pub(crate) fn start() -> Result<Self> {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        fs::copy(crate::COUNTER, folder.path().join("counter.wasm"))?;
        fs::copy(crate::PROBE, folder.path().join("probe.wasm"))?;
        let mut serve = tickcell(&folder);
        serve.args(["serve", "--json", "--listen", "127.0.0.1:0"]);
        let mut child = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let stdout =
            serde_json::Deserializer::from_reader(child.stdout.take().context("no stdout")?);
        let ready: Value = stdout.into_iter().next().context("the server did not start")??;
        let url: Url = ready["url"].as_str().context("the server did not start")?.parse()?;
        let token = fs::read_to_string(folder.path().join("tickcell-data/operator.token"))?;
        Ok(Self {
            child,
            folder,
            client: Client::new(url.clone(), &token, Name::DEFAULT_TENANT)?,
            url,
        })
    }

    /// Puts another job in the counter's place.
    pub(crate) fn use_counter(&self, file: &Path) -> Result<()> {
        Ok(fs::copy(file, self.folder.path().join("counter.wasm")).map(drop)?)
    }

    /// Creates a tenant with the default quotas, and returns a client with a token of its own.
    pub(crate) async fn stranger(&self, name: &str) -> Result<Client> {
        let name: Name = name.parse()?;
        self.client
            .create_tenant(&NewTenant { name: name.clone(), settings: Default::default() })
            .await?;
        let created =
            self.client.clone().for_tenant(name.clone()).create_token(&NewToken::default()).await?;
        Ok(Client::new(self.url.clone(), &created.token, name)?)
    }

    pub(crate) fn apply(
        &self,
        client: &Client,
        manifest: impl Iterator<Item = String>,
    ) -> Result<()> {
        fs::write(self.folder.path().join("jobs.toml"), manifest.collect::<String>())?;
        let mut apply = tickcell(&self.folder);
        let applied = apply
            .args(["apply", "jobs.toml", "--tenant", client.tenant().as_str()])
            .stdout(Stdio::null())
            .status()?;
        ensure!(applied.success(), "the manifest was refused");
        Ok(())
    }

    /// Applies counter jobs with one trigger each, and waits for `start`, when the first is due.
    pub(crate) async fn schedule(
        &self,
        client: &Client,
        triggers: impl Iterator<Item = String>,
        start: Timestamp,
    ) -> Result<()> {
        let entry =
            |(index, trigger)| job(index, "counter", &format!("trigger = [{{ {trigger} }}]"));
        self.apply(client, triggers.enumerate().map(entry))?;
        ensure!(Clock::System.now() < start, "the jobs were not in place in time");
        tokio::time::sleep(start.since(Clock::System.now())).await;
        Ok(())
    }

    /// `None` where the system does not say.
    pub(crate) fn resident_memory(&self) -> Option<Size> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
        line.split_whitespace().next()?.parse().ok().map(Size::kib)
    }
}

/// A manifest's entry for the job `job-INDEX`.
pub(crate) fn job(index: usize, module: &str, lines: &str) -> String {
    format!("[[job]]\nname = 'job-{index}'\nmodule = '{module}.wasm'\n{lines}\n")
}

/// Returns when the server says that this many runs have succeeded, which means are stored.
pub(crate) async fn wait_for_successes(client: &Client, count: usize) -> Result<Timestamp> {
    let deadline = Clock::System.now() + PATIENCE;
    while client.status().await?.runs[Outcome::Succeeded] < count as u64 {
        ensure!(Clock::System.now() < deadline, "the runs did not all succeed");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(Clock::System.now())
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
