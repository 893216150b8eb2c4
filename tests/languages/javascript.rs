use serde_json::{Value, json};

use crate::{
    project::{Project, succeeded},
    scenario::{Language, passes},
};

const PROBES: &str = "
[[job]]
name = 'probe'
module = 'job.wasm'
data = { ids = [9007199254740993], below = -1 }
env = { MODE = 'fast' }
args = ['--full']
scheduler = ['read', 'write']
retry = { attempts = 2, backoff = '1h', max_backoff = '1h' }

[[job]]
name = 'fired'
module = 'job.wasm'
";

#[test]
#[ignore = "needs Node.js"]
fn a_job_in_javascript_passes_the_scenario() {
    let trace = "at giveUp (job.js:4)";
    passes(&Language { name: "js", source: "job.js", test: "npm test", trace });
}

#[test]
#[ignore = "needs Node.js"]
fn a_job_in_typescript_passes_the_scenario() {
    let trace = "at giveUp (job.ts:13)";
    passes(&Language { name: "ts", source: "job.ts", test: "npm test", trace });
}

#[test]
#[ignore = "needs Node.js"]
fn a_typescript_job_that_cannot_run_is_not_built() {
    let project = Project::new("ts");
    for (source, message) in [
        ("export default (): number => 'text';", "TS2322"),
        ("export const run = () => 1;", "job.ts has no default export"),
        ("import fs from 'node:fs'; export default () => fs.readdirSync('.');", "node:fs"),
    ] {
        project.write("job.ts", source);
        let built = project.shell("tickcell build");
        assert!(built.code == 1 && built.stderr.contains(message), "{}", built.stderr);
    }
}

#[test]
fn a_build_without_node_says_how_to_install_it() {
    let project = Project::new("js");
    let built = project.shell("own=$(command -v tickcell); PATH=/nowhere \"$own\" build");
    assert!(built.stderr.contains("node is not installed; install it with"), "{}", built.stderr);
}

/// They share a module, as each is slow to compile.
#[test]
#[ignore = "needs Node.js"]
fn the_npm_example_and_the_rest_of_the_sdk_work_on_a_server() {
    let project = Project::new("js");
    let _server = project.serve();
    project.lay_over("examples/npm-package");
    project.write("example.js", project.read("job.js"));
    let example = project.read("job.js");
    project.lay_over("tests/languages/js-probe");
    project.build();
    project.write("job.js", example);
    succeeded(project.shell("npm test"));
    project.write("jobs.toml", [project.read("jobs.toml"), PROBES.into()].concat());
    project.json("apply jobs.toml");

    let fire = |job: &str, mode: &str| {
        project.run(&format!("--json job fire {job} --wait --data do={mode}")).json()
    };
    let result = |job: &str, mode: &str| {
        let run = fire(job, mode);
        assert_eq!(run["state"], "succeeded", "{mode}: {run}");
        run["result"].clone()
    };
    let fails = |job: &str, mode: &str, parts: &[&str]| {
        let run = fire(job, mode);
        let error = run["error"].as_str().unwrap_or_default();
        assert!(run["state"] == "failed" && parts.iter().all(|it| error.contains(it)), "{run}");
    };

    assert_eq!(result("stock", "example"), json!(["bolts"]));

    let (first, second) = (result("probe", "fresh"), result("probe", "fresh"));
    assert!(first["random"] != second["random"] && first["uuid"] != second["uuid"], "{first}");
    assert!(first["mode"] == "fast" && first["late"] == true, "{first}");
    assert_eq!(first["args"], json!(["--full"]));

    assert_eq!(result("probe", "nested"), -2);
    let ids = json!([(1_u64 << 53) + 1, (1_u64 << 53) + 2, u64::MAX, i64::MIN]);
    assert_eq!(
        project.json("job data probe"),
        json!({ "ids": ids, "least": i64::MIN, "below": -2 })
    );

    let log =
        project.json(&format!("run logs {}", fire("probe", "levels")["id"].as_str().unwrap()));
    for level in ["trace", "debug", "info", "warn", "error"] {
        let is_it = |line: &Value| {
            line["level"] == level && line["text"] == format!("{level}: {{ id: 1 }}")
        };
        assert!(log.as_array().unwrap().iter().any(is_it), "{log}");
    }

    fails("fired", "reject", &["RangeError: too late: a reason", "at rejectLater (job.js:"]);
    assert_eq!(project.json("job data fired"), json!({ "kept": true }));
    fails("fired", "timer", &["in a timer"]);
    result("fired", "interval");
    assert_eq!(result("fired", "denied"), "denied");

    let scheduled = result("probe", "schedule");
    assert_eq!(scheduled["isLive"], true);
    assert_eq!(project.json("job show fired")["triggers"][0]["key"], scheduled["key"]);

    assert_eq!(fire("probe", "refire")["attempt"], 2);
}
