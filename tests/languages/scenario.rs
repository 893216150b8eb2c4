//! What every language must be able to do.
//!
//! A language's folder here holds the files that turn its template into the scenario's job, which
//! does what the key `do` of its job data says:
//!
//! | `do` | The job |
//! |---|---|
//! | `context` | returns its `job`, `firing` and `attempt` |
//! | `data` | adds one to `big`, adds `✓` to `text`, and removes `gone` |
//! | `fail` | sets `count` to -1, and fails with "asked to fail" in `give_up` or `giveUp` |
//! | `log` | prints "hello", and warns "careful" with the language's usual logger |
//! | `secret` | prints the variable `API_KEY`, and returns its length |
//! | `http` | posts "ping" to `url`, with `API_KEY` as `authorization`; returns `status` and `body` |
//! | `spin` | prints "ready", and computes for ever |

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    process::Stdio,
    thread,
};

use serde_json::{Value, json};

use crate::project::{Project, succeeded};

const SECRET: &str = "s3cr3t-value";
/// No 64-bit float is equal to it.
const BIG: i64 = (1 << 53) + 1;

pub(crate) struct Language {
    /// As `--lang` takes it. It also names the scenario's folder.
    pub(crate) name: &'static str,
    /// The file that holds the job.
    pub(crate) source: &'static str,
    /// The command for the project's own test, which its README must give.
    pub(crate) test: &'static str,
    /// What a failure's error has beside its message, such as a frame of its stack.
    pub(crate) trace: &'static str,
}

pub(crate) fn passes(language: &Language) {
    let project = Project::new(language.name);
    let _server = project.serve();
    the_template_builds_runs_and_deploys(&project, language);
    a_compile_error_is_shown_and_keeps_the_last_module(&project, language);
    project.lay_over(&format!("tests/languages/{}", language.name));
    project.build();
    the_scenario_passes(&project, language);
}

fn the_template_builds_runs_and_deploys(project: &Project, language: &Language) {
    assert!(project.run("exec").stderr.contains("run `tickcell build`"));
    project.build();
    assert!(String::from_utf8(project.read("README.md")).unwrap().contains(language.test));
    succeeded(project.shell(language.test));
    let deployed = project.json("deploy");
    assert_eq!(
        (&deployed["job"], &deployed["module"]),
        (&json!("DEFAULT/hello"), &json!("hello@1"))
    );
    project.home.wait_for_run("hello", "succeeded");
    project.json("job pause hello");
    project.json("job fire hello --wait");
    let job = project.json("job show hello");
    assert!(
        job["data"]["count"].as_u64() >= Some(2)
            && job["data"]["count"] == job["runs"]["succeeded"],
        "{job}"
    );
}

fn a_compile_error_is_shown_and_keeps_the_last_module(project: &Project, language: &Language) {
    let (source, module) = (project.read(language.source), project.read("job.wasm"));
    project.write(language.source, [&source, &b"\n) not a program (\n"[..]].concat());
    let built = project.shell("tickcell build");
    assert!(built.stderr.contains(language.source), "{}", built.stderr);
    assert!(built.code == 1 && project.read("job.wasm") == module);
    project.write(language.source, source);
}

fn the_scenario_passes(project: &Project, language: &Language) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let job =
        |name, lines: &str| format!("[[job]]\nname = '{name}'\nmodule = 'job.wasm'\n{lines}\n");
    let data = format!("data = {{ count = 0, big = {BIG}, text = 'Grüße, 世界 🌍', gone = true }}");
    let grants = format!("secrets = ['API_KEY']\nallow_http = ['{origin}']");
    let starved = job("starved", "limits.fuel = 300_000_000\ndata.do = 'spin'");
    project.write("jobs.toml", job("a", &format!("{data}\n{grants}")) + &starved);
    project.json("apply jobs.toml");
    let mut set = project
        .home
        .command("secret set API_KEY")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    set.stdin.take().unwrap().write_all(SECRET.as_bytes()).unwrap();
    assert!(set.wait().unwrap().success());

    let fire = |arguments: &str| project.run(&format!("--json job fire --wait {arguments}")).json();
    let succeed = |mode: &str| {
        let run = fire(&format!("a --data do={mode}"));
        assert_eq!(run["state"], "succeeded", "{mode}: {run}");
        run
    };
    let log = |run: &Value| project.json(&format!("run logs {}", run["id"].as_str().unwrap()));
    let has_line = |log: &Value, level: &str, text: &str| {
        let lines = log.as_array().unwrap().iter();
        lines
            .filter(|line| line["level"] == level)
            .any(|line| line["text"].as_str().unwrap().contains(text))
    };

    let run = succeed("context");
    assert_eq!(run["result"], json!({ "job": "DEFAULT/a", "firing": run["firing"], "attempt": 1 }));

    succeed("data");
    succeed("data");
    let stored = json!({ "count": 0, "big": BIG + 2, "text": "Grüße, 世界 🌍✓✓" });
    assert_eq!(project.json("job data a"), stored);

    let run = fire("a --data do=fail");
    let error = run["error"].as_str().unwrap_or_default();
    assert!(
        run["state"] == "failed"
            && error.contains("asked to fail")
            && error.contains(language.trace),
        "{run}"
    );
    assert_eq!(project.json("job data a"), stored);

    let lines = log(&succeed("log"));
    assert!(
        (has_line(&lines, "stdout", "hello") || has_line(&lines, "info", "hello"))
            && has_line(&lines, "warn", "careful"),
        "{lines}"
    );

    let run = succeed("secret");
    let lines = log(&run).to_string();
    assert!(
        run["result"] == SECRET.len() && lines.contains("***") && !lines.contains(SECRET),
        "{run} {lines}"
    );

    let server = thread::spawn(move || answer_once(&listener));
    let run = succeed(&format!("http --data url={origin}/path?q=1"));
    assert_eq!(run["result"], json!({ "status": 201, "body": "pöng" }));
    let request = server.join().unwrap();
    assert!(
        request.starts_with("POST /path?q=1 ")
            && request.contains(SECRET)
            && request.contains("ping"),
        "{request}"
    );

    assert_eq!(fire("starved")["state"], "out_of_fuel");

    project.json("job fire a --data do=spin");
    let id = project.home.wait_until_ready("a");
    project.json("job interrupt a");
    assert_eq!(project.home.wait_for_run("a", "interrupted")["id"], id);
}

/// Returns the request, whose body may come whole or in chunks.
fn answer_once(listener: &TcpListener) -> String {
    let (mut stream, mut request) = (BufReader::new(listener.accept().unwrap().0), String::new());
    while !request.ends_with("\r\n\r\n") {
        assert!(stream.read_line(&mut request).unwrap() > 0, "{request}");
    }
    let end = if request.to_lowercase().contains("chunked") { "0\r\n\r\n" } else { "ping" };
    let mut bytes = stream.by_ref().bytes();
    while !request.ends_with(end) {
        request.push(bytes.next().unwrap().unwrap().into());
    }
    write!(stream.get_mut(), "HTTP/1.1 201 Created\r\ncontent-length: 5\r\n\r\npöng").unwrap();
    request
}
