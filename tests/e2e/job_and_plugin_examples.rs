use std::fs;

use serde_json::{Value, json};
use tickcell_model::Run;

use crate::rig::{Folder, Server, in_repository, wait_for};

fn serve(folder: &Folder, example: &str) -> Server {
    let config = in_repository(&format!("examples/{example}/tickcell.toml"));
    folder.serve(&format!("--config '{}' --data-dir data", config.display()))
}

#[test]
fn a_four_second_job_on_a_one_second_trigger_overlaps_only_if_allowed() {
    let folder = Folder::new();
    let _server = serve(&folder, "overlap");
    let overlaps = |job: &str| {
        let runs = folder.json(&format!("run list --job {job} --state succeeded"));
        let runs: Vec<Run> = serde_json::from_value(runs).unwrap();
        let overlap = |pair: &[Run]| pair[0].started_at < pair[1].finished_at;
        (runs.len() >= 2).then(|| runs.windows(2).any(overlap))
    };
    wait_for("an overlap", || overlaps("side-by-side").filter(|&overlaps| overlaps));
    assert!(!wait_for("two runs", || overlaps("one-at-a-time")));
}

#[test]
fn a_job_finds_itself_in_the_live_runs() {
    let folder = Folder::new();
    let _server = serve(&folder, "live-runs");
    let run = folder.wait_for_run("roll-call", "succeeded");
    let id = run["id"].as_str().unwrap();
    assert_eq!(run["result"], format!("DEFAULT/roll-call is run {id}, one of 1"));
}

#[test]
fn the_breaker_vetoes_a_failing_job_until_a_manual_firing_succeeds() {
    let folder = Folder::new();
    let _server = serve(&folder, "veto");
    let vetoed = folder.wait_for_run("broken", "vetoed");
    assert_eq!(vetoed["error"], "the plugin breaker vetoed it: it has failed 3 times in a row");
    folder.text("job data broken --set seconds=0");
    folder.text("job fire broken --wait");
    let is_scheduled = |run: &Value| run["trigger"].is_string();
    wait_for("a scheduled success", || {
        Some(folder.wait_for_run("broken", "succeeded")).filter(is_scheduled)
    });
}

#[test]
fn the_regions_plugin_declares_a_job_for_each_region_and_for_no_other() {
    let folder = Folder::new();
    let server = serve(&folder, "declare");
    for region in ["eu", "us", "asia"] {
        folder.wait_for_run(&format!("sync/{region}"), "succeeded");
    }
    drop(server);

    // The plugin's file is the source of its jobs, so it has to stay where it is.
    let example = in_repository("examples/declare");
    let config = fs::read_to_string(example.join("tickcell.toml")).unwrap();
    let plugin = example.join("regions.wasm").display().to_string();
    let config = config.replace("regions.wasm", &plugin).replace(r#""eu", "us", "#, "");
    folder.write("tickcell.toml", config);
    let _server = folder.serve("--data-dir data");
    let jobs = folder.json("job list");
    assert_eq!((&jobs[0]["key"], &jobs[1]), (&json!("sync/asia"), &json!(null)));
}
