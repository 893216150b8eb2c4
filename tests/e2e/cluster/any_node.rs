//! A plain load balancer will do.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Cluster, OPERATOR};
use crate::{
    console::Visitor,
    rig::{Server, finish, probe, wait_for},
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_answers_for_a_tenant_that_another_has_and_a_token_opens_only_its_own() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    cluster.apply(&other, "acme", &probe("a", ""));
    let token = cluster.json(&other, "token create --tenant acme")["token"].take();
    let token = token.as_str().unwrap();
    assert_eq!(other.call(token, "GET jobs/DEFAULT/a", "").await.0, 200);
    assert_eq!(other.call(token, "GET /api/v1/whoami", "").await.1["tenant"], "acme");
    let metrics = other.request(token, "GET /metrics").send().await.unwrap().text().await.unwrap();
    assert!(
        metrics.contains("tickcell_tenant_jobs{tenant=\"acme\"} 1") && !metrics.contains("node=")
    );

    for node in [&owner, &other] {
        let ask =
            async |tenant| node.call(token, &format!("GET /api/v1/tenants/{tenant}"), "").await;
        assert_eq!((ask("default").await.0, ask("default").await), (404, ask("nobody").await));
        assert_eq!(node.call(&token.replace("acme", "default"), "GET status", "").await.0, 401);
        let guess = node.request(&format!("{token}0"), "GET status").header("Tickcell-Hops", "3");
        assert_eq!(guess.send().await.unwrap().status(), 401);
        assert_eq!(node.call(token, "GET /api/v1/nodes", "").await.0, 403);
        let first = node.call(OPERATOR, "GET /api/v1/nodes?limit=1", "").await.1;
        let rest = format!("GET /api/v1/nodes?cursor={}", first["next"].as_str().unwrap());
        assert_eq!(node.call(OPERATOR, &rest, "").await.1["items"][0]["name"], "b");
        assert_eq!(cluster.json(node, "tenant list").as_array().unwrap().len(), 2);
        assert!(cluster.run(node, "tenant create acme").stderr.contains("exists already"));
    }

    // With no set-up, a command finds either node, and reaches both tenants.
    assert_eq!(cluster.folder.json("job fire a --tenant acme --wait")["state"], "succeeded");
    assert!(cluster.folder.text("status").contains("has 1 tenant: acme"));

    cluster.json(&other, "job fire a --tenant acme --data do=sleep");
    let id = cluster.wait_for_run(&other, "--tenant acme --state running")["id"].take();
    let logs = format!("run logs {} --tenant acme", id.as_str().unwrap());
    wait_for("its live log", || cluster.run(&other, &logs).stdout.find("ready"));

    cluster.json(&other, "tenant delete acme --force");
    wait_for("its entry", || cluster.run(&owner, "audit").stdout.find("tenant delete"));
    cluster.json(&other, "tenant create acme");
    assert_eq!(cluster.json(&owner, "status --tenant acme")["jobs"], 0);
    assert_eq!(owner.call(token, "GET status", "").await.0, 401);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stream_of_events_comes_through_another_node_and_follows_its_tenant() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    cluster.apply(&other, "acme", &probe("a", "trigger = [{ every = '100ms' }]"));
    let mut follow = cluster.command(&other, "events --tenant acme --event run_finished");
    let mut follow = follow.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(follow.stdout.take().unwrap()).lines();
    let _follow = Server::around(follow);
    let mut kinds =
        lines.map(|it| serde_json::from_str::<Value>(&it.unwrap()).unwrap()["event"].take());

    assert_eq!(kinds.next(), Some(json!("run_finished")));
    owner.signal(Signal::TERM);
    assert!(kinds.any(|kind| kind == "events_missed"));
    assert_eq!(kinds.next(), Some(json!("run_finished")));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_console_session_holds_on_all_nodes_and_ends_on_all() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    cluster.apply(&owner, "acme", &probe("report", ""));
    let token = cluster.json(&owner, "token create --tenant acme")["token"].take();
    let tenant = Visitor::signed_in(&other, token.as_str().unwrap()).await;
    let pause = tenant.request("POST /t/acme/jobs/DEFAULT/report/pause", "");
    assert_eq!(pause.header("Origin", &other.url).send().await.unwrap().status(), 303);
    assert_eq!(cluster.json(&owner, "job show report --tenant acme")["paused"], true);

    let operator = Visitor::signed_in(&owner, OPERATOR).await;
    let elsewhere = Visitor { url: other.url.clone(), ..operator.clone() };
    let page = elsewhere.send("GET /tenants", "").await.text().await.unwrap();
    assert!(page.contains(&owner.url) && page.contains("1 job, 0 running · on "), "{page}");
    operator.send("POST /sign-out", "").await;
    assert!(!elsewhere.is_in().await);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_with_tls_pass_requests_on_whatever_their_certificates_name() {
    let cluster = Cluster::new();
    cluster.folder.write("tickcell.toml", "tls = { certificate = 'cert.pem', key = 'key.pem' }");
    let _nodes = ["a", "b"].map(|name| {
        let made = rcgen::generate_simple_self_signed(["jobs.example.com".into()]).unwrap();
        cluster.folder.write("cert.pem", made.cert.pem());
        cluster.folder.write("key.pem", made.signing_key.serialize_pem());
        cluster.node(name)
    });
    cluster.folder.text("tenant create acme");
    wait_for("a spread", || {
        Some(cluster.folder.text("status"))
            .filter(|it| !it.contains("2 tenants") && !it.contains("0 tenants"))
    });
    let both =
        || ["default", "acme"].map(|it| cluster.folder.run(&format!("status --tenant {it}")).code);
    assert_eq!(both(), [0, 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_that_advertises_anothers_address_is_named_as_the_cause() {
    let cluster = Cluster::new();
    let first = cluster.node("a");
    let mut serve = cluster.serve("b");
    serve.args(["--advertise", &first.url]);
    let second = cluster.folder.start(serve);
    cluster.json(&first, "tenant create acme");
    let tenant = cluster.spread(&second, &[1, 1]).remove("b").unwrap().remove(0);
    let error = finish(&mut cluster.command(&first, &format!("status --tenant {tenant}"))).stderr;
    assert!(
        error.contains("the node b cannot be reached") && error.contains("--advertise"),
        "{error}"
    );
}
