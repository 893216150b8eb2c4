//! Real worker processes, which are killed, frozen and cut off.

use std::{collections::BTreeSet, fs, process::Stdio};

use rustix::process::Signal;
use serde_json::{Value, json};
use tickcell_testbed::Cable;

use crate::rig::{Folder, Server, finish, probe, wait_for};

const ON_POOL: &str = "run_on = { pool = 'batch' }";

struct Site {
    folder: Folder,
    server: Server,
    token: String,
}

impl Site {
    /// `options` are those of `pool create`.
    fn new(options: &str) -> Self {
        let folder = Folder::new();
        let server = folder.serve("");
        let token = folder.text(&format!("pool create batch {options}")).trim().into();
        Self { folder, server, token }
    }

    fn worker(&self, options: &str) -> Server {
        self.worker_at(&self.server.url, options)
    }

    /// Once it has joined.
    fn worker_at(&self, url: &str, options: &str) -> Server {
        let mut command = self.folder.command(&format!("worker --json --pool batch {options}"));
        let log =
            fs::File::options().create(true).append(true).open(self.folder.path("worker.log"));
        command.env("TICKCELL_URL", url).env("TICKCELL_TOKEN", &self.token).stderr(log.unwrap());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let stdout = serde_json::Deserializer::from_reader(child.stdout.take().unwrap());
        let worker = Server::around(child);
        stdout.into_iter::<Value>().next().unwrap().unwrap();
        worker
    }

    fn cable(&self) -> Cable {
        Cable::to(self.server.url.replace("http://", "").parse().unwrap()).unwrap()
    }

    fn runs(&self, job: &str) -> Vec<Value> {
        let runs = self.folder.json(&format!("run list --job {job} --limit 100000"));
        runs.as_array().unwrap().iter().rev().cloned().collect()
    }

    fn wait_for_worker_log(&self, text: &str) {
        wait_for(text, || fs::read_to_string(self.folder.path("worker.log")).unwrap().find(text));
    }
}

fn url_of(cable: &Cable) -> String {
    format!("http://{}", cable.address)
}

/// Breaks its connections, and takes new ones.
fn jolt(cable: &Cable) {
    cable.cut();
    cable.mend();
}

#[test]
fn a_firing_waits_for_a_worker_and_then_runs_as_it_would_on_the_server() {
    let site = Site::new("");
    let folder = &site.folder;
    folder.set_secret("KEY", "hunter2");
    let settings = format!(
        "{ON_POOL}\nscheduler = ['read', 'write']\nsecrets = ['KEY']\nlimits.memory = '8MiB'"
    );
    folder.apply(&(probe("a", &settings) + &probe("b", ON_POOL) + &probe("local", "")));
    folder.text("job fire a");
    assert_eq!(folder.json("job why a")["reason"], "no_worker");
    assert_eq!(folder.json("job fire local --wait")["worker"], Value::Null);

    let _worker = site.worker("--name one");
    assert_eq!(folder.wait_for_run("a", "succeeded")["worker"], "one");
    let fire = |job, data: &str| {
        folder.run(&format!("job fire {job} --wait --json --data do={data}")).json()
    };
    assert_eq!(fire("a", "live-runs")["result"], 1);
    assert_eq!(fire("a", "echo --data word=hunter2")["result"]["word"], "***");
    assert_eq!(fire("a", "allocate --data mib=16")["state"], "out_of_memory");
    assert!(fire("b", "fire --data job=local")["error"].as_str().unwrap().contains("not granted"));
    let firing = fire("a", "fire --data job=local")["result"].take();
    wait_for("its firing", || site.runs("local").into_iter().find(|run| run["firing"] == firing));
    let log = folder.text(&format!("run logs {}", fire("a", "flood")["id"].as_str().unwrap()));
    assert!(
        log.starts_with("line 1 ") && log.contains("were dropped") && log.contains("line 20000 ")
    );

    folder.text("job fire a --data do=stop-when-asked");
    let id = folder.wait_until_ready("a");
    let live = folder.json(&format!("run show {id}"));
    assert_eq!((&live["progress"]["message"], &live["worker"]), (&json!("waiting"), &json!("one")));
    folder.text(&format!("run interrupt {id}"));
    folder.wait_for_run("a", "interrupted");
    // Five successes, and a checkpoint.
    assert_eq!(folder.json("job data a")["count"], 6);
}

