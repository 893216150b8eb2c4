//! Generated requests, whose answers are checked against the OpenAPI document.

use std::process::Command;

use serde_json::json;

use crate::rig::{Folder, Server, finish};

/// The document cannot say which cron expressions, zones or names are good, so a request that fits
/// its schema may still get 400 or 422, and `positive_data_acceptance` does not apply.
const OPTIONS: &str = "--seed 1 --max-examples 20 --phases coverage,fuzzing --no-shrink \
    --generation-database none --checks all --exclude-checks positive_data_acceptance";

/// What is deleted is the spare, so that the rest still finds the seed.
const CONFIG: &str = r#"
hooks = "hooks.py"
parameters = { "path.tenant" = "fuzz", "path.group" = "DEFAULT", "path.name" = "seed", "path.id" = "1" }

[[operations]]
include-method = "DELETE"
parameters = { "path.tenant" = "TO_DELETE", "path.group" = "DEFAULT", "path.name" = "spare" }
"#;

const HOOKS: &str = "import schemathesis
schemathesis.serializer.alias('application/wasm', 'application/octet-stream')";

/// Whatever would end the seeds or the caller's token is left to the operator's pass.
const OF_THE_OPERATOR: &str = "^(scheduler_(info|start|standby)|tenants_(list|create|set|delete|suspend|resume)|tenant_clear|tokens_revoke)$";

async fn fuzz(folder: &Folder, server: &Server, token: &str, to_delete: &str, filters: &[&str]) {
    let mut document = server.call("", "GET /api/v1/openapi.json", "").await.1;
    // Random text is never a cron expression or a job's key. Offering good values beside it leaves
    // the meaning of each schema as it is.
    let seeds = json!({ "Name": ["seed", "DEFAULT"], "Key": ["seed"], "ModuleRef": ["seed"], "Pattern": ["*"], "RunId": ["2"], "RunState": ["failed"] });
    for (name, schema) in document["components"]["schemas"].as_object_mut().unwrap() {
        if let Some(good) = seeds.get(name).or(schema.get("examples")) {
            *schema = json!({ "anyOf": [{ "type": "string", "enum": good }, schema] });
        }
    }
    folder.write("openapi.json", document.to_string());
    folder.write("schemathesis.toml", CONFIG.replace("TO_DELETE", to_delete));
    folder.write("hooks.py", HOOKS);
    let mut command = Command::new("schemathesis");
    command.current_dir(folder.path("")).env("NO_PROXY", "*").env("no_proxy", "*");
    command.args(["--no-color", "run", "openapi.json", "--url", &server.url]);
    command.args(["--header", &format!("Authorization: Bearer {token}")]);
    let finished = finish(command.args(OPTIONS.split_whitespace()).args(filters));
    println!("{}{}", finished.stdout, finished.stderr);
    assert_eq!(finished.code, 0);
    assert_eq!(server.call(token, "GET status", "").await.0, 200);
    assert!(!folder.server_log().contains("panicked"), "{}", folder.server_log());
}

/// The tenant has no grants, and its token can give it none, so its jobs have no way out.
#[tokio::test]
#[ignore = "needs schemathesis"]
async fn a_tenants_routes_answer_as_the_document_says() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = folder.tenant("fuzz --quota requests_per_second=100000");
    for name in ["seed", "spare"] {
        for line in [
            "deploy counter.wasm --name NAME --data count=wrong",
            "trigger add NAME --name NAME --cron @yearly",
            "calendar add NAME --weekly sat",
            "job fire NAME",
        ] {
            folder.text(&format!("{} --tenant fuzz", line.replace("NAME", name)));
        }
        server.call(&token, &format!("PUT channels/{name}"), r#"{"webhook_secret": "seed"}"#).await;
        server.call(&token, &format!("PUT secrets/{name}"), r#"{"value": "hush"}"#).await;
    }
    // A stream of events has no end to check, and a shutdown would end the test.
    let left_out = format!("{OF_THE_OPERATOR}|backup_download|events_follow|scheduler_shut_down");
    fuzz(&folder, &server, &token, "fuzz", &["--exclude-operation-id-regex", &left_out]).await;
}

/// These can grant anything, so this server has no code, and none of them uploads any.
#[tokio::test]
#[ignore = "needs schemathesis"]
async fn the_operators_routes_answer_as_the_document_says() {
    let folder = Folder::new();
    folder.write("tickcell.toml", "[tenant.fuzz]\n[tenant.spare]");
    let server = folder.serve("");
    let only = ["--include-operation-id-regex", OF_THE_OPERATOR];
    fuzz(&folder, &server, &folder.operator_token(), "spare", &only).await;
}
