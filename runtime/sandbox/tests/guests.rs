//! Real guests, well-behaved and not, each with the outcome that it must come to.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::sync::{Arc, LazyLock};

use serde_json::json;
use tickcell_model::*;
use tickcell_sandbox::{Guest, Keep, LiveRun, RunHost, Sandbox, SchedulerCalls, Setup, Share};

/// Guests wait for a free instance, because the tests are more than its slots.
static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(Setup::new(4)).unwrap());
static PROBE: LazyLock<Guest> = LazyLock::new(|| checked_in("probe"));
static COMMANDS: LazyLock<[Guest; 2]> =
    LazyLock::new(|| ["command-p1", "command-p2"].map(checked_in));

const SPIN: &str = "(module (func (export \"_start\") (loop (br 0))))";

fn checked_in(name: &str) -> Guest {
    let path = format!("{}/../../tests/guests/{name}.wasm", env!("CARGO_MANIFEST_DIR"));
    SANDBOX.load(&std::fs::read(path).unwrap(), Keep::No).unwrap()
}

fn wat(text: &str) -> Guest {
    SANDBOX.load(&wat::parse_str(text).unwrap(), Keep::No).unwrap()
}

struct Host;

#[async_trait::async_trait]
impl RunHost for Host {
    fn share(&self) -> &Arc<Share> {
        static SHARE: LazyLock<Arc<Share>> = LazyLock::new(|| Arc::new(SANDBOX.new_share()));
        &SHARE
    }

    fn open(&self, secret: &Secret) -> Option<String> {
        String::from_utf8(secret.sealed.clone()).ok()
    }

    fn tenant(&self) -> &Name {
        static TENANT: Name = Name::DEFAULT_TENANT;
        &TENANT
    }

    fn scheduler(&self, _: &RunRequest) -> Result<Box<dyn SchedulerCalls>, Refusal> {
        Err(Refusal::Unavailable("there is no scheduler".into()))
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_seconds(1_800_000_001)
    }

    async fn code(&self, _: CodeHash) -> Result<Vec<u8>, String> {
        Err("there is no store".into())
    }

    async fn checkpoint(&self, _: RunId, _: Vec<DataWrite>) -> Result<(), Refusal> {
        Ok(())
    }
}

/// A request for a job with these lines in its manifest.
fn request(lines: &str) -> RunRequest {
    let text = format!("name = 'job'\nmodule = 'm'\n{lines}");
    let spec: JobSpec = Document::new("job", text).parse().unwrap();
    let key: Key = "job".parse().unwrap();
    let firing = Firing {
        trigger: Some("nightly".parse().unwrap()),
        ..Firing::manual(
            FiringId(5),
            key.clone(),
            Some(ModuleVersion { name: "m".parse().unwrap(), version: 1, hash: CodeHash::of(b"") }),
            Timestamp::from_seconds(1_800_000_000),
        )
    };
    RunRequest {
        id: RunId(6),
        data: spec.data.clone(),
        context: JobDataMap::default(),
        tenant: Arc::new(TenantDef::new(Name::DEFAULT_TENANT, Timestamp::MIN)),
        secrets: Vec::new(),
        job: Job::new(&"test".into(), spec, &mut Default::default()),
        due: firing.scheduled_at,
        firing: Arc::new(firing),
    }
}

async fn run_logged(guest: &Guest, request: RunRequest) -> (RunReport, Vec<LogLine>) {
    let live = Arc::new(LiveRun::new(Arc::new(Host)));
    (SANDBOX.run(guest, &request.into(), &live).await, live.log_lines(0))
}

async fn run(guest: &Guest, lines: &str) -> RunReport {
    run_logged(guest, request(lines)).await.0
}

/// Stops the guest as soon as it has logged its first line.
async fn run_and_stop(guest: &Guest, lines: &str, why: Stop) -> RunReport {
    let (live, request) = (Arc::new(LiveRun::new(Arc::new(Host))), request(lines).into());
    let stop = async {
        while live.log_lines(0).is_empty() {
            tokio::task::yield_now().await;
        }
        SANDBOX.stop(&live, why);
    };
    tokio::join!(SANDBOX.run(guest, &request, &live), stop).0
}

#[track_caller]
fn assert_ends(report: &RunReport, outcome: Outcome, error: &str) {
    assert_eq!(report.outcome, outcome, "{report:?}");
    assert!(report.error.as_ref().unwrap().contains(error), "{report:?}");
    assert_eq!(report.writes, []);
}

fn written(report: &RunReport) -> Value {
    report.writes.iter().map(|write| (write.key.clone(), write.value.clone())).collect()
}

