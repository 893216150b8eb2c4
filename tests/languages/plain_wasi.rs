//! The examples that use no SDK.

use serde_json::json;

use crate::{
    project::{Project, succeeded},
    rig::Folder,
};

/// Builds an example with its README's command, and runs it on a server with its own manifest.
fn counts(example: &str, build: &str) {
    let project = Project { home: Folder::new() };
    project.lay_over(&format!("examples/{example}"));
    assert!(String::from_utf8(project.read("README.md")).unwrap().contains(build));
    succeeded(project.shell(build));
    assert_eq!(project.json("exec")["data"], json!({ "count": 1 }));

    let big = (1_i64 << 53) + 1;
    let run = project.json(&format!("exec --data count={big} --data 'text=Grüße \"世界\" 🌍'"));
    assert_eq!(run["data"], json!({ "count": big + 1, "text": "Grüße \"世界\" 🌍" }));
    let run = project.run("--json exec --data count=many").json();
    assert_eq!(run["state"], "failed", "{run}");

    let _server = project.serve();
    project.json("apply jobs.toml");
    project.home.wait_for_run(example, "succeeded");
    project.json(&format!("job pause {example}"));
    let run = project.json(&format!("job fire {example} --wait"));
    assert!(run["result"].as_i64() >= Some(2), "{run}");
}

#[test]
#[ignore = "needs Zig"]
fn the_example_in_zig_counts() {
    counts("zig", "zig build-exe counter.zig -target wasm32-wasi -O ReleaseSmall --name job");
}

#[test]
#[ignore = "needs Node.js and npm"]
fn the_example_in_assemblyscript_counts() {
    counts("assemblyscript", "npm install && npm run build");
}

#[test]
#[ignore = "needs Java and Maven"]
fn the_example_in_java_counts() {
    counts("java", "mvn -q package");
}
