use std::{
    env,
    fs::{self, File, Permissions},
    hash::{BuildHasher, RandomState},
    net::{SocketAddr, TcpListener},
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
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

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

/// Dropping it ends the server, and removes its data.
pub struct Postgres {
    server: Mutex<Option<Child>>,
    programs: PathBuf,
    owner: Owner,
    folder: TempDir,
    address: SocketAddr,
    password: String,
}

impl Postgres {
    pub fn start() -> Result<Self> {
        Self::start_in(&env::temp_dir())
    }

    /// With its data on the disk that holds that folder.
    pub fn start_in(parent: &Path) -> Result<Self> {
        let programs = programs().context(
            "no `initdb` found: install PostgreSQL (on Debian, `apt-get install postgresql`)",
        )?;
        let folder = tempfile::tempdir_in(parent)?;
        let owner = Owner::of(folder.path())?;

        // Other users of the machine can reach loopback too.
        let password = format!("{:x}", RandomState::new().hash_one(()));
        fs::write(folder.path().join("password"), &password)?;
        let mut initdb = owner.command(&programs.join("initdb"));
        initdb.args(["--username=own", "--auth=scram-sha-256", "--no-locale", "--encoding=UTF8"]);
        initdb.args(["--no-sync", "--pwfile"]).arg(owner.folder.join("password"));
        output(initdb.arg(owner.folder.join("data")))?;

        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let postgres =
            Self { server: Mutex::default(), programs, owner, folder, address, password };
        postgres.resume().map(|()| postgres)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// In a form that the Rust, Java, Go and Node.js drivers all read.
    pub fn url(&self) -> String {
        self.url_via(self.address)
    }

    pub fn url_via(&self, address: SocketAddr) -> String {
        let password = &self.password;
        format!("postgresql://{address}/postgres?user=own&password={password}&sslmode=disable")
    }

    /// What `psql` prints for it.
    pub fn query(&self, sql: &str) -> Result<String> {
        let mut psql = Command::new(self.programs.join("psql"));
        Ok(output(psql.args([&self.url(), "-XAtc", sql]))?.trim().into())
    }

    /// As in a crash: it has to replay its log when it is resumed.
    pub fn stop(&self) -> Result<()> {
        if let Some(mut server) = self.server.lock().take() {
            // Unlike `kill`, this has it end its own children and free its shared memory.
            kill_process(Pid::from_child(&server), Signal::QUIT)?;
            server.wait()?;
        }
        Ok(())
    }

    /// Returns once it takes connections.
    pub fn resume(&self) -> Result<()> {
        let (port, log) = (self.address.port().to_string(), self.folder.path().join("log"));
        let mut postgres = self.owner.command(&self.programs.join("postgres"));
        postgres.arg("-D").arg(self.owner.folder.join("data")).args(["-p", &port]);
        postgres.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        let mut server = self.server.lock();
        let server = server.insert(postgres.stderr(File::create(&log)?).spawn()?);

        let mut is_ready = Command::new(self.programs.join("pg_isready"));
        is_ready.args(["--quiet", "--host=127.0.0.1", "--port", &port]);
        let deadline = Instant::now() + PATIENCE;
        while !is_ready.status()?.success() {
            ensure!(
                server.try_wait()?.is_none() && Instant::now() < deadline,
                "PostgreSQL did not start:\n{}",
                fs::read_to_string(&log)?
            );
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    /// Restarts it with that certificate and key, in PEM.
    pub fn use_tls(&self, certificate: &str, key: &str) -> Result<()> {
        let user = self.owner.handed_over.as_ref().map(|_| NOBODY);
        for (name, pem) in [("server.crt", certificate), ("server.key", key)] {
            let path = self.folder.path().join("data").join(name);
            fs::write(&path, pem)?;
            fs::set_permissions(&path, Permissions::from_mode(0o600))?;
            chown(&path, user, user)?;
        }
        self.query("ALTER SYSTEM SET ssl = on")?;
        self.stop().and_then(|()| self.resume())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop().ok();
    }
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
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