#[tokio::test]
async fn a_job_sees_its_context() {
    let report = run(&PROBE, "description = 'd'\ndata.do = 'context'").await;
    let expected = json!({
        "job": "DEFAULT/job", "description": "d", "trigger": "DEFAULT/nightly", "firing": "5",
        "run": "6", "attempt": 1, "scheduled_at": 1_800_000_000_000_000u64,
        "started_at": 1_800_000_001_000_000u64, "next_fire": null,
    });
    assert_eq!(report.result, expected);
    assert!(report.fuel > Fuel(0) && report.peak_memory >= Size::kib(64));
}

#[tokio::test]
async fn every_type_of_value_passes_through_a_job_unchanged() {
    let values = json!({
        "do": "copy", "min": i64::MIN, "max": u64::MAX, "whole": 2.0, "tenth": 0.1, "yes": true,
        "text": "报表 \"x\"\0", "nested": {"list": [1, null, "a"]},
    });
    let data = serde_json::from_value(values.clone()).unwrap();
    let (report, _) = run_logged(&PROBE, RunRequest { data, ..request("") }).await;
    for (key, value) in values.as_object().unwrap() {
        assert_eq!(&written(&report)[format!("{key}2")], value);
    }
}

#[tokio::test]
async fn a_change_to_an_overlaid_key_is_not_stored_and_the_log_says_so() {
    let mut request = request("data.count = 90");
    Arc::make_mut(&mut request.firing).overlay =
        serde_json::from_value(json!({"count": 0})).unwrap();
    let (report, log) = run_logged(&PROBE, request).await;
    assert_eq!((report.outcome, &report.writes[..]), (Outcome::Succeeded, &[][..]));
    assert!(log[0].text.contains("\"count\" is not stored"), "{log:?}");
}

#[tokio::test]
async fn an_error_fails_and_a_panic_traps_with_its_message_and_stack() {
    assert_ends(&run(&PROBE, "data.do = 'fail'").await, Outcome::Failed, "asked to fail");
    let report = run(&PROBE, "data.do = 'panic'").await;
    assert_ends(&report, Outcome::Trapped, "asked to panic");
    assert_ends(&report, Outcome::Trapped, "at probe::give_up\n");

    let guest =
        wat("(module (func $inner unreachable) (func $outer (export \"_start\") call $inner))");
    assert_ends(&run(&guest, "").await, Outcome::Trapped, "executed\n    at inner\n    at outer");
    let guest = wat("(module (func $again (export \"_start\") call $again))");
    assert_ends(&run(&guest, "").await, Outcome::Trapped, "call stack exhausted");
}

#[tokio::test]
async fn a_command_reads_stdin_and_variables_and_replies() {
    for command in &*COMMANDS {
        let (report, log) =
            run_logged(command, request("stdout = 'reply'\ndata = { count = 1, old = 1 }")).await;
        assert_eq!((written(&report), report.result), (json!({"count": 2, "old": null}), json!(2)));
        assert_eq!((log[0].level, &*log[0].text), (Level::Stderr, "counted"));

        let seen =
            run(command, "stdout = 'reply'\nargs = ['echo']\nenv.MODE = 'fast'").await.result;
        assert_eq!(seen["args"], json!(["m", "echo"]));
        assert_eq!(seen["input"]["context"]["scheduled_at"], "2027-01-15T08:00:00Z");
        assert_eq!(
            (&seen["env"]["MODE"], &seen["env"]["TICKCELL_FIRING_ID"]),
            (&json!("fast"), &json!("5"))
        );
        assert!(
            seen["env"]
                .as_object()
                .unwrap()
                .keys()
                .all(|k| k == "MODE" || k.starts_with("TICKCELL_"))
        );
    }
}

#[tokio::test]
async fn a_commands_exit_code_decides_and_its_output_is_only_a_log() {
    for command in &*COMMANDS {
        let (report, log) = run_logged(command, request("")).await;
        assert_eq!((report.outcome, report.writes.len(), log.len()), (Outcome::Succeeded, 0, 2));
        assert_eq!(run(command, "args = ['exit', '0']").await.outcome, Outcome::Succeeded);
        assert_ends(
            &run(command, "args = ['exit', '1']").await,
            Outcome::Failed,
            "code 1\nleaving",
        );
    }
    assert_ends(&run(&COMMANDS[0], "args = ['exit', '255']").await, Outcome::Failed, "code 255");
}

#[tokio::test]
async fn a_malformed_reply_fails_the_run() {
    for (stdout, error) in
        [("hello", "logs go to stderr"), ("[{}, 1]", "malformed"), ("{\"dta\": {}}", "\"data\"?")]
    {
        let report =
            run(&COMMANDS[0], &format!("stdout = 'reply'\nargs = ['print', '{stdout}']")).await;
        assert_ends(&report, Outcome::Failed, error);
    }
}

