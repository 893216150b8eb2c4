//! xxl-job's real executors, its protocol, and its job table.

use std::{
    collections::BTreeSet,
    net::TcpListener,
    process::{Command, Stdio},
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::rig::{Folder, Server, http, wait_for};

pub(crate) const TOKEN: &str = "the-present-token";
const HEADER: &str = "id,job_group,job_desc,alarm_email,schedule_type,schedule_conf,misfire_strategy,\
    executor_route_strategy,executor_handler,executor_param,executor_block_strategy,executor_timeout,\
    executor_fail_retry_count,glue_type,glue_source,child_jobid,trigger_status";

pub(crate) fn handler(name: &str, handler: &str, route: &str, lines: &str) -> String {
    let run_on = format!("run_on = {{ pool = 'app', route = '{route}' }}");
    format!("[[job]]\nname = '{name}'\nhandler = '{handler}'\n{run_on}\n{lines}\n")
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Once it has registered, with its address as its URL.
pub(crate) fn executor(folder: &Folder, server: &Server, kind: &str) -> Server {
    let port = free_port().to_string();
    let mut command = Command::new(format!("xxl-executor-{kind}"));
    command.args([&format!("{}/xxl-job-admin", server.url), "app", TOKEN, &port]);
    command
        .arg(folder.path(&port))
        .current_dir(folder.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut executor = Server::around(command.spawn().unwrap());
    executor.url = format!("http://127.0.0.1:{port}/");
    wait_for("it to register", || folder.text("pool show app").find(&executor.url));
    executor
}

fn goes_through_all_of_the_protocol(kind: &str) {
    let folder = Folder::new();
    let serve = format!("serve --json --listen 127.0.0.1:{}", free_port());
    let mut server = folder.start(folder.command(&serve));
    let create = format!("pool create app --xxl-job --allow 127.0.0.0/8 --token {TOKEN}");
    folder.text(&create);
    let mut executors = [(); 2].map(|()| executor(&folder, &server, kind));
    executors.sort_by(|a, b| a.url.cmp(&b.url));
    folder.apply(
        &[
            handler("echo", "echo", "failover", "param = '报表'"),
            handler("fail", "fail", "first", "retry = { attempts = 3, backoff = '0s' }"),
            handler("slow", "sleep", "first", "param = '60'\nlimits.timeout = '1s'"),
            handler("sleep", "sleep", "first", "param = '600'\noverlap = 'allow'"),
            handler("busy", "sleep", "busy-over", "param = '600'\noverlap = 'allow'"),
            handler("all", "echo", "first", "param = 'p'\nshards = 'all'"),
            handler("missing", "nope", "first", ""),
        ]
        .concat(),
    );
    let fire = |line: &str| folder.run(&format!("job fire {line} --wait --json")).json();
    let log = |run: &Value| folder.text(&format!("run logs {}", run["id"].as_str().unwrap()));
    let live = |job: &str, count| {
        let runs =
            || folder.json(&format!("run list --job {job} --state running")).as_array().cloned();
        wait_for("ticks", || {
            runs()
                .filter(|it| it.len() == count && it.iter().all(|run| log(run).contains("tick 2")))
        })
    };

    let run = fire("echo");
    assert_eq!((&run["result"], &run["worker"]), (&json!("报表 0/1"), &json!(executors[0].url)));
    assert_eq!(log(&run).matches("hello from 报表").count(), 1, "{}", log(&run));
    let run = fire(&format!("echo --data param=other --worker {}", executors[1].url));
    assert_eq!((&run["result"], &run["worker"]), (&json!("other 0/1"), &json!(executors[1].url)));
    let run = fire("fail");
    assert_eq!((&run["error"], &run["attempt"]), (&json!("no luck"), &json!(3)));
    assert_eq!(fire("slow")["state"], "timed_out");
    assert!(fire("missing")["error"].as_str().unwrap().contains("not found"));
    assert_eq!(fire("all")["result"], json!(["p 0/2", "p 1/2"]));

    for (job, workers) in [("sleep", 1), ("busy", 2)] {
        for _ in 0..2 {
            folder.text(&format!("job fire {job}"));
        }
        let runs = live(job, 2);
        assert_eq!(
            BTreeSet::from_iter(runs.iter().map(|run| run["worker"].as_str())).len(),
            workers
        );
        folder.text(&format!("run interrupt {}", runs[0]["id"].as_str().unwrap()));
        assert!(!log(&folder.wait_for_run(job, "interrupted")).contains("kill has failed"));
        assert_eq!(live(job, 1)[0]["id"], runs[1]["id"]);
        folder.text(&format!("job interrupt {job}"));
        live(job, 0);
    }

    // A handler goes on through a restart, and is not run again.
    for signal in [Signal::KILL, Signal::TERM] {
        folder.text("job fire sleep --data param=8");
        let id = live("sleep", 1)[0]["id"].take();
        server.signal(signal);
        server.exit_code();
        server = folder.start(folder.command(&serve));
        assert_eq!(fire("echo")["state"], "succeeded");
        if signal == Signal::TERM {
            folder.text("pool delete app");
            folder.text(&create);
        }
        live("sleep", 0);
        let run = &folder.json("run list --job sleep")[0];
        assert_eq!((&run["id"], &run["result"]), (&id, &json!("slept")));
    }

    let [first, second] = executors;
    wait_for("both", || folder.json("pool show app")["workers"].get(1).cloned());
    drop(first);
    for job in ["echo", "fail"] {
        assert_eq!(fire(job)["worker"], json!(second.url));
    }
    second.signal(Signal::TERM);
    wait_for("it to leave", || (!folder.text("pool show app").contains(&second.url)).then_some(()));
    assert_eq!(folder.json("job why all")["reason"], "not_scheduled");
    folder.text("job fire all");
    assert_eq!(folder.json("job why all")["reason"], "no_worker");
}

#[test]
#[ignore = "needs the launchers of .ci/executors"]
fn pyxxl_runs_jobs() {
    goes_through_all_of_the_protocol("python");
}

#[test]
#[ignore = "needs the launchers of .ci/executors"]
fn xxl_job_core_2_runs_jobs() {
    goes_through_all_of_the_protocol("java-2");
}

#[test]
#[ignore = "needs the launchers of .ci/executors"]
fn xxl_job_core_3_runs_jobs() {
    goes_through_all_of_the_protocol("java-3");
}

#[test]
#[ignore = "needs the launchers of .ci/executors"]
fn a_run_on_an_executor_that_dies_is_recovered_on_another() {
    let folder = Folder::new();
    let server = folder.serve("");
    // pyxxl registers every ten seconds.
    folder
        .text(&format!("pool create app --xxl-job --allow 127.0.0.1 --token {TOKEN} --lease 14s"));
    let first = executor(&folder, &server, "python");
    folder.apply(&handler("a", "sleep", "first", "param = '6'"));
    folder.text("job fire a");
    let id = folder.wait_for_run("a", "running")["id"].take();
    wait_for("a tick", || folder.text(&format!("run logs {}", id.as_str().unwrap())).find("tick"));
    drop(first);
    let second = executor(&folder, &server, "python");
    assert_eq!(folder.wait_for_run("a", "succeeded")["worker"], json!(second.url));
    assert_eq!(folder.wait_for_run("a", "lost")["id"], id);
}

#[tokio::test]
async fn bad_input_is_refused_in_the_protocols_own_form() {
    let folder = Folder::new();
    let server = folder.serve("");
    for token in ["", "default_token", "DEFAULT_TOKEN", "two words"] {
        assert!(
            folder
                .error(&format!("pool create app --xxl-job --token '{token}'"))
                .contains("--token")
        );
    }
    folder.text(&format!("pool create app --xxl-job --allow 127.0.0.2 --token {TOKEN}"));
    let acme = folder.tenant("acme");
    let own = json!({ "name": "theirs", "kind": "xxl-job", "allow": ["127.0.0.0/8"], "token": "acmes-token" });
    assert_eq!(server.call(&acme, "POST pools", own.to_string()).await.0, 200);
    let call = async |token: &str, method: &str, body: String| {
        let request = http().post(format!("{}/xxl-job-admin/api/{method}", server.url));
        let answer = request.header("XXL-JOB-ACCESS-TOKEN", token).body(body).send().await.unwrap();
        assert_eq!(answer.status(), 200);
        answer.json::<Value>().await.unwrap()
    };
    let registration = |app, address| {
        json!({ "registryGroup": "EXECUTOR", "registryKey": app, "registryValue": address, "more": 1 }).to_string()
    };
    let (granted, other) = ("http://127.0.0.2:9999", "http://127.0.0.1:9999/");

    for (token, method, body, why) in [
        ("", "registry", registration("app", granted), "token is wrong"),
        (&acme, "registry", registration("app", granted), "token is wrong"),
        (TOKEN, "registry", registration("theirs", granted), "no pool for the app"),
        (TOKEN, "registry", registration("app", other), "outside the networks"),
        ("acmes-token", "registry", registration("theirs", granted), "the tenant's allow_http"),
        (TOKEN, "registry", registration("app", "127.0.0.2:9999"), "not an address"),
        (TOKEN, "registry", "{".into(), "malformed"),
        (TOKEN, "registry", "x".repeat(1 << 20), "limited to"),
        (TOKEN, "callback", r#"[{"logId": 1, "handleCode": 200}]"#.into(), "log id 1"),
        (
            TOKEN,
            "callback",
            r#"[{"logId": 9000000000000000000, "handleCode": 200}]"#.into(),
            "log id",
        ),
        (TOKEN, "callback", "[{}]".into(), "malformed"),
        (TOKEN, "other", "{}".into(), "no call"),
    ] {
        let answer = call(token, method, body).await;
        assert!(
            answer["code"] == 500 && answer["msg"].as_str().unwrap().contains(why),
            "{why}: {answer}"
        );
    }
    assert_eq!(folder.json("pool show app")["workers"], json!([]));
    for (method, workers) in [("registry", 1), ("registry", 1), ("registryRemove", 0)] {
        assert_eq!(call(TOKEN, method, registration("app", granted)).await["code"], 200);
        assert_eq!(folder.json("pool show app")["workers"].as_array().unwrap().len(), workers);
    }
}

#[test]
fn the_job_table_becomes_a_manifest_however_it_was_saved() {
    let folder = Folder::new();
    let rows = [
        "1,1,报表,ops@example.com,CRON,0 30 2 * * ? *,DO_NOTHING,ROUND,report,\"a,\"\"b\"\"\nc\",DISCARD_LATER,90,3,BEAN,NULL,\"2,3\",1",
        "2,2,Sync,,FIX_RATE,30,FIRE_ONCE_NOW,SHARDING_BROADCAST,sync,,COVER_EARLY,0,0,BEAN,,,0",
        "3,2,Script,,NONE,,DO_NOTHING,FIRST,,,SERIAL_EXECUTION,0,0,GLUE_SHELL,echo hi,,1",
    ];
    let csv = format!("{HEADER}\n{}\n", rows.join("\n"));
    let import = |content: &[u8]| {
        folder.write("table", content);
        folder.run("import xxl-job table --zone Asia/Shanghai --app 1=billing --app 2=shop --json")
    };
    let imported = import(csv.as_bytes());
    let (manifest, notes) = (imported.json(), imported.stderr);
    assert!(
        notes.contains("table:5: job 3: \"Script\" is left out, as GLUE")
            && notes.contains("its child 3"),
        "{notes}"
    );
    for (pointer, expected) in [
        ("/job/0/param", json!("a,\"b\"\nc")),
        ("/job/0/run_on", json!({ "pool": "billing", "route": "round-robin" })),
        ("/job/0/overlap", json!("skip")),
        ("/job/0/retry", json!({ "attempts": 4, "backoff": "0s", "max_backoff": "0s" })),
        ("/job/0/limits/timeout", json!("1m 30s")),
        ("/job/0/alert/to", json!(["ops@example.com"])),
        ("/job/0/trigger/0/zone", json!("Asia/Shanghai")),
        ("/job/0/trigger/0/misfire", json!("skip")),
        ("/job/1/shards", json!("all")),
        ("/job/1/trigger/0", json!({ "every": "30s", "paused": true, "misfire_threshold": "5s" })),
        ("/job/1/trigger/1/after", json!("billing/report")),
    ] {
        assert_eq!(manifest.pointer(pointer), Some(&expected), "{pointer}");
    }

    let cells = [
        json!([
            1,
            1,
            "报表",
            "ops@example.com",
            "CRON",
            "0 30 2 * * ? *",
            "DO_NOTHING",
            "ROUND",
            "report",
            "a,\"b\"\nc",
            "DISCARD_LATER",
            90,
            3,
            "BEAN",
            null,
            "2,3",
            1
        ]),
        json!([
            "2",
            "2",
            "Sync",
            null,
            "FIX_RATE",
            "30",
            "FIRE_ONCE_NOW",
            "SHARDING_BROADCAST",
            "sync",
            null,
            "COVER_EARLY",
            "0",
            "0",
            "BEAN",
            "",
            "",
            false
        ]),
    ];
    let objects =
        cells.map(|row| Value::from_iter(HEADER.split(',').zip(row.as_array().unwrap().clone())));
    for saved in [
        format!(
            "\u{feff}{}",
            csv.replacen(HEADER, &HEADER.to_uppercase(), 1).replace(",1\n", ",1\r\n")
        ),
        csv.replace(',', ";").replace("\"a;", "\"a,").replace("2;3", "2,3"),
        format!("{csv}  \n,,,\n"),
        format!("{:#}", json!(objects)),
        json!({ "RECORDS": objects }).to_string(),
        json!([{ "type": "header" }, { "type": "table", "data": objects }]).to_string(),
        format!("{}\n{}\n", objects[0], objects[1]),
    ] {
        assert_eq!(import(saved.as_bytes()).json(), manifest, "{saved}");
    }
    for (saved, why) in [
        (rows.join("\n"), "with its header"),
        (csv.replace("\n2,2,", "\n2,7,"), "--app 7=NAME"),
        (csv.replace("ROUND", "SQUARE"), "table:2: job 1: executor_route_strategy"),
        (csv.replace("Sync,", "Sy,nc,"), "table:4: this row"),
    ] {
        let refused = import(saved.as_bytes());
        assert!(refused.code == 1 && refused.stdout.contains(why), "{why}: {}", refused.stdout);
    }

    let alike = |(id, name)| format!("{id},1,,,NONE,,,,{name},,,,,BEAN,,,1\n");
    let jobs = import(
        format!("{HEADER}\n{}", [(1, "a"), (2, "a"), (3, "a-1")].map(alike).concat()).as_bytes(),
    )
    .json();
    assert_eq!(
        [0, 1, 2].map(|index| jobs["job"][index]["name"].as_str()),
        ["a-1-1", "a-2", "a-1"].map(Some)
    );

    import(csv.as_bytes());
    let printed =
        folder.text("import xxl-job table --zone Asia/Shanghai --app 1=billing --app 2=shop");
    let _server = folder.serve("");
    folder.apply(&printed);
    assert_eq!(
        folder.json("job show billing/report")["spec"]["param"],
        manifest["job"][0]["param"]
    );
}
