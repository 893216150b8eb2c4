use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::rig::{Folder, Server, probe};

/// `route` is a method and a path under the default tenant.
async fn call(
    server: &Server,
    token: &str,
    route: &str,
    body: impl Into<reqwest::Body>,
) -> (u16, Value) {
    let (method, path) = route.split_once(' ').unwrap();
    let url = format!("{}/api/v1/tenants/default/{path}", server.url);
    let client = crate::rig::http();
    let request = client.request(method.parse().unwrap(), url).body(body);
    let request = if token.is_empty() { request } else { request.bearer_auth(token) };
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    if status >= 400 {
        assert_eq!(response.headers()["content-type"], "application/problem+json", "{route}");
    }
    (status, response.json().await.unwrap_or_default())
}

fn operator_token(folder: &Folder) -> String {
    std::fs::read_to_string(folder.path("tickcell-data/operator.token")).unwrap().trim().into()
}

#[tokio::test]
async fn only_healthz_answers_without_the_token() {
    let folder = Folder::new();
    let server = folder.serve("");
    folder.apply(&probe("a", ""));
    let token = operator_token(&folder);
    for route in
        ["GET status", "POST apply", "POST code", "DELETE jobs/DEFAULT/a", "GET runs/1/logs"]
    {
        for wrong in ["", &token[1..], &format!("{token}0")] {
            assert_eq!(call(&server, wrong, route, "").await.0, 401, "{route}");
        }
    }
    assert_eq!(call(&server, &token, "GET status", "").await.1["jobs"], 1);
    assert_eq!(call(&server, "", "GET ../../../../healthz", "").await.0, 200);
}

#[tokio::test]
async fn there_is_no_default_secret() {
    let (folder, other) = (Folder::new(), Folder::new());
    drop((folder.serve(""), other.serve("")));
    let token = operator_token(&folder);
    assert_ne!(token, operator_token(&other));
    let mode = |path| folder.path(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("tickcell-data"), mode("tickcell-data/operator.token")), (0o700, 0o600));
    assert_eq!(call(&folder.serve(""), &token, "GET status", "").await.0, 200);

    let mut serve = folder.command("serve --json --listen 127.0.0.1:0");
    serve.env("TICKCELL_OPERATOR_TOKEN", "from-the-environment");
    let server = folder.start(serve);
    assert_eq!(call(&server, &token, "GET status", "").await.0, 401);
    assert_eq!(call(&server, "from-the-environment", "GET status", "").await.0, 200);
}

#[tokio::test]
async fn a_job_is_uploaded_applied_and_fired_with_plain_json() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = operator_token(&folder);
    let code = std::fs::read(folder.path("counter.wasm")).unwrap();
    let hash = call(&server, &token, "POST code", code).await.1["hash"].take();
    let apply = json!({
        "source": "test",
        "manifest": {"job": [{"name": "a", "module": "c.wasm", "limits": {"memory": "4MiB"}}]},
        "files": {"c.wasm": hash},
    });
    assert_eq!(call(&server, &token, "POST apply", apply.to_string()).await.0, 200);
    assert_eq!(call(&server, &token, "POST jobs/DEFAULT/a/fire", "").await.0, 202);
    let (status, run) =
        call(&server, &token, "POST jobs/DEFAULT/a/fire", r#"{"wait": true}"#).await;
    assert_eq!((status, &run["result"]), (200, &json!(2)));
}

#[tokio::test]
async fn a_malformed_request_gets_a_problem_document_that_names_the_cause() {
    let folder = Folder::new();
    let server = folder.serve("");
    folder.apply(&probe("count", ""));
    let token = operator_token(&folder);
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
        let (found, problem) = call(&server, &token, route, body.to_owned()).await;
        assert_eq!((found, &problem["status"]), (status, &json!(status)), "{route}: {problem}");
        assert!(problem["detail"].as_str().unwrap().contains(detail), "{route}: {problem}");
    }
}
