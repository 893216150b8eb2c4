use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};

use crate::{
    project::{Project, succeeded},
    scenario::{Language, passes},
};

#[test]
#[ignore = "needs clang and wasi-libc"]
fn a_job_in_c_passes_the_scenario() {
    passes(&Language {
        name: "c",
        source: "job.c",
        test: "sh test.sh",
        trace: "at give_up (job.c:",
    });
}

fn built() -> Project {
    let project = Project::new("c");
    project.lay_over("tests/languages/c");
    project.build();
    project
}

fn error(run: &Value) -> &str {
    run["error"].as_str().unwrap_or_default()
}

#[test]
#[ignore = "needs clang and wasi-libc"]
fn a_job_in_c_checkpoints_gives_instructions_and_calls_its_scheduler() {
    let project = built();
    let _server = project.serve();
    let jobs = [
        ("values", "data.do = 'values'"),
        ("again", "data.do = 'again'\nretry = { attempts = 2, backoff = '5m' }"),
        ("stop", "data.do = 'stop'"),
        ("schedule", "data.do = 'schedule'\nscheduler = ['read', 'write']"),
        ("child", "data.do = 'parent'\n[[job.trigger]]\nafter = 'schedule'"),
        ("fired", ""),
        ("later", ""),
    ];
    let job = |(name, lines)| format!("[[job]]\nname = '{name}'\nmodule = 'job.wasm'\n{lines}\n");
    project.write("jobs.toml", jobs.map(job).concat());
    project.json("apply jobs.toml");

    let run = project.run("--json job fire values --wait").json();
    assert!(error(&run).starts_with("caf?"), "{run}");
    assert_eq!(
        project.json("job data values"),
        json!({ "do": "values", "flag": true, "ratio": 0.5, "list": ["\"\\\n"], "empty": "" })
    );

    project.json("job fire again");
    assert_eq!(project.home.wait_for_run("again", "succeeded")["attempt"], 2);

    let trigger = project.json("job fire schedule --wait")["result"].clone();
    project.home.wait_for_run("fired", "succeeded");
    assert_eq!(project.home.wait_for_run("later", "succeeded")["trigger"], trigger);
    assert_eq!(project.home.wait_for_run("child", "succeeded")["result"], trigger);

    project.json("job fire stop");
    project.home.wait_until_ready("stop");
    project.json("job interrupt stop");
    crate::rig::wait_for("the checkpoint", || project.json("job data stop")["stopped"].as_bool());
}

#[test]
#[ignore = "needs clang and wasi-libc"]
fn a_job_in_c_explains_its_failures_and_sends_large_bodies() {
    let project = built();
    let exec = |options: &str| project.run(&format!("--json exec --data {options}")).json();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let echo = format!("do=echo --data url={origin}?q#part");

    for (options, state, parts) in [
        ("do=assert", "trapped", ["assertion failed", "more/more.c:"]),
        ("do=fail", "failed", ["at give_up (job.c:", "at job (job.c:"]),
        ("do=1", "failed", ["\"do\" is an integer, not text", "job.c:"]),
        ("do=schedule", "failed", ["read", "at schedule"]),
        ("do=echo --data url=nowhere", "failed", ["PUT nowhere", "https://"]),
        (&echo, "failed", [&origin, "denied"]),
    ] {
        let run = exec(options);
        assert!(run["state"] == state && parts.iter().all(|it| error(&run).contains(it)), "{run}");
    }

    let server = thread::spawn(move || {
        let (mut stream, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert!(stream.read_line(&mut head).unwrap() > 0, "{head}");
        }
        let mut body = vec![0; 200_000];
        stream.read_exact(&mut body).unwrap();
        let answer = b"HTTP/1.1 200 OK\r\netag: v1\r\ncontent-length: 200000\r\n\r\n";
        stream.get_mut().write_all(&[&answer[..], &body].concat()).unwrap();
        head
    });
    let run = exec(&format!("{echo} --allow-http {origin} --allow-network 127.0.0.1"));
    assert_eq!(run["result"], "v1", "{run}");
    assert!(server.join().unwrap().starts_with("PUT /?q HTTP"));
}

#[test]
fn a_missing_clang_gets_the_command_that_installs_it() {
    let project = Project::new("c");
    let built = project.shell("t=$(command -v tickcell); WASI_SDK_PATH= PATH=/none \"$t\" build");
    assert!(built.stderr.contains("apt-get install clang lld wasi-libc"), "{}", built.stderr);
}

#[test]
#[ignore = "needs clang and wasi-libc"]
fn the_clang_of_wasi_sdk_path_is_used() {
    let project = Project::new("c");
    let build = || project.shell("WASI_SDK_PATH=.wasi tickcell build");
    assert!(build().stderr.contains("correct or unset WASI_SDK_PATH"));
    project.write("clang", "#!/bin/sh\necho mine; exec clang --target=wasm32-wasi \"$@\"\n");
    succeeded(project.shell("mkdir -p .wasi/bin && install clang .wasi/bin"));
    assert!(succeeded(build()).stderr.contains("mine"));
}
