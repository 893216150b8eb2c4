use serde_json::json;

use crate::rig::{Folder, probe, wait_for};

const CONFIG: &str =
    "[[plugin]]\nuse = 'job-initializer'\nfiles = ['jobs.toml']\nscan_interval = '20ms'";

#[test]
fn a_changed_manifest_or_module_is_applied_and_a_broken_one_changes_nothing() {
    let folder = Folder::new();
    folder.write("tickcell.toml", CONFIG);
    folder.write("jobs.toml", probe("a", "data.count = 0"));
    let server = folder.serve("");
    folder.text("job fire a --wait");
    let wait_for_field = |field: &str, value: &str| {
        wait_for(value, || (folder.json("job show a")[field] == value).then_some(()));
    };

    folder.write("jobs.toml", probe("a", "data.count = 0\ndescription = 'edited'"));
    wait_for_field("description", "edited");
    folder.write("probe.wasm", std::fs::read(folder.path("counter.wasm")).unwrap());
    wait_for_field("module", "probe@2");

    std::fs::remove_file(folder.path("jobs.toml")).unwrap();
    folder.wait_for_log("jobs.toml: cannot be read");
    folder.write("jobs.toml", probe("b", "") + &probe("a", "overlap = 'never'"));
    folder.wait_for_log("jobs.toml:8: job \"a\": overlap");

    // Not even across a restart.
    drop(server);
    let _server = folder.serve("");
    assert_eq!(folder.json("status")["jobs"], 1);
    assert_eq!(folder.json("job fire a --wait")["result"], json!(2));

    folder.write("jobs.toml", probe("a", "data.count = 0\ndescription = 'mended'"));
    wait_for_field("description", "mended");
    assert_eq!(folder.json("job data a")["count"], 2);
}

#[test]
fn a_fault_at_the_first_start_stops_the_server_before_any_file_is_applied() {
    let folder = Folder::new();
    folder.write(
        "both.toml",
        "[[plugin]]\nuse = 'job-initializer'\nfiles = ['good.toml', 'bad.toml']",
    );
    folder.write("good.toml", probe("a", ""));
    folder.write("bad.toml", "[[job]]\nname = 'b'\nmodule = 'gone.wasm'");
    let error = folder.error("serve --listen 127.0.0.1:0 --config both.toml");
    assert!(error.contains("bad.toml:3: job \"b\": module: gone.wasm: cannot be read"), "{error}");

    let _server = folder.serve("");
    assert_eq!(folder.json("status")["jobs"], 0);
}
