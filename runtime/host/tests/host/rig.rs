use std::{
    collections::VecDeque,
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tickcell_host::{
    Builder, ManualClock, Scheduler, Store, StoreError, Tenant,
    model::{Document, Key, ManifestFile, Name, Run, RunState, api::RunQuery},
};
use tickcell_store::{Backend, Redb, Snapshot, Table, Write};
use tokio::sync::oneshot;

pub(crate) const GUESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/guests");

/// What becomes of a commit.
pub(crate) enum Commit {
    Works,
    Fails,
    /// It is stored, though the caller is told that it failed.
    SeemsToFail,
    /// Says that it has begun, and waits until the other sender is dropped.
    Hangs(oneshot::Sender<()>, mpsc::Receiver<()>),
}

/// Real redb, with a script for its next commits.
struct Scripted(Redb, Arc<Mutex<VecDeque<Commit>>>);

impl Backend for Scripted {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        let failure = Err(StoreError::Backend("scripted".into()));
        let is_folding = std::thread::current().name() == Some("tickcell-folding");
        let next = self.1.lock().pop_front_if(|_| !is_folding);
        match next.unwrap_or(Commit::Works) {
            Commit::Works => self.0.commit(table, writes),
            Commit::Fails => failure,
            Commit::SeemsToFail => self.0.commit(table, writes).and(failure),
            Commit::Hangs(begun, release) => {
                begun.send(()).unwrap();
                release.recv().ok();
                self.0.commit(table, writes)
            }
        }
    }

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError> {
        self.0.snapshot(table)
    }

    fn reopen(&self, table: Table) -> Result<(), StoreError> {
        self.0.reopen(table)
    }

    fn close(&self) -> Result<(), StoreError> {
        self.0.close()
    }
}

pub(crate) struct Rig {
    pub(crate) scheduler: Scheduler,
    pub(crate) tenant: Tenant,
    pub(crate) clock: ManualClock,
    script: Arc<Mutex<VecDeque<Commit>>>,
    pub(crate) folder: tempfile::TempDir,
}

pub(crate) fn key(text: &str) -> Key {
    text.parse().unwrap()
}

/// A manifest's entry for a job that runs the probe guest.
pub(crate) fn probe(name: &str, lines: &str) -> String {
    format!("[[job]]\nname = '{name}'\nmodule = 'probe.wasm'\n{lines}\n")
}

pub(crate) fn name(text: &str) -> Name {
    text.parse().unwrap()
}

/// A manifest's entry for a job that runs the uploaded module `idle`.
pub(crate) fn idle(name: &str, lines: &str) -> String {
    format!("[[job]]\nname = '{name}'\nmodule = 'idle'\n{lines}\n")
}

/// A guest that does nothing, and carries that many bytes.
pub(crate) fn idle_code(padding: usize) -> Vec<u8> {
    let padding = "x".repeat(padding);
    wat::parse_str(format!(r#"(module (@custom "pad" "{padding}") (func (export "_start")))"#))
        .unwrap()
}

/// Returns the firing's last run.
pub(crate) async fn fire(tenant: &Tenant, job: &str) -> Run {
    tenant.fire_and_wait(&key(job), Default::default()).await.unwrap()
}

pub(crate) fn manifest(text: &str) -> ManifestFile {
    ManifestFile::parse(Document::new(format!("{GUESTS}/jobs.toml"), text)).unwrap()
}

pub(crate) fn from_json<T: DeserializeOwned>(json: serde_json::Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// Asks until there is an answer.
pub(crate) async fn wait_for<T>(mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

impl Rig {
    /// It is 2027-01-04T00:00:00Z, a Monday.
    pub(crate) async fn new(jobs: &str) -> Self {
        Self::with(Scheduler::builder(), jobs).await
    }

    pub(crate) async fn with(builder: Builder, jobs: &str) -> Self {
        let clock = ManualClock::new("2027-01-04T00:00:00Z".parse().unwrap());
        let rig = Self::open(builder, tempfile::tempdir().unwrap(), clock).await;
        rig.tenant.apply_file(manifest(jobs)).await.unwrap();
        rig.scheduler.start();
        rig
    }

    pub(crate) async fn restart(self) -> Self {
        self.scheduler.shut_down().await.unwrap();
        let rig = Self::open(Scheduler::builder(), self.folder, self.clock).await;
        rig.scheduler.start();
        rig
    }

    async fn open(builder: Builder, folder: tempfile::TempDir, clock: ManualClock) -> Self {
        let script = Arc::<Mutex<_>>::default();
        let store =
            Store::new(Scripted(Redb::open(folder.path()).unwrap(), script.clone())).unwrap();
        let builder =
            builder.store(store).compiled_dir(env!("CARGO_TARGET_TMPDIR")).clock(clock.clone());
        let scheduler = builder.build().await.unwrap();
        let tenant = scheduler.default_tenant();
        Self { scheduler, tenant, clock, script, folder }
    }

    /// Creates the tenant `acme`, with the job `idle` and any others.
    pub(crate) async fn acme(&self, settings: serde_json::Value, jobs: &str) -> Tenant {
        let acme = self.scheduler.create_tenant(&name("acme"), from_json(settings)).await.unwrap();
        acme.add_module("idle", idle_code(0)).await.unwrap();
        acme.apply_file(manifest(&(idle("idle", "") + jobs))).await.unwrap();
        acme
    }

    pub(crate) fn script(&self, commits: impl IntoIterator<Item = Commit>) {
        self.script.lock().extend(commits);
    }

    /// Returns the firing's last run.
    pub(crate) async fn fire(&self, job: &str) -> Run {
        fire(&self.tenant, job).await
    }

    /// Oldest first, once the job has that many runs and none is live.
    pub(crate) async fn ended_runs(&self, job: &str, count: usize) -> Vec<Run> {
        let query = RunQuery { job: Some(key(job)), limit: Some(1000), ..RunQuery::default() };
        let have_ended = |runs: &Vec<Run>| {
            runs.len() >= count && runs.iter().all(|run| run.state != RunState::Running)
        };
        let runs = wait_for(async || {
            Some(self.tenant.runs(query.clone()).await.ok()?.items).filter(have_ended)
        });
        runs.await.into_iter().rev().collect()
    }

    pub(crate) async fn states(&self, job: &str, count: usize) -> Vec<String> {
        self.ended_runs(job, count).await.iter().map(|run| run.state.to_string()).collect()
    }
}
