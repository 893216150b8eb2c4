use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::{Value, json};

use crate::{
    project::{Project, succeeded},
    scenario::{Language, passes},
};

#[test]
#[ignore = "needs Python"]
fn a_job_in_python_passes_the_scenario() {
    passes(&Language {
        name: "python",
        source: "job.py",
        test: "python3 -m unittest",
        trace: "give_up",
    });
}

#[test]
fn a_missing_python_gets_the_command_that_installs_it() {
    let project = Project::new("python");
    let built = project.shell("tickcell=$(command -v tickcell); PATH=$PWD \"$tickcell\" build");
    assert!(built.stderr.contains("python3 is not installed; install it with"), "{}", built.stderr);
}

#[test]
#[ignore = "needs Python"]
fn the_example_with_a_python_package_passes_its_test_and_runs() {
    let project = Project::new("python");
    project.lay_over("examples/python-package");
    project.build();
    succeeded(project.shell("python3 -m unittest"));
    let _server = project.serve();
    project.json("apply jobs.toml");
    assert_eq!(project.json("job fire newest --wait")["result"], "1.10.0");
}

/// These share a module, which is slow to build and to compile.
#[test]
#[ignore = "needs Python"]
fn a_python_module_has_the_whole_sdk_and_is_compiled_only_at_its_upload() {
    let project = Project::new("python");
    project.lay_over("tests/languages/python-tour");
    project.build();
    let server = project.serve();
    let origin = start_site();
    let job =
        |name, lines: &str| format!("[[job]]\nname = '{name}'\nmodule = 'job.wasm'\n{lines}\n");
    let grants = format!("scheduler = ['read', 'write']\nallow_http = ['{origin}']");
    let manifest = [
        job("tour", &format!("env.MODE = 'fast'\n{grants}")),
        job("parent", ""),
        job("child", "data.do = 'echo'\n[[job.trigger]]\nafter = 'parent'"),
        job("once", "data.do = 'unschedule'\n[[job.trigger]]\ncron = '@yearly'"),
        job("retried", "data.do = 'instruct'"),
    ];
    project.write("jobs.toml", manifest.concat());
    project.json("apply jobs.toml");

    // From here on, any compilation would fail.
    drop(server);
    let config = "compile.timeout = '1ms'\n[tenant.default]\nallow_networks = ['127.0.0.1/32']";
    project.home.write("tickcell.toml", config);
    let _server = project.home.serve("");

    nothing_of_the_build_stays_in_the_environment_or_in_chance(&project);
    imports_inside_a_function_work_or_say_what_to_do(&project);
    logging_keeps_its_levels(&project);
    data_is_checked_and_a_checkpoint_outlasts_a_failure(&project);
    instructions_are_followed(&project);
    the_scheduler_can_be_called(&project);
    assert_eq!(
        result(&project, &format!("http --data url={origin}")),
        json!([200, [1], "[1]", 404, "timeout", "PermissionError"])
    );
}

fn fire(project: &Project, job: &str, what: &str) -> Value {
    project.run(&format!("--json job fire {job} --wait --data do={what}")).json()
}

#[track_caller]
fn result(project: &Project, what: &str) -> Value {
    let run = fire(project, "tour", what);
    assert_eq!(run["state"], "succeeded", "{run}");
    run["result"].clone()
}

#[track_caller]
fn fails_with(run: &Value, text: &str) {
    assert!(run["state"] == "failed" && run["error"].as_str().unwrap().contains(text), "{run}");
}

fn nothing_of_the_build_stays_in_the_environment_or_in_chance(project: &Project) {
    let (first, second) = (result(project, "fresh"), result(project, "fresh"));
    assert!((0..3).all(|at| first["chance"][at] != second["chance"][at]), "{first} {second}");
    assert!(first["env"]["MODE"] == "fast" && first["env"]["PYTHONHOME"].is_null(), "{first}");
}

fn imports_inside_a_function_work_or_say_what_to_do(project: &Project) {
    assert_eq!(
        result(project, "late_imports"),
        json!(["cac0bde7", "П", "2027-07-01T00:00:00+02:00", ["a", "b"], "0.3", "b", [2]])
    );
    let run = fire(project, "tour", "own_late_import");
    fails_with(&run, "import it at the top of job.py");
    fails_with(&run, "    import unimported");
}

fn logging_keeps_its_levels(project: &Project) {
    let run = fire(project, "tour", "levels");
    let log = project.json(&format!("run logs {}", run["id"].as_str().unwrap()));
    let levels: Vec<_> = log.as_array().unwrap().iter().map(|line| &line["level"]).collect();
    assert_eq!(levels, ["debug", "info", "warn", "error"], "{log}");
}

fn data_is_checked_and_a_checkpoint_outlasts_a_failure(project: &Project) {
    assert_eq!(
        result(project, "unstorable"),
        json!(["ValueError", "TypeError", "UnicodeEncodeError", "Invalid"])
    );
    fails_with(&fire(project, "tour", "checkpoint"), "SystemExit: 3");
    assert_eq!(project.json("job data tour"), json!({ "seen": [u64::MAX] }));
}

fn instructions_are_followed(project: &Project) {
    project.json("job fire retried");
    let last = crate::rig::wait_for("the last attempt", || {
        let run = project.json("run list --job retried --state failed --limit 1")[0].clone();
        (run["attempt"] == 2).then_some(run)
    });
    fails_with(&last, "never");
    assert_eq!(project.json("job show retried")["runs"]["failed"], 3);

    fails_with(&fire(project, "once", "unschedule"), "done");
    assert_eq!(project.json("job show once")["triggers"][0]["state"], "finished");
}

fn the_scheduler_can_be_called(project: &Project) {
    fails_with(&fire(project, "retried", "schedule"), "Denied");
    project.json("context --set region=north");
    let scheduled = result(project, "schedule");
    let trigger = &project.json("job show tour")["triggers"][0];
    assert_eq!(scheduled, json!([trigger["key"], true]));
    assert!(trigger["next_fire"].as_str().unwrap().starts_with("2100-01-01T00:00:00"));
    assert_eq!(
        project.home.wait_for_run("child", "succeeded")["result"],
        json!(["DEFAULT/parent", "succeeded", [1], { "region": "north" }])
    );
}

/// Returns its origin.
fn start_site() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream));
        }
    });
    origin
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    let status = match head.first().and_then(|line| line.split(' ').nth(1)) {
        Some("/moved") => "302 Found\r\nlocation: /here",
        Some("/here") => "200 OK",
        Some("/silent") => return io::copy(&mut reader, &mut io::sink()).map(drop),
        _ => "404 Not Found",
    };
    let rest = "connection: close\r\ntransfer-encoding: chunked\r\n\r\n3\r\n[1]\r\n0\r\n\r\n";
    write!(stream, "HTTP/1.1 {status}\r\n{rest}")
}
