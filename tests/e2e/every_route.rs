//! The routes come from the OpenAPI document, so that a new one cannot escape these tests.

use serde_json::json;

use crate::rig::{Folder, Server};

const ROLES: [&str; 4] = ["view", "operate", "admin", "operator"];

/// Each as a method and a path, with the role that it needs.
async fn operations(server: &Server) -> Vec<(String, String)> {
    let document = server.call("", "GET /api/v1/openapi.json", "").await.1;
    let mut all = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let role = operation["x-role"].as_str().unwrap();
            all.push((format!("{} {path}", method.to_uppercase()), role.into()));
        }
    }
    assert!(all.len() > 60);
    all
}

/// With the names of what [`furnish`] makes.
fn filled(route: &str, tenant: &str) -> String {
    let values = [("{tenant}", tenant), ("{group}", "DEFAULT"), ("{name}", "a"), ("{id}", "1")];
    let route =
        values.iter().fold(route.to_owned(), |route, (key, value)| route.replace(key, value));
    assert!(!route.contains('{'), "{route}");
    route
}

/// Makes the tenant `acme`, with one of everything, and gives its admin's token.
async fn furnish(folder: &Folder, server: &Server) -> String {
    let token = folder.tenant("acme");
    for line in [
        "deploy counter.wasm --name a",
        "trigger add a --name a --at 2999-01-01T00:00:00Z",
        "calendar add a --weekly sat",
        "job fire a --wait",
        "pool create a",
    ] {
        folder.text(&format!("{line} --tenant acme"));
    }
    assert_eq!(server.call(&token, "PUT channels/a", r#"{"webhook_secret": "a"}"#).await.0, 200);
    assert_eq!(server.call(&token, "PUT secrets/a", r#"{"value": "hush"}"#).await.0, 200);
    token
}

#[tokio::test]
async fn no_route_opens_to_no_token_another_tenants_or_a_lesser_role() {
    let folder = Folder::new();
    let server = folder.serve("");
    let (admin, stranger) = (furnish(&folder, &server).await, folder.tenant("other"));
    let lesser = |role| folder.token(&format!("--tenant acme --role {role}"));
    let (tokens, forged) =
        ([lesser("view"), lesser("operate"), admin], stranger.replace("other", "acme"));
    let before = folder.json("audit --tenant acme");

    for (template, role) in operations(&server).await {
        let route = filled(&template, "acme");
        for token in ["", &forged] {
            assert_eq!(server.call(token, &route, "").await.0, 401, "{route}");
        }
        for token in &tokens[..ROLES.iter().position(|known| *known == role).unwrap()] {
            assert_eq!(server.call(token, &route, "").await.0, 403, "{route}");
        }
        let answer = server.call(&stranger, &route, "").await;
        if template.contains("{tenant}") {
            assert_eq!(answer.0, 404, "{route}");
            assert_eq!(answer, server.call(&stranger, &filled(&template, "nobody"), "").await);
        } else {
            assert!(answer.0 == 403 || answer.1["tenant"] == "other", "{route}");
        }
    }
    assert_eq!(folder.json("audit --tenant acme"), before);

    // The refusals would prove little if the right role were refused too.
    for (route, role) in operations(&server).await {
        let Some((_, token)) = ROLES.iter().zip(&tokens).find(|(known, _)| **known == role) else {
            continue;
        };
        let status = server.request(token, &filled(&route, "acme")).send().await.unwrap().status();
        assert!(!matches!(status.as_u16(), 401 | 403 | 500..), "{route}: {status}");
    }
}

#[tokio::test]
async fn each_route_needs_the_role_that_its_deed_calls_for() {
    let folder = Folder::new();
    for (route, role) in operations(&folder.serve("")).await {
        let (method, path) = route.split_once(" /api/v1/").unwrap();
        let expected = match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["tenants", _, "tokens" | "audit", ..]) => "admin",
            ("GET", ["whoami"] | ["tenants", _, ..]) => "view",
            (_, ["tenants", _, "suspend" | "resume"]) => "operator",
            ("PATCH", ["tenants", _, "jobs", .., "data"]) => "operate",
            (
                "POST",
                [
                    "tenants",
                    _,
                    ..,
                    "fire" | "pause" | "resume" | "interrupt" | "retry" | "backfill",
                ],
            ) => "operate",
            (_, ["tenants", _, _, ..]) => "admin",
            _ => "operator",
        };
        assert_eq!(role, expected, "{route}");
    }
}

#[tokio::test]
async fn a_suspended_tenants_admin_can_only_look() {
    let folder = Folder::new();
    let server = folder.serve("");
    let admin = furnish(&folder, &server).await;
    folder.text("tenant suspend acme");
    for (route, role) in operations(&server).await {
        let status = server.request(&admin, &filled(&route, "acme")).send().await.unwrap().status();
        assert_eq!(status, if role == "view" { 200 } else { 403 }, "{route}");
    }
}

#[tokio::test]
async fn another_tenants_run_ids_keys_and_hashes_are_not_found() {
    let folder = Folder::new();
    let server = folder.serve("");
    let (admin, stranger) = (furnish(&folder, &server).await, folder.tenant("other"));
    for (template, _) in operations(&server).await {
        if (template.contains("{name}") || template.contains("{id}"))
            && !template.starts_with("PUT")
        {
            let body = if template.ends_with("backfill") {
                r#"{"from": "2020-01-01T00:00:00Z"}"#
            } else {
                ""
            };
            assert_eq!(
                server.call(&stranger, &filled(&template, "other"), body).await.0,
                404,
                "{template}"
            );
        }
    }

    let hash = server.call(&admin, "GET modules/a", "").await.1["hash"].take();
    let apply = async |hash| {
        let job = json!({"name": "b", "module": "a.wasm"});
        let body = json!({"source": "s", "manifest": {"job": [job]}, "files": {"a.wasm": hash}});
        server.call(&stranger, "POST apply", body.to_string()).await
    };
    let (theirs, nobodys) = (apply(hash).await, apply("0".repeat(64).into()).await);
    assert_eq!((theirs.0, theirs), (422, nobodys));
    assert_eq!(server.call(&stranger, "PUT jobs/DEFAULT/b", r#"{"module": "a"}"#).await.0, 422);
    assert_eq!(server.call(&stranger, "GET runs?job=a", "").await.1["items"], json!([]));
    let id = server.call(&admin, "GET /api/v1/whoami", "").await.1["token"]["id"].take();
    assert_eq!(
        server.call(&stranger, &format!("DELETE tokens/{}", id.as_str().unwrap()), "").await.0,
        404
    );
}