#[test]
fn routes_shards_and_a_named_worker_decide_where_runs_go() {
    let site = Site::new("");
    let _workers = ["a", "b", "c"].map(|name| site.worker(&format!("--name {name}")));
    let routed = |route| probe(route, &format!("run_on = {{ pool = 'batch', route = '{route}' }}"));
    let all =
        format!("[[job]]\nname = 'all'\nmodule = 'command-p1.wasm'\nshards = 'all'\n{ON_POOL}\n");
    let busy = routed("busy-over") + "overlap = 'allow'\ndata.do = 'sleep'\n";
    let split = probe(
        "split",
        &format!("shards = 4\npersist_data = false\ndata.do = 'context'\n{ON_POOL}"),
    );
    site.folder.apply(
        &[routed("last"), routed("round-robin"), routed("failover"), all, busy, split].concat(),
    );
    let worker =
        |line: &str| site.folder.json(&format!("job fire {line} --wait"))["worker"].to_string();
    let workers = |job| {
        BTreeSet::from_iter(
            site.runs(job).iter().filter_map(|it| Some(it["worker"].as_str()?.to_owned())),
        )
    };

    assert_eq!(
        [worker("last"), worker("failover"), worker("last --worker b")].concat(),
        r#""c""a""b""#
    );
    assert_eq!(BTreeSet::from([(); 3].map(|()| worker("round-robin"))).len(), 3);
    assert!(site.folder.error("job fire last --worker d").contains("no ready worker"));
    site.folder.text("job fire all --wait");
    assert_eq!(workers("all").len(), 3);
    for _ in 0..3 {
        site.folder.text("job fire busy-over");
    }
    wait_for("a run on each", || (workers("busy-over").len() == 3).then_some(()));

    let joined = site.folder.json("job fire split --wait --idempotency-key k");
    let results = joined["result"].as_array().unwrap();
    assert!(results.len() == 4 && results.iter().all(|it| it["firing"] == joined["firing"]));
    assert_eq!(
        site.folder.json("job fire split --wait --idempotency-key k")["result"],
        joined["result"]
    );
}

#[test]
fn a_run_on_a_worker_that_is_killed_frozen_or_cut_off_is_recovered_on_another() {
    for mishap in ["killed", "frozen", "cut off"] {
        let site = Site::new("--lease 3s");
        let cable = site.cable();
        let first = site.worker_at(&url_of(&cable), "--name first");
        site.folder.apply(&probe("a", &format!("{ON_POOL}\ndata.do = 'sleep-until-recovered'")));
        site.folder.text("job fire a");
        site.folder.wait_until_ready("a");
        let _second = site.worker("--name second");
        match mishap {
            "killed" => first.signal(Signal::KILL),
            "frozen" => first.signal(Signal::STOP),
            _ => cable.cut(),
        }

        let recovered = site.folder.wait_for_run("a", "succeeded");
        assert_eq!(
            (&recovered["worker"], &recovered["recovering"]),
            (&json!("second"), &json!(true))
        );
        let lost = &site.runs("a")[0];
        assert_eq!((&lost["state"], &lost["worker"]), (&json!("lost"), &json!("first")));
        assert_eq!(lost["firing"], recovered["firing"]);
        if mishap == "cut off" {
            assert!(
                fs::read_to_string(site.folder.path("worker.log"))
                    .unwrap()
                    .contains("its runs are stopped")
            );
        }
        if mishap != "killed" {
            first.signal(Signal::CONT);
            jolt(&cable);
            site.wait_for_worker_log("its runs are stopped");
            wait_for("it to join again", || {
                (site.folder.run("job fire a --worker first --data do=x --wait").code == 0)
                    .then_some(())
            });
            assert_eq!(site.folder.json("job data a")["count"], 3);
        }
    }
}

#[test]
fn a_broadcasts_retry_stays_on_its_worker_and_one_that_hangs_is_passed_over() {
    let site = Site::new("--lease 1h");
    let _old = site.worker("--name b");
    let all = format!(
        "{ON_POOL}\nshards = 'all'\ndata.do = 'fail'\nretry = {{ attempts = 2, backoff = '1s' }}"
    );
    site.folder.apply(
        &(probe("all", &all) + &probe("first", "run_on = { pool = 'batch', route = 'failover' }")),
    );
    site.folder.text("job fire all");
    site.folder.wait_for_run("all", "failed");
    site.folder.text("job pause all");
    let new = site.worker("--name a");
    site.folder.text("job resume all");
    let retry = wait_for("the retry", || {
        site.runs("all").into_iter().find(|it| it["attempt"] == 2 && it["state"] == "failed")
    });
    assert_eq!(retry["worker"], "b");

    new.signal(Signal::STOP);
    wait_for("it to be away", || {
        (site.folder.json("pool show batch")["workers"][0]["state"] == "away").then_some(())
    });
    assert_eq!(site.folder.json("job fire first --wait")["worker"], "b");
}

