use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::{Value, json};

use crate::{
    project::Project,
    scenario::{Language, passes},
};

#[test]
#[ignore = "needs Go"]
fn a_job_in_go_passes_the_scenario() {
    passes(&Language { name: "go", source: "job.go", test: "go test", trace: "giveUp" });
}

#[test]
#[ignore = "needs Go"]
fn a_job_in_go_that_does_not_import_http_has_none_of_it() {
    let project = Project::new("go");
    project.build();
    assert!(!has_http(&project));
}

fn has_http(project: &Project) -> bool {
    String::from_utf8_lossy(&project.read("job.wasm")).contains("net/http.(*Client)")
}

#[test]
#[ignore = "needs Go"]
fn a_job_in_go_has_the_rest_of_the_contract_and_survives_its_collector() {
    let project = Project::new("go");
    let _server = project.serve();
    project.lay_over("tests/languages/go");
    project.build();
    assert!(has_http(&project));
    let [echoing, silent] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [echo_url, silent_url] =
        [&echoing, &silent].map(|it| format!("http://{}", it.local_addr().unwrap()));
    thread::spawn(move || {
        for stream in echoing.incoming().flatten() {
            thread::spawn(|| echo(stream));
        }
    });
    let manifest = format!(
        "[[job]]\nname = 'a'\nmodule = 'job.wasm'\nscheduler = ['read', 'write']\nallow_http = ['{echo_url}', '{silent_url}']
        [[job]]\nname = 'child'\nmodule = 'job.wasm'\ndata.do = 'parent'\ntrigger = [{{ after = 'a' }}]"
    );
    project.write("jobs.toml", manifest);
    project.json("apply jobs.toml");
    let fire =
        |what: &str| project.run(&format!("--json job fire a --wait --data do={what}")).json();
    let succeed = |what: &str| {
        let run = fire(what);
        assert_eq!(run["state"], "succeeded", "{what}: {run}");
        run
    };
    let fails_with = |what: &str, parts: &[&str]| {
        let run = fire(what);
        let has = |part: &&str| run["error"].as_str().unwrap().contains(part);
        assert!(run["state"] == "failed" && parts.iter().all(has), "{run}");
    };

    let run = succeed("scheduler");
    assert_eq!(run["result"], json!({ "own": true, "missing": true, "key": "DEFAULT/later" }));
    let parent = &project.home.wait_for_run("child", "succeeded")["result"];
    assert_eq!((&parent["Outcome"], &parent["Result"]), (&json!("succeeded"), &run["result"]));

    fails_with("panic", &["index out of range", "main.beyond", "beyond.go:"]);
    fails_with("plain", &["not \u{fffd} text", "main.scenario"]);
    fails_with("checkpoint", &["EOF"]);
    assert_eq!(project.json("job data a"), json!({ "kept": 1.5 }));
    assert_eq!(succeed("refire")["result"], 2);

    let log = project.json(&format!("run logs {}", succeed("levels")["id"].as_str().unwrap()));
    let lines: Value =
        log.as_array().unwrap().iter().map(|it| json!([it["level"], it["text"]])).collect();
    assert_eq!(
        lines,
        json!([["info", "plain"], ["debug", "shown"], ["error", "bad \u{fffd} a=1 g.b=\"x y\""]])
    );

    assert_eq!(succeed(&format!("timeout --data url={silent_url}"))["result"], true);
    fails_with(
        &format!("http --data url={}", silent_url.replace("http", "https")),
        &["it was denied"],
    );
    succeed(&format!("echo --data url={echo_url}"));
    succeed("collect");
}

fn echo(stream: TcpStream) {
    let mut stream = BufReader::new(stream);
    let head = stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let lengths = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; lengths.last().unwrap()];
    stream.read_exact(&mut body).unwrap();
    write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
    stream.get_mut().write_all(&body).unwrap();
}