#[tokio::test]
async fn a_spinning_guest_runs_out_of_fuel() {
    let report = run(&wat(SPIN), "limits.fuel = 1_000_000").await;
    assert_ends(&report, Outcome::OutOfFuel, "1_000_000 fuel; raise limits.fuel");
    assert_eq!(report.fuel, Fuel(1_000_000));
}

#[tokio::test]
async fn the_timeout_reaches_a_loop_a_start_function_host_calls_and_a_sleep() {
    let in_start = "(module (func $s (loop (br 0))) (start $s) (func (export \"_start\")))";
    let in_host_calls = r#"(module
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (memory (export "memory") 1)
        (func (export "_start") (loop (drop (call $random (i32.const 0) (i32.const 60000))) (br 0))))"#;
    for guest in [wat(SPIN), wat(in_start), wat(in_host_calls), PROBE.clone()] {
        let report = run(&guest, "data.do = 'sleep'\nlimits.timeout = '30ms'").await;
        assert_ends(&report, Outcome::TimedOut, "30ms; raise limits.timeout");
    }
}

#[tokio::test]
async fn an_interrupt_stops_a_guest_that_spins_sleeps_or_ignores_it() {
    let endless = "limits = { timeout = '1d', fuel = 9_000_000_000_000_000 }";
    for mode in ["spin", "sleep", "stop-when-asked", "ignore-stop"] {
        let report =
            run_and_stop(&PROBE, &format!("data.do = '{mode}'\n{endless}"), Stop::Interrupt).await;
        assert_ends(&report, Outcome::Interrupted, "interrupted");
    }
    for command in &*COMMANDS {
        assert_ends(
            &run_and_stop(command, "args = ['sleep']", Stop::CutOff).await,
            Outcome::Lost,
            "shut down",
        );
    }
}

#[tokio::test]
async fn the_memory_limit_covers_all_memories_and_tables_together() {
    let limit = "limits.memory = '8MiB'";
    let report = run(&PROBE, &format!("data = {{ do = 'allocate', mib = 4 }}\n{limit}")).await;
    assert_eq!(report.outcome, Outcome::Succeeded);
    let report = run(&PROBE, &format!("data = {{ do = 'allocate', mib = 9 }}\n{limit}")).await;
    assert_ends(&report, Outcome::OutOfMemory, "8MiB of memory; raise limits.memory");

    for parts in ["(memory 80) (memory 80)", "(memory 120) (table 200000 funcref)"] {
        let guest = wat(&format!("(module {parts} (func (export \"_start\")))"));
        assert_ends(&run(&guest, limit).await, Outcome::OutOfMemory, "8MiB");
    }
}

#[tokio::test]
async fn garbage_collected_objects_count_as_memory() {
    let guest = wat(r#"(module (type $bytes (array i8))
        (func (export "_start") (drop (array.new_default $bytes (i32.const 20000000)))))"#);
    assert_ends(&run(&guest, "limits.memory = '8MiB'").await, Outcome::OutOfMemory, "8MiB");
}

#[tokio::test]
async fn a_jobs_secrets_are_bounded_together() {
    let secret = |name: &str| Secret {
        info: SecretInfo { name: name.parse().unwrap(), updated_at: Timestamp::MIN },
        sealed: vec![b'x'; Secret::MAX_SIZE.bytes()],
    };
    let mut request = request("secrets = ['A', 'B', 'C', 'D', 'E']");
    request.secrets = ["A", "B", "C", "D", "E"].map(secret).map(Arc::new).into();
    assert_ends(&run_logged(&PROBE, request).await.0, Outcome::Failed, "64KiB together");
}

#[tokio::test]
async fn job_data_and_results_are_bounded() {
    assert_ends(&run(&PROBE, "data.do = 'hoard'").await, Outcome::Failed, "limited to 1MiB");
    assert_ends(&run(&PROBE, "data.do = 'huge-result'").await, Outcome::Failed, "limited to 64KiB");
}

#[tokio::test]
async fn a_log_keeps_its_streams_apart_and_a_flood_loses_its_middle() {
    let (_, log) = run_logged(&PROBE, request("data.do = 'flood'")).await;
    let gap = log.iter().find(|line| line.level == Level::System).unwrap();
    assert!(gap.text.starts_with(&format!("{} lines were dropped", 20_001 - log.len())), "{gap:?}");
    assert!(
        log[0].text.starts_with("line 1 ") && log[log.len() - 1].text.starts_with("line 20000 ")
    );

    let (_, log) = run_logged(&PROBE, request("data.do = 'log'")).await;
    let lines: Vec<_> = log.iter().map(|line| format!("{} {}", line.level, line.text)).collect();
    assert_eq!(lines, ["stderr err\x1b[2J", "warn warned", "stdout output"]);
}

