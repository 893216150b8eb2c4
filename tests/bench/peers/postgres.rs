//! A PostgreSQL of the benchmark's own, on loopback, with its data on the disk that holds `target`.

use std::{
    env,
    fs::{self, File, Permissions},
    hash::{BuildHasher, RandomState},
    net::TcpListener,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            fs::{PermissionsExt, chown},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use super::output;

const SETTINGS: [&str; 8] = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "fsync=on",
    "synchronous_commit=on",
    // Room for all the data, and for all the log of a measurement without a checkpoint.
    "shared_buffers=512MB",
    "max_wal_size=4GB",
    // As is usual for solid-state disks, and for short queries.
    "random_page_cost=1.1",
    "jit=off",
];
/// The user and group that it runs as in place of root, which it refuses.
const NOBODY: u32 = 65534;
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Postgres {
    server: Child,
    _folder: TempDir,
    /// In a form that the Java, Go and Node.js drivers all read.
    pub(super) url: String,
}

impl Postgres {
    pub(super) fn start() -> Result<Self> {
        let programs = programs().context(
            "no `initdb` found: install PostgreSQL (on Debian, `apt-get install postgresql`)",
        )?;
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let owner = Owner::of(folder.path())?;
        let data = owner.folder.join("data");

        // Other users of the machine can reach loopback too.
        let password = format!("{:x}", RandomState::new().hash_one(()));
        fs::write(folder.path().join("password"), &password)?;
        let mut initdb = owner.command(&programs.join("initdb"));
        initdb.args(["--username=bench", "--auth=scram-sha-256", "--no-locale", "--encoding=UTF8"]);
        output(initdb.arg("--pwfile").arg(owner.folder.join("password")).arg(&data))?;

        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
        let log = folder.path().join("log");
        let mut postgres = owner.command(&programs.join("postgres"));
        postgres.arg("-D").arg(&data).args(["-p", &port]).stderr(File::create(&log)?);
        postgres.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        let url = format!(
            "postgresql://127.0.0.1:{port}/postgres?user=bench&password={password}&sslmode=disable"
        );
        let mut postgres = Self { server: postgres.spawn()?, _folder: folder, url };

        let mut is_ready = Command::new(programs.join("pg_isready"));
        is_ready.args(["--quiet", "--host=127.0.0.1", "--port", &port]);
        let deadline = Instant::now() + PATIENCE;
        while !is_ready.status()?.success() {
            ensure!(
                postgres.server.try_wait()?.is_none() && Instant::now() < deadline,
                "PostgreSQL did not start:\n{}",
                fs::read_to_string(&log)?
            );
            thread::sleep(POLL_INTERVAL);
        }
        Ok(postgres)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if let Ok(None) = self.server.try_wait() {
            // Unlike `kill`, this has it end its own children and free its shared memory.
            kill_process(Pid::from_child(&self.server), Signal::QUIT).ok();
            self.server.wait().ok();
        }
    }
}

/// Who PostgreSQL runs as.
struct Owner {
    /// The temporary folder, by a path that the owner can follow.
    folder: PathBuf,
    /// For [`NOBODY`], the folder as a descriptor to inherit: `target` may be in root's home.
    handed_over: Option<OwnedFd>,
}

impl Owner {
    fn of(folder: &Path) -> Result<Self> {
        fs::set_permissions(folder, Permissions::from_mode(0o700))?;
        if !geteuid().is_root() {
            return Ok(Self { folder: folder.into(), handed_over: None });
        }
        chown(folder, Some(NOBODY), Some(NOBODY))?;
        let inheritable = rustix::io::dup(File::open(folder)?)?;
        let folder = format!("/proc/self/fd/{}", inheritable.as_raw_fd()).into();
        Ok(Self { folder, handed_over: Some(inheritable) })
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir("/");
        if self.handed_over.is_some() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

/// The folder that holds the server's programs.
fn programs() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let configured = output(Command::new("pg_config").arg("--bindir")).ok();
    let debian = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    env::split_paths(&path)
        .chain(configured.map(|folder| folder.trim().into()))
        .chain(debian.map(|version| version.path().join("bin")).max())
        .find_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.into()))
}
