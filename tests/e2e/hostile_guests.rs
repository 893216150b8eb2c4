use std::fs;

use serde_json::{Value, json};

use crate::rig::{Folder, in_repository, probe, wait_for};

/// With the guest `prowler.wasm` too.
pub(crate) fn prowlers_folder() -> Folder {
    let folder = Folder::new();
    fs::copy(in_repository("tests/guests/prowler.wasm"), folder.path("prowler.wasm")).unwrap();
    folder
}

#[track_caller]
pub(crate) fn assert_ends(run: &Value, state: &str, error: &str) {
    let said = run["error"].as_str().unwrap_or_default();
    assert!(run["state"] == state && said.contains(error), "{state}, {error}: {run:.2000}");
}

#[test]
fn a_batch_of_hostile_guests_harms_neither_the_server_nor_another_tenant() {
    let folder = prowlers_folder();
    folder.write("tickcell.toml", "[tenant.evil]\n[tenant.good]");
    let server = folder.serve("");
    let batch = [
        ("probe", "spin", "fuel = 50_000_000", "out_of_fuel", "raise limits.fuel"),
        ("probe", "sleep", "timeout = '100ms'", "timed_out", "raise limits.timeout"),
        ("probe", "allocate", "", "out_of_memory", "raise limits.memory"),
        ("probe", "allocate", "memory = '512MiB'", "out_of_memory", "raise ceilings.memory"),
        ("probe", "flood", "", "succeeded", ""),
        ("probe", "hoard", "", "failed", "limited to 1MiB"),
        ("probe", "huge-result", "", "failed", "limited to 64KiB"),
        ("prowler", "long-error", "", "failed", "x…"),
        ("prowler", "long-call", "", "trapped", "limited to 16MiB"),
        ("prowler", "random", "", "trapped", "1048576"),
        ("prowler", "resources", "", "trapped", "limited to 1000 open"),
        ("prowler", "headers", "", "trapped", "limited to 32KiB"),
        ("prowler", "requests", "", "succeeded", ""),
    ];
    let jobs = batch.iter().enumerate().map(|(index, (module, mode, limits, ..))| {
        format!(
            "[[job]]\nname = '{index}'\nmodule = '{module}.wasm'\nlimits = {{ {limits} }}\n\
             data = {{ do = '{mode}', mib = 2000 }}\ntrigger = [{{ every = '1ms', times = 2 }}]\n"
        )
    });
    let endless = probe("endless", "data.do = 'spin'\noverlap = 'allow'")
        + "trigger = [{ every = '1ms', times = 4 }]";
    folder.write("evil.toml", jobs.collect::<String>() + &endless);
    folder.write("good.toml", probe("steady", "trigger = [{ every = '100ms' }]"));
    folder.text("--tenant good apply good.toml");
    folder.text("--tenant evil apply evil.toml");

    for (index, (_, mode, _, state, error)) in batch.into_iter().enumerate() {
        let run = wait_for(mode, || {
            let runs = folder.json(&format!("--tenant evil run list --job {index}"));
            runs.as_array().unwrap().last().filter(|run| run["state"] != "running").cloned()
        });
        assert_ends(&run, state, error);
        assert!(mode != "requests" || run["result"] == json!([false, false, false]), "{run}");
    }
    let outcomes = || folder.json("--tenant good job show steady")["runs"].clone();
    let before = outcomes()["succeeded"].as_u64();
    wait_for("the neighbour", || (outcomes()["succeeded"].as_u64() > before).then_some(()));
    assert!(outcomes().as_object().unwrap().iter().all(|(key, n)| key == "succeeded" || n == 0));

    if let Ok(status) = fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_pid())) {
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(peak.parse::<u64>().unwrap() < 600 << 10, "{peak} KiB");
    }
}

#[test]
fn the_memory_of_live_runs_is_bounded_for_each_tenant_and_for_the_server() {
    let folder = Folder::new();
    let config = "max_memory = '100MiB'\n[tenant.small]\nquotas.memory = '64MiB'";
    folder.write("tickcell.toml", config);
    let _server = folder.serve("");
    let holder = r#"(module (memory 640) (func (export "_start") (loop (br 0))))"#;
    folder.write("holder.wasm", wat::parse_str(holder).unwrap());
    let holder = "[[job]]\nname = 'holder'\nmodule = 'holder.wasm'";
    folder.write("jobs.toml", probe("grow", "data.do = 'allocate'") + holder);
    folder.text("apply jobs.toml");
    folder.text("--tenant small apply jobs.toml");
    let grow = |tenant: &str, mib: u32| {
        folder
            .run(&format!("--json --tenant {tenant} job fire grow --wait --data mib={mib}"))
            .json()
    };

    folder.text("--tenant small job fire holder");
    let is_held = || folder.json("tenant show small")["used"]["memory"] == "40MiB";
    wait_for("the holder's memory", || is_held().then_some(()));
    assert_ends(&grow("small", 30), "out_of_memory", "64MiB of memory; run fewer at once, or have");
    assert_ends(&grow("default", 70), "out_of_memory", "raise max_memory");
    assert_ends(&grow("default", 30), "succeeded", "");

    folder.text("--tenant small job interrupt holder");
    wait_for("its return", || (!is_held()).then_some(()));
    assert_ends(&grow("small", 30), "succeeded", "");
    assert_ends(&grow("default", 70), "succeeded", "");
}
