//! What a real guest learns from its scheduler, and asks of it.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tickcell_host::{
    GuestState, Scheduler,
    model::{RunId, api::KeyQuery},
    wasmtime::Caller,
};

use crate::rig::{Rig, from_json, key, probe};

const SECOND: Duration = Duration::from_secs(1);

fn instructing(instruction: &str, lines: &str) -> String {
    probe("a", &format!("data = {{ do = 'instruct', instruction = '{instruction}' }}\n{lines}"))
}

async fn triggers(rig: &Rig) -> Vec<String> {
    let page = rig.tenant.triggers(KeyQuery::default()).await.unwrap();
    page.items.iter().map(|trigger| format!("{} {}", trigger.key.name(), trigger.state)).collect()
}

#[tokio::test]
async fn an_error_can_ask_for_bounded_refires_for_no_retry_or_to_be_unscheduled() {
    let two =
        "trigger = [{ name = 'x', cron = '1 * * * * ?' }, { name = 'y', cron = '9 * * * * ?' }]";
    for (instruction, attempts, runs, after) in [
        ("refire", 1, 101, ["x scheduled", "y scheduled"]),
        ("no-retry", 3, 1, ["x scheduled", "y scheduled"]),
        ("unschedule", 3, 1, ["x finished", "y scheduled"]),
        ("unschedule-all", 3, 1, ["x finished", "y finished"]),
    ] {
        let rig =
            Rig::new(&instructing(instruction, &format!("retry.attempts = {attempts}\n{two}")))
                .await;
        rig.clock.advance(SECOND);
        assert_eq!(rig.states("a", runs).await, vec!["failed"; runs], "{instruction}");
        assert_eq!(triggers(&rig).await, after, "{instruction}");
    }
}

#[tokio::test]
async fn an_error_can_ask_for_a_retry_after_a_delay_of_its_own() {
    let rig = Rig::new(&instructing("retry", "retry = { attempts = 2, backoff = '1s' }")).await;
    rig.tenant.fire(&key("a"), Default::default()).await.unwrap();
    rig.ended_runs("a", 1).await;
    rig.clock.advance(6 * SECOND);
    rig.tenant.status().await.unwrap();
    assert_eq!(rig.tenant.status().await.unwrap().waiting, 1);
    rig.tenant.run(RunId(2)).await.unwrap_err();
    rig.clock.advance(SECOND);
    assert_eq!(rig.ended_runs("a", 2).await[1].attempt, 2);
    assert_eq!(rig.tenant.status().await.unwrap().waiting, 0);
}

#[tokio::test]
async fn a_follower_gets_its_parents_result_or_error() {
    let child = probe("child", "data.do = 'parent'\ntrigger = [{ after = 'a', on = 'any' }]");
    for (mode, outcome, result) in [
        ("echo", "Outcome::Succeeded", json!({"count": 1, "do": "echo"})),
        ("fail", "Outcome::Failed", json!(null)),
    ] {
        let rig = Rig::new(&(probe("a", &format!("data.do = '{mode}'")) + &child)).await;
        let error = rig.fire("a").await.error;
        assert_eq!(error.is_some(), mode == "fail");
        let told = &rig.ended_runs("child", 1).await[0].result;
        assert_eq!(*told, json!(["DEFAULT/a", outcome, result, error]));
    }
}

#[tokio::test]
async fn a_job_reads_the_context_map_as_it_is_when_the_run_starts() {
    let rig = Rig::new(&probe("a", "data.do = 'tenant-context'")).await;
    for (value, expected) in [(json!("eu"), json!({"region": "eu"})), (json!(null), json!({}))] {
        rig.tenant.edit_context([("region".into(), value)]).await.unwrap();
        assert_eq!(rig.fire("a").await.result, expected);
    }
}

