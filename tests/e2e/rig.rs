//! A user's folder and home, and a server that is started in them.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tickcell_model::{Name, TokenInfo};

/// Only a test that is failing waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A manifest's entry for a job that runs the probe guest.
pub(crate) fn probe(name: &str, lines: &str) -> String {
    format!("[[job]]\nname = '{name}'\nmodule = 'probe.wasm'\n{lines}\n")
}

/// A plain HTTP client, as anyone else's program would have.
pub(crate) fn http() -> reqwest::Client {
    Arc::unwrap_or_clone(tickcell_host::egress::crypto()).install_default().ok();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The status and the JSON. Any error must be a problem document.
pub(crate) async fn answer(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    if status >= 400 {
        assert_eq!(response.headers()["content-type"], "application/problem+json", "{response:?}");
    }
    (status, response.json().await.unwrap_or_default())
}

/// Asks until there is an answer.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) struct Folder(TempDir);

pub(crate) struct Finished {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }
}

impl Folder {
    /// With the guests in it.
    pub(crate) fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let guests =
            ["probe", "command-p1", "command-p2"].map(|name| format!("tests/guests/{name}.wasm"));
        for guest in guests.iter().map(String::as_str).chain(["examples/quickstart/counter.wasm"]) {
            let guest = in_repository(guest);
            fs::copy(&guest, folder.0.path().join(guest.file_name().unwrap())).unwrap();
        }
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Replaces a file in one step.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path("new"), content).unwrap();
        fs::rename(self.path("new"), self.path(name)).unwrap();
    }

    /// `line` is split at spaces, except within single quotes.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tickcell"));
        command.current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        // Shared, so that `exec` and `check` compile each guest once for all tests.
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        for (index, part) in line.split('\'').enumerate() {
            if index % 2 == 1 {
                command.arg(part)
            } else {
                command.args(part.split_whitespace())
            };
        }
        command
    }

    pub(crate) fn run(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub(crate) fn text(&self, line: &str) -> String {
        let finished = self.run(line);
        assert_eq!(finished.code, 0, "{line}: {}{}", finished.stdout, finished.stderr);
        finished.stdout
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("--json {line}"))).unwrap()
    }

    /// The error of a command that must fail.
    #[track_caller]
    pub(crate) fn error(&self, line: &str) -> String {
        let finished = self.run(line);
        assert_eq!(finished.code, 1, "{line}: {}{}", finished.stdout, finished.stderr);
        finished.stderr
    }

    #[track_caller]
    pub(crate) fn apply(&self, manifest: &str) -> Value {
        self.write("jobs.toml", manifest);
        self.json("apply jobs.toml")
    }

    /// `options` are those of `token create`.
    #[track_caller]
    pub(crate) fn token(&self, options: &str) -> String {
        self.text(&format!("token create {options}")).trim().into()
    }

    /// Creates one, and gives its admin's token. `line` is its name and any options.
    #[track_caller]
    pub(crate) fn tenant(&self, line: &str) -> String {
        let created = self.json(&format!("tenant create {line}"));
        self.token(&format!("--tenant {}", created["name"].as_str().unwrap()))
    }

    pub(crate) fn set_secret(&self, name: &str, value: &str) {
        self.write("stdin", format!("{value}\n"));
        let stdin = fs::File::open(self.path("stdin")).unwrap();
        assert_eq!(finish(self.command(&format!("secret set {name}")).stdin(stdin)).code, 0);
    }

    pub(crate) fn operator_token(&self) -> String {
        fs::read_to_string(self.path("tickcell-data/operator.token")).unwrap().trim().into()
    }

    pub(crate) fn serve(&self, options: &str) -> Server {
        self.start(self.command(&format!("serve --json --listen 127.0.0.1:0 {options}")))
    }

    pub(crate) fn start(&self, mut serve: Command) -> Server {
        let log =
            fs::File::options().create(true).append(true).open(self.path("server.log")).unwrap();
        let mut child = serve.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let stdout = serde_json::Deserializer::from_reader(child.stdout.take().unwrap());
        let mut server = Server::around(child);
        let ready: Option<Value> = stdout.into_iter().next().and_then(Result::ok);
        let url = ready.as_ref().and_then(|ready| ready["url"].as_str());
        server.url = url.unwrap_or_else(|| panic!("{}", self.server_log())).into();
        server
    }

    pub(crate) fn server_log(&self) -> String {
        fs::read_to_string(self.path("server.log")).unwrap()
    }

    pub(crate) fn wait_for_log(&self, text: &str) {
        wait_for(text, || self.server_log().contains(text).then_some(()));
    }

    /// The job's newest run in that state, once there is one.
    #[track_caller]
    pub(crate) fn wait_for_run(&self, job: &str, state: &str) -> Value {
        let list = format!("run list --job {job} --state {state} --limit 1");
        wait_for(&list, || self.json(&list).get(0).cloned())
    }

    /// The id of the job's live run, once its guest has said that it is ready.
    #[track_caller]
    pub(crate) fn wait_until_ready(&self, job: &str) -> String {
        let id = self.wait_for_run(job, "running")["id"].as_str().unwrap().to_owned();
        wait_for("ready", || {
            self.text(&format!("run logs {id}")).contains("ready").then_some(id.clone())
        })
    }
}

pub(crate) fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Dropping it is `kill -9`.
pub(crate) struct Server {
    child: Child,
    pub(crate) url: String,
}

impl Server {
    /// For a process that does not tell its URL.
    pub(crate) fn around(child: Child) -> Self {
        Self { child, url: String::new() }
    }

    /// `route` is a method and a path, which is under the token's tenant unless it begins with `/`.
    pub(crate) fn request(&self, token: &str, route: &str) -> reqwest::RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        let tenant = TokenInfo::tenant_in(token).unwrap_or(Name::DEFAULT_TENANT);
        let base = if path.starts_with('/') {
            String::new()
        } else {
            format!("/api/v1/tenants/{tenant}/")
        };
        let request = http().request(method.parse().unwrap(), format!("{}{base}{path}", self.url));
        if token.is_empty() { request } else { request.bearer_auth(token) }
    }

    pub(crate) async fn call(
        &self,
        token: &str,
        route: &str,
        body: impl Into<reqwest::Body>,
    ) -> (u16, Value) {
        answer(self.request(token, route).body(body)).await
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub(crate) fn exit_code(mut self) -> Option<i32> {
        wait_for("the server to exit", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
