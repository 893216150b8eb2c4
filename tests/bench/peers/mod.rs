//! The schedulers and queues that tickcell is measured beside. `README.md` gives their settings.
//!
//! Each is a small program that takes a workload and its sizes, checks its own work, and prints
//! one line of JSON.

use std::{
    fmt, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::from_str;

const BURST: u32 = 100_000;
/// The full burst would take it minutes, and smaller tables only make it faster.
const BURST_OF_QUARTZ_ON_POSTGRES: u32 = 3_000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Peer {
    QuartzInMemory,
    QuartzOnPostgres,
    DbScheduler,
    River,
    GraphileWorker,
}

impl Peer {
    pub(crate) const DURABLE: [Peer; 4] =
        [Self::QuartzOnPostgres, Self::DbScheduler, Self::River, Self::GraphileWorker];

    /// Firings a second, from the instant at which 100,000 jobs are due until the last outcome is
    /// stored.
    pub(crate) fn burst(self) -> Result<f64> {
        let jobs = if self == Self::QuartzOnPostgres { BURST_OF_QUARTZ_ON_POSTGRES } else { BURST };
        Ok(from_str(&self.measure("burst", &[jobs])?)?)
    }

    /// Quartz only. Start minus scheduled time of each run, in microseconds, of `jobs` that each
    /// fire every second, spread evenly over the second.
    pub(crate) fn steady(self, jobs: u32, seconds: u32) -> Result<Vec<i64>> {
        Ok(from_str(&self.measure("steady", &[jobs, seconds])?)?)
    }

    /// Quartz only. Jobs a second, each with a cron trigger, registered one by one.
    pub(crate) fn register(self, jobs: u32) -> Result<f64> {
        Ok(from_str(&self.measure("register", &[jobs])?)?)
    }

    /// Quartz in memory only. From process start to the first run.
    pub(crate) fn start(self) -> Result<Duration> {
        let mut command = self.command("start")?;
        let start = Instant::now();
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        BufReader::new(child.stdout.take().context("no stdout")?).read_line(&mut String::new())?;
        let elapsed = start.elapsed();
        ensure!(child.wait()?.success(), "{self} did not run its job");
        Ok(elapsed)
    }

    /// Quartz in memory only. Live heap and resident memory in bytes, with `jobs` that each have a
    /// daily cron trigger.
    pub(crate) fn memory(self, jobs: u32) -> Result<(u64, u64)> {
        Ok(from_str(&self.measure("memory", &[jobs])?)?)
    }

    fn measure(self, workload: &str, sizes: &[u32]) -> Result<String> {
        let mut command = self.command(workload)?;
        command.args(sizes.iter().map(u32::to_string));
        let postgres = Self::DURABLE.contains(&self).then(crate::postgres).transpose()?;
        command.envs(postgres.iter().map(|postgres| ("DATABASE_URL", postgres.url())));
        output(&mut command).with_context(|| format!("{self} failed at {workload}"))
    }

    fn command(self, workload: &str) -> Result<Command> {
        let has_workload = match self {
            Self::QuartzInMemory => true,
            Self::QuartzOnPostgres => !matches!(workload, "start" | "memory"),
            _ => workload == "burst",
        };
        ensure!(has_workload, "{self} has no {workload} workload");
        let mut command = match self {
            Self::QuartzInMemory => java("quartz-in-memory", workload)?,
            Self::QuartzOnPostgres => java("quartz-on-postgres", workload)?,
            Self::DbScheduler => java("db-scheduler", workload)?,
            Self::River => {
                let mut river = Command::new(RIVER.built()?.join("river"));
                river.env("GOGC", "400");
                river
            }
            Self::GraphileWorker => {
                let mut node = Command::new("node");
                node.arg("--max-semi-space-size=64").arg(GRAPHILE.built()?.join("main.js"));
                node
            }
        };
        command.arg(workload);
        Ok(command)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let pom = include_str!("java/pom.xml");
        let quartz = version(pom, "<quartz.version>");
        f.pad(&match self {
            Self::QuartzInMemory => format!("Quartz {quartz} in memory"),
            Self::QuartzOnPostgres => format!("Quartz {quartz} on PostgreSQL"),
            Self::DbScheduler => format!("db-scheduler {}", version(pom, "<db-scheduler.version>")),
            Self::River => format!("River {}", version(include_str!("river/go.mod"), "/river v")),
            Self::GraphileWorker => {
                let package = include_str!("graphile/package.json");
                format!("Graphile Worker {}", version(package, r#""graphile-worker": ""#))
            }
        })
    }
}

/// The version that follows `marker` in a project's manifest.
fn version<'a>(manifest: &'a str, marker: &str) -> &'a str {
    let (_, rest) = manifest.split_once(marker).unwrap_or_default();
    rest.split(['<', '"', '\n']).next().unwrap_or_default()
}

/// With the JVM's options that suit the workload.
fn java(peer: &str, workload: &str) -> Result<Command> {
    let options: &[&str] = match workload {
        "start" => &["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
        "memory" => &["-XX:+UseSerialGC", "-XX:MaxRAMPercentage=75", "-Xms32m", "-Xmn16m"],
        _ => &["-XX:+UseParallelGC", "-XX:MaxRAMPercentage=75", "-Xms2g", "-Xmn1g"],
    };
    let mut java = Command::new("java");
    java.current_dir(JAVA.built()?).args(options);
    java.args(["-cp", "target/classes:target/dependency/*", "Main", peer]);
    Ok(java)
}

/// A folder beside this file.
struct Project {
    folder: &'static str,
    tool: &'static str,
    arguments: &'static [&'static str],
    needs: &'static str,
}

const JAVA: Project = Project {
    folder: "java",
    tool: "mvn",
    arguments: &["--batch-mode", "--quiet", "compile"],
    needs: "Maven and a JDK, 17 or later",
};
const RIVER: Project = Project {
    folder: "river",
    tool: "go",
    arguments: &["build", "-trimpath", "-buildvcs=false"],
    needs: "Go 1.26 or later",
};
const GRAPHILE: Project = Project {
    folder: "graphile",
    tool: "npm",
    arguments: &["ci", "--prefer-offline", "--no-audit", "--no-fund"],
    needs: "npm and Node.js 20 or later",
};

impl Project {
    /// A copy, so that the checkout stays clean, which is built on its first use in this process.
    fn built(&self) -> Result<PathBuf> {
        static BUILT: Mutex<Vec<&str>> = Mutex::new(Vec::new());
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers").join(self.folder);
        if !built.contains(&self.folder) {
            fs::remove_dir_all(&copy).ok();
            fs::create_dir_all(&copy)?;
            let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bench/peers");
            output(Command::new("cp").arg("-R").arg(peers.join(self.folder).join(".")).arg(&copy))?;
            output(Command::new(self.tool).args(self.arguments).current_dir(&copy)).with_context(
                || format!("cannot build the peers in {}, which need {}", self.folder, self.needs),
            )?;
            built.push(self.folder);
        }
        Ok(copy)
    }
}

/// What a command prints. If it fails, the error has all that it said.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|all| String::from_utf8_lossy(all));
    ensure!(output.status.success(), "{program} ended with {}:\n{stdout}{stderr}", output.status);
    Ok(stdout.into_owned())
}