#[tokio::test]
async fn a_guest_has_no_network_files_or_environment() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let lines =
        format!("data = {{ do = 'reach-out', authority = '{}' }}", server.local_addr().unwrap());
    let result = run(&PROBE, &lines).await.result;
    let expected =
        json!({"http": "ErrorCode::HttpRequestDenied", "listen": false, "files": false, "env": 0});
    assert_eq!(result, expected);
    assert!(server.accept().is_err());
}

#[tokio::test]
async fn a_reused_slot_holds_zeroes() {
    let guest = wat(r#"(module (memory 1) (global $g (mut i32) (i32.const 0))
        (func (export "_start") (local $at i32)
            (drop (memory.grow (i32.const 63)))
            (if (global.get $g) (then unreachable))
            (global.set $g (i32.const 1))
            (loop
                (if (i32.load (local.get $at)) (then unreachable))
                (i32.store (local.get $at) (i32.const 1))
                (local.set $at (i32.add (local.get $at) (i32.const 4096)))
                (br_if 0 (i32.lt_u (local.get $at) (i32.const 4194304))))))"#);
    for _ in 0..20 {
        assert_eq!(run(&guest, "").await.outcome, Outcome::Succeeded);
    }
}

#[tokio::test]
async fn a_full_pool_delays_a_run_and_never_fails_it() {
    let sleeper = || run(&PROBE, "data = { do = 'sleep', millis = 20 }");
    let runs: Vec<_> = (0..12).map(|_| tokio::spawn(sleeper())).collect();
    for run in runs {
        assert_eq!(run.await.unwrap().outcome, Outcome::Succeeded);
    }
}

#[tokio::test]
async fn guests_with_many_memories_and_tables_leave_the_other_slots_free() {
    let sandbox = Sandbox::new(Setup::new(3)).unwrap();
    let parts = "(memory 1)".repeat(4) + &"(table 1 funcref)".repeat(8);
    let [endless, brief] = ["(loop (br 0))", ""].map(|body| {
        let code = wat::parse_str(format!("(module {parts} (func (export \"_start\") {body}))"));
        sandbox.load(&code.unwrap(), Keep::No).unwrap()
    });
    let run = async |guest| {
        sandbox.run(guest, &request("").into(), &Arc::new(LiveRun::new(Arc::new(Host)))).await
    };
    tokio::select! {
        biased;
        report = run(&endless) => panic!("{report:?}"),
        report = run(&endless) => panic!("{report:?}"),
        report = run(&brief) => assert_eq!(report.outcome, Outcome::Succeeded),
    }
}

#[test]
fn what_cannot_run_is_refused_when_it_is_loaded() {
    let binary = |text: &str| wat::parse_str(text).unwrap();
    let foreign = ["cli/new@0.2.0", "io/error@0.2.99", "io/poll@0.3.0"]
        .map(|name| format!(r#"(import "wasi:{name}" (instance (export "f" (func))))"#))
        .concat();
    for (code, expected) in [
        (SPIN.as_bytes().to_vec(), "text format"),
        (Vec::new(), "not a Wasm binary"),
        (binary(SPIN)[..20].to_vec(), "damaged"),
        (binary(r#"(module (import "env" "a" (func)) (import "env" "b" (func)))"#), "env.a, env.b"),
        (binary(r#"(module (import "wasi_snapshot_preview1" "new" (func)))"#), "preview1.new"),
        (binary(r#"(component (import "acme:x/y" (instance (export "f" (func)))))"#), "acme:x/y"),
        (binary("(module (func (export \"main\")))"), "_start"),
        (binary("(component)"), "wasi:cli/run"),
        (binary(&format!("(component {foreign})")), "wasi:cli/new@0.2.0, wasi:io/poll@0.3.0)"),
        (binary(&format!("(module {})", "(import \"env\" \"abc\" (func))".repeat(200))), "12 more"),
        (binary(&format!("(module (func) (elem func {}))", "0 ".repeat(10_000))), "passive"),
        (binary(&format!("(module {})", "(memory 1)".repeat(5))), "limit of 4"),
    ] {
        let error = SANDBOX.load(&code, Keep::Yes).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn compiled_code_is_kept_on_disk_and_made_again_if_it_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let sandbox = || {
        Sandbox::new(Setup { cache_folder: Some(folder.path().into()), ..Setup::new(1) }).unwrap()
    };
    let code = wat::parse_str(SPIN).unwrap();
    let is_cached = || sandbox().load_cached(CodeHash::of(&code)).is_some();
    assert!(!is_cached());
    sandbox().load(&code, Keep::Yes).unwrap();
    assert!(is_cached());

    let path = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[4100] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    assert!(!is_cached());
    sandbox().load(&code, Keep::Yes).unwrap();
    assert!(is_cached());
}
