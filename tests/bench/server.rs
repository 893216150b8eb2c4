//! A server of the benchmark's own, on loopback, with its data on the disk that holds `target`.

use std::{
    fs,
    process::{Child, Command, Stdio},
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use reqwest::{
    header::{COOKIE, SET_COOKIE},
    redirect::Policy,
};
use rustix::process::{Pid, Signal, kill_process};
use rustls::crypto::CryptoProvider;
use serde_json::Value;
use tempfile::TempDir;
use tickcell_client::{Client, Url};
use tickcell_model::{
    Key, Name, Outcome, Size, Timestamp,
    api::{NewTenant, NewToken},
};
use tickcell_testbed::Postgres;

use crate::now;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Server {
    child: Child,
    /// If there is one, all jobs run on it.
    worker: Option<Child>,
    folder: Rc<TempDir>,
    pub(crate) url: Url,
    token: String,
    pub(crate) client: Client,
    pub(crate) spawned_at: Timestamp,
}

fn tickcell(folder: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickcell"));
    command.current_dir(folder).env_clear().env("HOME", folder.path());
    command
}

impl Server {
    pub(crate) fn start() -> Result<Self> {
        Self::start_with(|serve| serve)
    }

    pub(crate) fn start_with(adjust: impl FnOnce(&mut Command) -> &mut Command) -> Result<Self> {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        fs::copy(crate::COUNTER, folder.path().join("counter.wasm"))?;
        fs::copy(crate::PROBE, folder.path().join("probe.wasm"))?;
        Self::start_in(Rc::new(folder), adjust)
    }

    pub(crate) fn on(postgres: &Postgres) -> Result<Self> {
        Self::start_with(|serve| serve.env("TICKCELL_STORE", postgres.url()))
    }

    /// With this one's key and token, and a compiled cache of its own.
    pub(crate) fn another_node(&self, postgres: &Postgres) -> Result<Self> {
        let key = fs::read_to_string(self.folder.path().join("tickcell-data/secrets.key"))?;
        Self::start_in(self.folder.clone(), |serve| {
            serve.args(["--data-dir", "another"]).env("TICKCELL_STORE", postgres.url());
            serve.env("TICKCELL_SECRETS_KEY", key).env("TICKCELL_OPERATOR_TOKEN", &self.token)
        })
    }

    pub(crate) fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Returns how long the new process took to be ready.
    pub(crate) fn kill_and_start(&mut self) -> Result<Duration> {
        self.child.kill()?;
        self.child.wait()?;
        *self = Self::start_in(self.folder.clone(), |serve| serve)?;
        Ok(now().since(self.spawned_at))
    }

    fn start_in(
        folder: Rc<TempDir>,
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Self> {
        let (mut serve, spawned_at) = (tickcell(&folder), now());
        adjust(serve.args(["serve", "--json", "--listen", "127.0.0.1:0"]));
        let mut child = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let stdout =
            serde_json::Deserializer::from_reader(child.stdout.take().context("no stdout")?);
        let ready: Value = stdout.into_iter().next().context("the server did not start")??;
        let url: Url = ready["url"].as_str().context("the server did not start")?.parse()?;
        let token = fs::read_to_string(folder.path().join("tickcell-data/operator.token"))?;
        Ok(Self {
            child,
            worker: None,
            folder,
            client: Client::new(url.clone(), &token, Name::DEFAULT_TENANT)?,
            url,
            token,
            spawned_at,
        })
    }

    /// It has compiled the counter, as a server has after the upload.
    pub(crate) async fn with_a_worker(mut self) -> Result<Self> {
        let pool = serde_json::from_value(serde_json::json!({ "name": "pool" }))?;
        let token = self.client.create_pool(&pool).await?.token;
        let mut worker = tickcell(&self.folder);
        worker.args(["worker", "--pool", "pool"]).env("TICKCELL_TOKEN", token);
        self.worker = Some(worker.stderr(Stdio::null()).spawn()?);
        self.apply(&self.client, [job(0, "counter.wasm", "")].into_iter())?;
        self.client.fire_and_wait(&key(0), Default::default(), None).await?;
        Ok(self)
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

    /// An HTTP client that is signed in to the console.
    pub(crate) async fn browser(&self) -> Result<reqwest::Client> {
        CryptoProvider::clone(&tickcell_host::egress::crypto()).install_default().ok();
        let builder = || reqwest::Client::builder().no_proxy().redirect(Policy::none());
        let request = builder().build()?.post(self.url.join("sign-in")?);
        let answer = request.body(format!("token={}", self.token.trim())).send().await?;
        let cookie = answer.headers().get(SET_COOKIE).context("it did not sign in")?.to_str()?;
        let cookie = cookie.split(';').next().unwrap_or_default().parse()?;
        Ok(builder().default_headers([(COOKIE, cookie)].into_iter().collect()).build()?)
    }

    pub(crate) fn apply(
        &self,
        client: &Client,
        manifest: impl Iterator<Item = String>,
    ) -> Result<()> {
        let run_on = if self.worker.is_some() { "run_on.pool = 'pool'\n" } else { "" };
        self.write("jobs.toml", &manifest.map(|job| job + run_on).collect::<String>())?;
        self.command(["apply", "jobs.toml", "--tenant", client.tenant().as_str()])
    }

    /// Applies jobs, and waits for `start`, when the first is due.
    pub(crate) async fn schedule(
        &self,
        client: &Client,
        manifest: impl Iterator<Item = String>,
        start: Timestamp,
    ) -> Result<()> {
        self.apply(client, manifest)?;
        ensure!(now() < start, "the jobs were not in place in time");
        tokio::time::sleep(start.since(now())).await;
        Ok(())
    }

    pub(crate) fn write(&self, file: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(file), text)?)
    }

    pub(crate) fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let mut command = tickcell(&self.folder);
        ensure!(
            command.args(arguments).stdout(Stdio::null()).status()?.success(),
            "{command:?} failed"
        );
        Ok(())
    }

    pub(crate) fn resident_memory(&self) -> Result<Size> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        Ok(Size::kib(line.context("no VmRSS")?.trim_end_matches("kB").trim().parse()?))
    }

    /// Of the threads that it has now.
    pub(crate) fn processor_time(&self) -> Result<Duration> {
        let of_thread = |thread: std::io::Result<fs::DirEntry>| {
            let figures = fs::read_to_string(thread?.path().join("schedstat"))?;
            Ok(Duration::from_nanos(figures.split(' ').next().unwrap_or_default().parse()?))
        };
        fs::read_dir(format!("/proc/{}/task", self.child.id()))?.map(of_thread).sum()
    }

    /// With that of threads that have ended, but only to a hundredth of a second.
    pub(crate) fn all_processor_time(&self) -> Result<Duration> {
        let figures = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let ticks = figures.split(' ').skip(13).take(2).map(str::parse::<u64>);
        Ok(Duration::from_millis(10 * ticks.sum::<Result<u64, _>>()?))
    }

    pub(crate) fn file_size(&self) -> Result<Size> {
        let files = fs::read_dir(self.folder.path().join("tickcell-data"))?;
        Ok(Size(files.map(|file| Ok(file?.metadata()?.len())).sum::<Result<_>>()?))
    }
}

/// A manifest's entry for the job `job-INDEX`.
pub(crate) fn job(index: usize, module: &str, lines: &str) -> String {
    format!("[[job]]\nname = 'job-{index}'\nmodule = '{module}'\n{lines}\n")
}

pub(crate) fn key(index: usize) -> Key {
    format!("job-{index}").parse().expect("a valid name")
}

/// Returns when the server says that this many runs have succeeded, which means are stored.
pub(crate) async fn wait_for_successes(client: &Client, count: usize) -> Result<Timestamp> {
    let deadline = now() + PATIENCE;
    while client.status().await?.runs[Outcome::Succeeded] < count as u64 {
        ensure!(now() < deadline, "the runs did not all succeed");
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(now())
}

impl Drop for Server {
    fn drop(&mut self) {
        for process in self.worker.iter_mut().chain([&mut self.child]) {
            process.kill().ok();
            process.wait().ok();
        }
    }
}