#[test]
fn a_broken_connection_costs_no_run_and_a_restart_only_a_lease() {
    let mut site = Site::new("--lease 4s");
    let cable = site.cable();
    let _worker = site.worker_at(&url_of(&cable), "");
    site.folder.apply(&probe("a", ON_POOL));
    site.folder.text("job fire a --data do=stop-when-asked");
    site.folder.wait_until_ready("a");
    jolt(&cable);
    site.folder.text("job interrupt a");
    site.folder.wait_for_run("a", "interrupted");
    assert_eq!(site.folder.json("job data a")["count"], 1);

    site.folder.text("job fire a --data do=sleep-until-recovered");
    site.folder.wait_until_ready("a");
    let listen = format!("serve --json --listen {}", site.server.url.replace("http://", ""));
    drop(site.server);
    site.server = site.folder.start(site.folder.command(&listen));
    assert_eq!(site.folder.wait_for_run("a", "succeeded")["recovering"], true);
}

#[test]
fn counters_stay_exact_and_no_firing_is_lost_whatever_befalls_the_workers() {
    let site = Site::new("--lease 2s");
    let cable = site.cable();
    let trigger = "trigger = [{ every = '50ms', times = 60, misfire = 'catch-up' }]";
    let settings = format!("{ON_POOL}\ndata = {{ do = 'sleep', millis = 60 }}\n{trigger}");
    let jobs = ["a", "b", "c", "d"];
    let workers =
        [site.worker(""), site.worker(""), site.worker_at(&url_of(&cable), ""), site.worker("")];
    site.folder.apply(&jobs.map(|job| probe(job, &settings)).concat());
    let wait_for_successes = |count| {
        wait_for("successes", || {
            (site.folder.json("status")["runs"]["succeeded"].as_u64() >= Some(count)).then_some(())
        });
    };
    let mishaps: [&dyn Fn(); 6] = [
        &|| workers[0].signal(Signal::KILL),
        &|| jolt(&cable),
        &|| workers[1].signal(Signal::STOP),
        &|| cable.cut(),
        &|| workers[1].signal(Signal::CONT),
        &|| jolt(&cable),
    ];
    for (successes, mishap) in (30..).step_by(30).zip(mishaps) {
        wait_for_successes(successes);
        mishap();
    }
    wait_for_successes(240);

    for job in jobs {
        let runs = site.runs(job);
        let counted = Vec::from_iter(runs.iter().filter(|run| run["state"] == "succeeded"));
        assert_eq!(
            BTreeSet::from_iter(counted.iter().map(|run| run["scheduled_at"].as_str())).len(),
            60
        );
        assert_eq!(
            (counted.len(), &site.folder.json(&format!("job data {job}"))["count"]),
            (60, &json!(60))
        );
        assert!(
            counted
                .windows(2)
                .all(|it| it[0]["finished_at"].as_str() <= it[1]["started_at"].as_str())
        );
    }
    assert_ne!(site.folder.json("status")["runs"]["lost"], 0);
}

#[test]
fn a_worker_drains_on_sigterm_and_cuts_off_at_a_second() {
    let site = Site::new("");
    let worker = site.worker("");
    site.folder.apply(&["short", "long", "new"].map(|job| probe(job, ON_POOL)).concat());
    for (job, what) in [("short", "stop-when-asked"), ("long", "sleep-until-recovered")] {
        site.folder.text(&format!("job fire {job} --data do={what}"));
        site.folder.wait_until_ready(job);
    }
    worker.signal(Signal::TERM);
    wait_for("draining", || {
        (site.folder.json("pool show batch")["workers"][0]["state"] == "draining").then_some(())
    });
    site.folder.text("job fire new");
    site.folder.text("job interrupt short");
    site.folder.wait_for_run("short", "interrupted");
    worker.signal(Signal::TERM);
    assert_eq!(worker.exit_code(), Some(0));
    assert_eq!((&site.runs("long")[0]["state"], site.runs("new").len()), (&json!("lost"), 0));

    let next = site.worker("");
    for job in ["long", "new"] {
        site.folder.wait_for_run(job, "succeeded");
    }
    next.signal(Signal::TERM);
    assert_eq!(
        (next.exit_code(), &site.folder.json("pool show batch")["workers"]),
        (Some(0), &json!([]))
    );
}

