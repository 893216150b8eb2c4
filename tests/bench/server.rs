//! A server of the benchmark's own, on loopback, with its data on the disk that holds `target`.

use std::{
    fs,
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use tickcell_client::Client;
use tickcell_host::Clock;
use tickcell_model::{Name, Outcome, Timestamp};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Server {
    child: Child,
    folder: TempDir,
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
        let mut serve = tickcell(&folder);
        serve.args(["serve", "--json", "--listen", "127.0.0.1:0"]);
        let mut child = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let stdout =
            serde_json::Deserializer::from_reader(child.stdout.take().context("no stdout")?);
        let ready: Value = stdout.into_iter().next().context("the server did not start")??;
        let url = ready["url"].as_str().context("the server did not start")?.parse()?;
        let token = fs::read_to_string(folder.path().join("tickcell-data/operator.token"))?;
        Ok(Self { child, folder, client: Client::new(url, &token, Name::DEFAULT_TENANT)? })
    }

    /// Applies counter jobs with one trigger each, and waits for `start`, when the first is due.
    pub(crate) async fn schedule(
        &self,
        triggers: impl Iterator<Item = String>,
        start: Timestamp,
    ) -> Result<()> {
        let entry = |(index, trigger)| {
            format!(
                "[[job]]\nname = 'job-{index}'\nmodule = 'counter.wasm'\ntrigger = [{{ {trigger} }}]\n"
            )
        };
        fs::write(
            self.folder.path().join("jobs.toml"),
            triggers.enumerate().map(entry).collect::<String>(),
        )?;
        let applied =
            tickcell(&self.folder).args(["apply", "jobs.toml"]).stdout(Stdio::null()).status()?;
        ensure!(
            applied.success() && Clock::System.now() < start,
            "the jobs were not in place in time"
        );
        tokio::time::sleep(start.since(Clock::System.now())).await;
        Ok(())
    }

    /// Returns when the server says that this many runs have succeeded, which means are stored.
    pub(crate) async fn wait_for_successes(&self, count: usize) -> Result<Timestamp> {
        let deadline = Clock::System.now() + PATIENCE;
        while self.client.status().await?.runs[Outcome::Succeeded] < count as u64 {
            ensure!(Clock::System.now() < deadline, "the runs did not all succeed");
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(Clock::System.now())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