#[tokio::test]
async fn each_call_to_the_scheduler_needs_its_own_grant() {
    let grants = [("none", "[]"), ("read", "['read']"), ("write", "['write']")];
    let jobs = grants.map(|(name, grants)| probe(name, &format!("scheduler = {grants}")));
    let rig = Rig::new(&(jobs.concat() + &probe("target", ""))).await;
    for (call, needed) in [("live-runs", "read"), ("fire", "write"), ("schedule", "write")] {
        for (job, _) in grants {
            let data = from_json(json!({"do": call, "job": "target", "at": 1_900_000_000}));
            let run = rig.tenant.fire_and_wait(&key(job), data).await.unwrap();
            let denial =
                format!("this job is not granted that call; give it scheduler = [{needed:?}]");
            assert_eq!(run.error, (job != needed).then_some(denial), "{job} {call}");
        }
    }
    assert_eq!((rig.ended_runs("target", 1).await.len(), triggers(&rig).await.len()), (1, 1));
}

#[tokio::test]
async fn a_job_fires_another_with_data() {
    let caller = probe("a", "scheduler = ['write']\ndata = { do = 'fire', job = 'b' }");
    let rig = Rig::new(&(caller + &probe("b", "data.do = 'echo'"))).await;
    let firing = rig.fire("a").await.result;
    let run = rig.ended_runs("b", 1).await.remove(0);
    assert_eq!((json!(run.firing), &run.result["from"]), (firing, &json!("probe")));
}

#[tokio::test]
async fn a_named_one_shot_is_scheduled_once_and_takes_over_no_other_trigger() {
    let jobs = ["a", "rival"].map(|name| probe(name, "scheduler = ['write']")).concat()
        + &probe("b", "trigger = [{ name = 'declared', at = 2030-01-01 }]");
    let rig = Rig::new(&jobs).await;
    let time = rig.clock.now() + 30 * SECOND;
    for (caller, mut data, error) in [
        ("a", json!({"name": "soon"}), ""),
        ("a", json!({"name": "soon"}), ""),
        ("rival", json!({"name": "soon"}), "DEFAULT/soon comes from a call by job DEFAULT/a"),
        ("a", json!({"name": "declared"}), "jobs.toml; choose another name"),
        ("a", json!({"job": "c"}), "no job has the key \"DEFAULT/c\""),
    ] {
        let table = data.as_object_mut().unwrap();
        table.extend([
            ("do".into(), json!("schedule")),
            ("at".into(), json!(time.micros() / 1_000_000)),
        ]);
        table.entry("job").or_insert(json!("b"));
        let run = rig.tenant.fire_and_wait(&key(caller), from_json(data)).await.unwrap();
        assert_eq!(run.succeeded(), error.is_empty(), "{run:?}");
        assert!(run.error.as_deref().unwrap_or_default().contains(error), "{run:?}");
    }
    rig.clock.set(time);
    let times: Vec<_> = rig.ended_runs("b", 1).await.iter().map(|run| run.scheduled_at).collect();
    assert_eq!(times, [time]);
    assert_eq!(triggers(&rig).await, ["declared scheduled", "soon finished"]);
}

#[tokio::test]
async fn a_job_calls_its_embedders_own_function_which_knows_who_calls() {
    static CALLS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let builder = Scheduler::builder().host_functions(|linkers| {
        linkers.module.func_wrap("app", "note", |caller: Caller<GuestState>, number: i32| {
            let (tenant, job) = (caller.data().tenant(), &caller.data().request().job.key);
            CALLS.lock().push(format!("{tenant} {job} {number}"));
        })?;
        Ok(())
    });
    let wasm = wat::parse_str(
        r#"(module (import "app" "note" (func $note (param i32)))
            (func (export "_start") (call $note (i32.const 7))))"#,
    );
    let (rig, wasm) = (Rig::with(builder, "").await, wasm.unwrap());
    rig.tenant.add_module("noter", wasm.clone()).await.unwrap();
    rig.tenant.apply_toml("jobs.toml", "job = [{ name = 'a', module = 'noter' }]").await.unwrap();
    assert!(rig.fire("a").await.succeeded());
    assert_eq!(*CALLS.lock(), ["default DEFAULT/a 7"]);

    let refusal = Rig::new("").await.tenant.add_module("noter", wasm).await.unwrap_err();
    assert!(refusal.to_string().contains("does not provide: app.note"), "{refusal}");
}
