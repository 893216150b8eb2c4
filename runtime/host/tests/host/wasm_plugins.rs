use serde_json::{Value, json};
use tickcell_host::{Builder, Scheduler, WasmPlugin, model::Refusal};

use crate::rig::{GUESTS, Rig, from_json, key, manifest, probe, wait_for};

/// `table` is as in a server's config. Its module is the probe unless it names another.
fn with_plugin(mut table: Value) -> Builder {
    let module = table["module"].as_str().unwrap_or("probe-plugin.wasm");
    table["module"] = json!(format!("{GUESTS}/{module}"));
    let builder = Scheduler::builder().compiled_dir(env!("CARGO_TARGET_TMPDIR"));
    builder.plugin(WasmPlugin::new(from_json(table)))
}

fn in_group(group: &str, names: &[&str]) -> String {
    names.iter().map(|name| probe(name, &format!("group = '{group}'"))).collect()
}

#[tokio::test]
async fn an_instance_outlives_an_error_and_is_replaced_after_a_trap_or_a_limit() {
    let jobs = in_group("veto", &["ask", "fail", "panic", "spin", "allocate", "sleep"]);
    let limits = json!({"fuel": 5_000_000, "memory": "16MiB"});
    let rig = Rig::with(with_plugin(json!({"limits": limits})), &jobs).await;
    assert!(rig.fire("veto/ask").await.error.unwrap().ends_with("vetoed it: question 1"));
    for (mode, error, next_question) in [
        ("fail", "asked to fail", 3),
        ("panic", "asked to panic", 1),
        ("spin", "all of its 5_000_000 fuel", 1),
        ("allocate", "more than its 16MiB of memory", 1),
        ("sleep", "ran past the 2s that this call may take", 1),
    ] {
        let run = rig.fire(&format!("veto/{mode}")).await;
        assert_eq!(run.state.to_string(), "failed", "{run:?}");
        assert!(run.error.as_ref().unwrap().contains(error), "{run:?}");
        let next = rig.fire("veto/ask").await.error.unwrap();
        assert!(next.ends_with(&format!("question {next_question}")), "{mode}: {next}");
    }
}

#[tokio::test]
async fn a_plugin_that_breaks_on_an_event_harms_no_run() {
    let modes = ["fail", "panic", "spin", "allocate", "sleep"];
    let builder = with_plugin(json!({"limits": {"fuel": 5_000_000}}));
    let rig = Rig::with(builder, &(in_group("event", &modes) + &probe("next", ""))).await;
    for mode in modes {
        for job in [&format!("event/{mode}"), "next"] {
            let run = rig.fire(job).await;
            assert!(run.succeeded(), "{mode}: {run:?}");
        }
    }
}

#[tokio::test]
async fn a_plugin_declares_reads_fires_pauses_and_deletes_jobs() {
    let jobs =
        in_group("admin", &["delete", "pause", "report"]) + &probe("sink", "data.do = 'echo'");
    let rig = Rig::with(with_plugin(json!({"config": {"apply": jobs}})), "").await;
    rig.fire("admin/delete").await;
    let is_gone =
        async || matches!(rig.tenant.job(&key("admin/delete")).await, Err(Refusal::NotFound(_)));
    wait_for(async || is_gone().await.then_some(())).await;
    rig.fire("admin/pause").await;
    wait_for(async || rig.tenant.job(&key("admin/pause")).await.ok()?.summary.paused.then_some(()))
        .await;
    rig.fire("admin/report").await;
    let report = rig.ended_runs("sink", 1).await.remove(0).result;
    assert_eq!(report["jobs"], json!(["DEFAULT/sink", "admin/pause", "admin/report"]));
    assert_eq!(report["data"], json!({"count": 1}));
}

#[tokio::test]
async fn a_plugin_that_cannot_load_or_start_stops_the_start_and_says_why() {
    let applying = |module: &str| json!({"config": {"apply": format!("job = [{{ name = 'a', module = '{module}' }}]")}});
    for (table, expected) in [
        (json!({"module": "missing.wasm"}), "missing.wasm: cannot be read"),
        (json!({"module": "build"}), "not a Wasm binary"),
        (json!({"module": "probe.wasm"}), "not a plugin (it does not export tickcell:job/hooks)"),
        (json!({"module": "command-p1.wasm"}), "not a plugin (it is a core module)"),
        (json!({"tenant": "other"}), "no tenant is named \"other\""),
        (json!({"limits": {"timeout": "0s"}}), "/limits/timeout: with no time"),
        (json!({"limits": {"memory": "8GiB"}}), "/limits/memory: 8GiB is out of range"),
        (json!({"config": {"initialize": "fail"}}), "asked to fail"),
        (json!({"config": {"initialize": "spin"}, "limits": {"fuel": 5_000_000}}), "fuel"),
        (json!({"config": {"initialize": "sleep"}, "limits": {"timeout": "50ms"}}), "the 50ms"),
        (applying("../guests/probe.wasm"), "outside the plugin's folder"),
        (applying(&format!("{GUESTS}/probe.wasm")), "outside the plugin's folder"),
    ] {
        let error = with_plugin(table).build().await.err().expect(expected).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_plugin_is_refused_as_a_job() {
    let file = manifest("job = [{ name = 'a', module = 'probe-plugin.wasm' }]");
    let error = Rig::new("").await.tenant.apply_file(file).await.unwrap_err().to_string();
    assert!(error.contains("this is a plugin, not a job"), "{error}");
}