#[tokio::test]
async fn a_tenant_has_its_own_pools_and_the_shared_ones_and_a_token_opens_nothing_else() {
    let site = Site::new("--shared");
    let (folder, acme) = (&site.folder, site.folder.tenant("acme"));
    folder.text("pool create private");
    let _worker = site.worker("--name shared");
    folder.write("jobs.toml", probe("a", ON_POOL) + &probe("b", "run_on = { pool = 'private' }"));
    assert!(folder.run("apply jobs.toml --tenant acme").stderr.contains("pool private will wait"));
    assert_eq!(folder.json("job fire a --wait --tenant acme")["worker"], "shared");
    folder.text("job fire b --tenant acme");
    assert!(folder.text("job why b --tenant acme").contains("no pool is named"));
    let metrics = site.server.request(&folder.operator_token(), "GET /metrics").send().await;
    assert!(
        metrics
            .unwrap()
            .text()
            .await
            .unwrap()
            .contains(r#"tickcell_pool_workers{tenant="default",pool="batch"} 1"#)
    );

    for (route, body, status) in [
        ("DELETE pools/batch", json!({}), 403),
        ("GET pools/private", json!({}), 404),
        ("POST pools", json!({ "name": "own", "shared": true }), 422),
        ("POST pools", json!({ "name": "own", "token": site.token }), 422),
    ] {
        assert_eq!(site.server.call(&acme, route, body.to_string()).await.0, status, "{body}");
    }
    assert_eq!(site.server.call(&site.token, "GET jobs", "").await.0, 401);
    for (pool, token, why) in [
        ("batch", &acme, "not the token of a pool"),
        ("private", &site.token, "for the pool batch"),
    ] {
        let refused =
            finish(folder.command(&format!("worker --pool {pool}")).env("TICKCELL_TOKEN", token));
        assert!(refused.code == 1 && refused.stderr.contains(why), "{}", refused.stderr);
    }
}

#[tokio::test]
async fn a_report_that_is_late_repeated_or_malformed_changes_nothing() {
    let site = Site::new("--lease 1h");
    let post = async |path: String, body: Value| {
        site.server
            .call(&site.token, &format!("POST /api/v1/workers{path}"), body.to_string())
            .await
    };
    site.folder.apply(&probe("a", ON_POOL));
    let joined =
        post("".into(), json!({ "protocol": 1, "pool": "batch", "name": "w", "slots": 1 })).await.1;
    let session = joined["session"].as_str().unwrap();
    site.folder.text("job fire a");
    let ticket = post(
        format!("/{session}/poll"),
        json!({ "after": 0, "is_draining": false, "is_urgent": false }),
    )
    .await
    .1["starts"][0]["ticket"]
        .take();

    let call = json!({ "ticket": ticket, "number": 0, "request": { "Fire": ["a", {}] } });
    assert!(post(format!("/{session}/call"), call).await.1["Err"]["Denied"].is_string());
    let write = |seen, value| json!([{ "key": "count", "seen": seen, "value": value }]);
    let checkpoint = json!({ "ticket": ticket, "number": 1, "request": { "Checkpoint": write(json!(null), 1) } });
    for _ in 0..2 {
        assert_eq!(
            post(format!("/{session}/call"), checkpoint.clone()).await.1,
            json!({ "Ok": null })
        );
    }
    let news = |ticket: &Value, count: u32| {
        let report = json!({
            "outcome": "succeeded", "result": null, "writes": write(json!(count - 1), count), "fuel": u64::MAX, "peak_memory": 0,
            "started_at": "1999-01-01T00:00:00Z", "finished_at": "2999-01-01T00:00:00Z", "elapsed": [0, 0], "network_bytes": 0,
        });
        json!({ "runs": [{ "ticket": ticket, "lines": [], "status": { "Ended": report } }] })
    };
    for (session, news, status) in [
        (session, json!({ "runs": [{}] }), 400),
        (session, json!({ "runs": "x".repeat(17 << 20) }), 413),
        ("other", news(&ticket, 7), 404),
        (session, news(&json!(99), 7), 204),
        (session, news(&ticket, 2), 204),
        (session, news(&ticket, 3), 204),
    ] {
        assert_eq!(post(format!("/{session}/news"), news).await.0, status);
    }
    let run = site.folder.wait_for_run("a", "succeeded");
    assert!(
        run["started_at"].as_str() >= run["scheduled_at"].as_str()
            && run["finished_at"].as_str() < Some("2999")
    );
    assert_eq!((site.runs("a").len(), site.folder.json("job data a")), (1, json!({ "count": 2 })));
}
