use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::rig::{Folder, Server, answer, finish, probe};

#[tokio::test]
async fn only_healthz_answers_without_the_token() {
    let folder = Folder::new();
    let server = folder.serve("");
    folder.apply(&probe("a", ""));
    let token = folder.operator_token();
    for route in
        ["GET status", "POST apply", "POST code", "DELETE jobs/DEFAULT/a", "GET runs/1/logs"]
    {
        for wrong in ["", &token[1..], &format!("{token}0")] {
            assert_eq!(server.call(wrong, route, "").await.0, 401, "{route}");
        }
    }
    assert_eq!(server.call(&token, "GET status", "").await.1["jobs"], 1);
    assert_eq!(server.call("", "GET /healthz", "").await.0, 200);
}

#[tokio::test]
async fn there_is_no_default_secret() {
    let (folder, other) = (Folder::new(), Folder::new());
    drop((folder.serve(""), other.serve("")));
    let token = folder.operator_token();
    assert_ne!(token, other.operator_token());
    let mode = |path| folder.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("tickcell-data"), mode("tickcell-data/operator.token")), (0o700, 0o600));
    assert_eq!(folder.serve("").call(&token, "GET status", "").await.0, 200);

    let mut serve = folder.command("serve --json --listen 127.0.0.1:0");
    serve.env("TICKCELL_OPERATOR_TOKEN", "from-the-environment");
    let server = folder.start(serve);
    assert_eq!(server.call(&token, "GET status", "").await.0, 401);
    assert_eq!(server.call("from-the-environment", "GET status", "").await.0, 200);
}

#[tokio::test]
async fn a_job_is_uploaded_applied_and_fired_with_plain_json() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = folder.operator_token();
    let code = std::fs::read(folder.path("counter.wasm")).unwrap();
    let hash = server.call(&token, "POST code", code).await.1["hash"].take();
    let apply = json!({
        "source": "test",
        "manifest": {"job": [{"name": "a", "module": "c.wasm", "limits": {"memory": "4MiB"}}]},
        "files": {"c.wasm": hash},
    });
    assert_eq!(server.call(&token, "POST apply", apply.to_string()).await.0, 200);
    assert_eq!(server.call(&token, "POST jobs/DEFAULT/a/fire", "").await.0, 202);
    let (status, run) = server.call(&token, "POST jobs/DEFAULT/a/fire", r#"{"wait": true}"#).await;
    assert_eq!((status, &run["result"]), (200, &json!(2)));
}

#[tokio::test]
async fn a_malformed_request_gets_a_problem_document_that_names_the_cause() {
    let folder = Folder::new();
    let server = folder.serve("");
    folder.apply(&probe("count", ""));
    let token = folder.operator_token();
    let before = folder.json("audit");
    let unknown_code = json!({"source": "s", "manifest": {"job": [{"name": "a", "module": "c.wasm"}]}, "files": {"c.wasm": "0".repeat(64)}});
    let (deep, large) = (
        format!("{{\"k\": {}{}}}", "[".repeat(70), "]".repeat(70)),
        json!({"k": "x".repeat(2 << 20)}),
    );
    for (route, body, status, detail) in [
        ("GET jobs/DEFAULT/cuont", "", 404, "did you mean \"DEFAULT/count\"?"),
        ("GET jobs/a%2Fb/c", "", 400, "group"),
        ("GET runs/x", "", 400, "id"),
        ("GET runs/9", "", 404, "no run"),
        ("GET runs?state=done", "", 400, "succeeded"),
        ("GET ../other/status", "", 404, "no tenant"),
        ("GET jobs?limit=-1", "", 400, "the query is malformed: limit"),
        ("GET jobs?limt=1", "", 400, "limt"),
        ("GET jobs/%FF/a", "", 400, "UTF-8"),
        ("GET events?filter=x", "", 422, "JSON object"),
        ("GET nothing", "", 404, "openapi.json"),
        ("POST tokens", "[]", 422, "JSON object"),
        ("POST tokens", "{} {}", 422, "trailing"),
        ("POST tokens", r#"{"role": "root"}"#, 422, "view, operate, admin"),
        ("PUT jobs/DEFAULT/a", r#"{"name": "b"}"#, 422, "the path says \"a\""),
        ("PUT secrets/a-b", r#"{"value": "x"}"#, 422, "API_KEY"),
        ("PUT status", "", 405, "method"),
        ("POST code", "hello", 422, "not a Wasm binary"),
        ("POST apply", "{", 422, "EOF"),
        (
            "POST apply",
            &unknown_code.to_string(),
            422,
            "/job/0/module: \"c.wasm\" was not uploaded",
        ),
        ("POST jobs/DEFAULT/count/fire", r#"{"dta": {}}"#, 422, "did you mean \"data\"?"),
        ("PATCH jobs/DEFAULT/count/data", &deep, 422, "64 levels"),
        ("PATCH jobs/DEFAULT/count/data", &large.to_string(), 422, "1MiB"),
    ] {
        let (found, problem) = server.call(&token, route, body.to_owned()).await;
        assert_eq!((found, &problem["status"]), (status, &json!(status)), "{route}: {problem}");
        assert!(problem["detail"].as_str().unwrap().contains(detail), "{route}: {problem}");
    }
    assert_eq!(folder.json("audit"), before);
}

#[tokio::test]
async fn a_bad_upload_is_refused_with_its_cause_and_leaves_nothing_stored() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = folder.tenant("acme");
    let good = std::fs::read(folder.path("counter.wasm")).unwrap();
    let unlinkable = r#"(module (import "env" "one" (func)) (import "env" "two" (func)) (func (export "_start")))"#;
    let empty = wat::parse_str("(module)").unwrap();
    let precompiled = wasmtime::Engine::default().precompile_module(&empty).unwrap();
    let before = folder.json("tenant show acme");
    for (code, causes) in [
        (Vec::new(), &["not a Wasm binary"][..]),
        (good[..good.len() / 2].into(), &["damaged"]),
        (unlinkable.into(), &["text format"]),
        (precompiled, &["precompiled"]),
        (wat::parse_str(unlinkable).unwrap(), &["one", "two"]),
        (empty, &["exports nothing"]),
    ] {
        for route in ["PUT modules/bad", "POST code", "POST code?dry_run=true"] {
            let (status, problem) = server.call(&token, route, code.clone()).await;
            let detail = problem["detail"].as_str().unwrap();
            assert!(status == 422 && causes.iter().all(|it| detail.contains(it)), "{problem}");
        }
    }
    assert_eq!(folder.json("tenant show acme"), before);
    assert_eq!(folder.json("module list --tenant acme"), json!([]));
}

#[tokio::test]
async fn an_idempotency_key_fires_once_also_with_wait_and_across_a_restart() {
    let folder = Folder::new();
    let server = folder.serve("");
    let tokens = ["acme", "other"].map(|name| folder.tenant(name));
    folder.text("deploy counter.wasm --tenant acme");
    folder.text("deploy counter.wasm --tenant other");
    let fire = async |server: &Server, token: &str, body: Value| {
        let request = server.request(token, "POST jobs/DEFAULT/counter/fire");
        answer(request.header("Idempotency-Key", "order 7").json(&body)).await
    };
    let once = || fire(&server, &tokens[0], json!({}));
    let (first, second) = tokio::join!(once(), once());
    assert_eq!((first.0, &first), (202, &second));
    let (_, run) = fire(&server, &tokens[0], json!({"wait": true})).await;
    assert_eq!((&run["firing"], &run["result"]), (&first.1["firing"], &json!(1)));

    drop(server);
    let server = folder.serve("");
    assert_eq!(fire(&server, &tokens[0], json!({})).await, first);
    assert_eq!(
        folder.json("job fire counter --tenant acme --wait --idempotency-key 'order 7'"),
        run
    );
    let other_data = json!({"data": {"a": 1}});
    assert_eq!(fire(&server, &tokens[0], other_data.clone()).await.0, 422);
    assert_eq!(fire(&server, &tokens[1], other_data).await.0, 202);
    assert_eq!(folder.json("job fire counter --tenant acme --wait")["result"], 2);
    assert_eq!(folder.run("job fire counter --idempotency-key é").code, 2);
}

#[tokio::test]
async fn a_batch_of_triggers_is_added_whole_or_not_at_all() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = folder.tenant("acme --quota manifest_objects=2000");
    folder.text("deploy counter.wasm --tenant acme");
    let add = async |count: usize, last_job: &str| {
        let job = |n| if n == count { last_job } else { "counter" };
        let one = |n| json!({"job": job(n), "name": format!("t{n}"), "at": "2999-01-01T00:00:00Z"});
        let batch = json!({"trigger": (1..=count).map(one).collect::<Vec<_>>()});
        server.call(&token, "POST triggers/batch", batch.to_string()).await
    };
    let (status, problem) = add(1500, "missing").await;
    assert_eq!((status, &problem["errors"][0]["pointer"]), (422, &json!("/trigger/1499/job")));
    assert!(add(2001, "counter").await.1.to_string().contains("quotas.manifest_objects"));
    assert_eq!(folder.json("status --tenant acme")["triggers"], 0);

    assert_eq!(add(1500, "counter").await.1["keys"][1499], "DEFAULT/t1500");
    assert_eq!(add(1501, "counter").await.1["unchanged"], 1500);
    assert_eq!(
        folder.json("trigger list --tenant acme --limit 9999").as_array().unwrap().len(),
        1501
    );
}

#[tokio::test]
async fn every_list_gives_the_same_items_in_pages_as_at_once() {
    let folder = Folder::new();
    let server = folder.serve("");
    for name in ["c", "a", "b"] {
        folder.text(&format!("deploy counter.wasm --name {name}/{name}"));
        folder.text(&format!("trigger add c/c --name {name} --at 2999-01-01T00:00:00Z"));
        folder.text(&format!("calendar add {name} --weekly sat"));
        folder.text(&format!("job fire {name}/{name} --wait"));
        folder.text(&format!("tenant create {name}"));
        folder.text(&format!("pool create {name}"));
        server
            .call(&folder.token(""), &format!("PUT secrets/{name}"), r#"{"value": "hush"}"#)
            .await;
        let channel = r#"{"email": ["ops@example.com"]}"#;
        server.call(&folder.operator_token(), &format!("PUT channels/{name}"), channel).await;
    }
    let token = folder.operator_token();
    let document = server.call("", "GET /api/v1/openapi.json", "").await.1;
    for (path, operations) in document["paths"].as_object().unwrap() {
        let schema =
            &operations["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        assert_ne!(schema["type"], "array", "{path} is a list without pages");
        if !schema.to_string().contains("PageOf") {
            continue;
        }
        let route =
            format!("GET {path}").replace("{tenant}", "default").replace("{group}/{name}", "c/c");
        let whole = server.call(&token, &route, "").await.1["items"].take();
        let (mut items, mut query) = (Vec::new(), json!({"limit": 1}));
        loop {
            let page = answer(server.request(&token, &route).query(&query)).await.1;
            let part = page["items"].as_array().unwrap();
            items.extend(part.clone());
            assert!(part.len() <= 1 && items.len() < 100, "{path}");
            if page["next"].is_null() {
                break;
            }
            query["cursor"] = page["next"].clone();
        }
        let least = match path.rsplit('/').next() {
            // It has an item an hour.
            Some("usage") => 1,
            Some("nodes") => 0,
            _ => 3,
        };
        assert!(items.len() >= least, "{path}");
        assert_eq!(json!(items), whole, "{path}");
    }
}

#[tokio::test]
async fn a_tenant_that_asks_too_fast_is_told_to_wait_and_nobody_else_is() {
    let folder = Folder::new();
    let server = folder.serve("");
    let (token, other) =
        (folder.tenant("acme --quota requests_per_second=1"), folder.tenant("other"));
    let mut asked = 0;
    let refused = loop {
        let response = server.request(&token, "GET status").send().await.unwrap();
        asked += 1;
        if response.status() != 200 || asked == 1000 {
            break response;
        }
    };
    assert_eq!((refused.status().as_u16(), asked > 9), (429, true));
    assert_eq!(refused.headers()["retry-after"], "1");
    assert!(refused.text().await.unwrap().contains("quotas.requests_per_second"));
    assert_eq!(server.call(&other, "GET status", "").await.0, 200);
    folder.text("status --tenant acme");
    // A command waits for its turn.
    assert_eq!(finish(folder.command("status").env("TICKCELL_TOKEN", token)).code, 0);
}
