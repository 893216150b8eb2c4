//! Tenants move when nodes come, go, or lose their database.

use std::{
    io::{self, ErrorKind},
    net::TcpListener,
    thread,
};

use rustix::process::Signal;
use serde_json::json;
use tickcell_testbed::Cable;

use super::rig::{Cluster, OPERATOR};
use crate::rig::{Server, finish, probe, wait_for};

async fn health(node: &Server, wanted: u16) {
    let wait = async { while node.call("", "GET /healthz", "").await.0 != wanted {} };
    tokio::time::timeout(crate::rig::PATIENCE, wait).await.unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tenants_spread_as_nodes_come_and_go_and_neither_a_run_nor_a_request_is_lost() {
    let cluster = Cluster::new();
    let (a, tenants) = (cluster.node("a"), ["default", "t1", "t2", "t3", "t4", "t5"]);
    tenants[1..].iter().for_each(|it| drop(cluster.json(&a, &format!("tenant create {it}"))));
    let jobs =
        probe("busy", "data = { do = 'sleep', millis = 60 }\ntrigger = [{ every = '50ms' }]");
    tenants.iter().for_each(|it| cluster.apply(&a, it, &(jobs.clone() + &probe("manual", ""))));

    let (b, c) = (cluster.node("b"), cluster.node("c"));
    thread::scope(|scope| {
        let mover = scope.spawn(|| {
            cluster.spread(&c, &[2, 2, 2]);
            a.signal(Signal::TERM);
            cluster.spread(&c, &[3, 3]);
            b.signal(Signal::TERM);
            cluster.spread(&c, &[6]);
        });
        for tenant in tenants.iter().cycle().take_while(|_| !mover.is_finished()) {
            cluster.json(&c, &format!("job fire manual --wait --tenant {tenant}"));
        }
    });
    assert_eq!([a.exit_code(), b.exit_code()], [Some(0); 2]);
    for tenant in tenants {
        let runs = cluster.json(&c, &format!("status --tenant {tenant}"))["runs"].take();
        assert!(runs["succeeded"].as_u64() > Some(0) && runs["lost"] == 0, "{tenant}: {runs}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_long_run_keeps_its_tenant_on_a_node_that_shuts_down_and_the_other_jobs_go_on() {
    let cluster = Cluster::new();
    cluster.folder.write("tickcell.toml", "shutdown_grace = '1h'");
    let [owner, other] = cluster.owner_and_other();
    let jobs =
        probe("long", "data.do = 'sleep'") + &probe("short", "trigger = [{ every = '100ms' }]");
    cluster.apply(&other, "acme", &jobs);
    cluster.json(&other, "job fire long --tenant acme");
    cluster.wait_for_run(&other, "--tenant acme --job long --state running");

    owner.signal(Signal::TERM);
    cluster.folder.wait_for_log("shutting down");
    let count = || cluster.json(&other, "job data short --tenant acme")["count"].as_u64();
    let before = count().unwrap_or(0);
    wait_for("more runs", || count().filter(|count| *count > before + 20));
    cluster.spread(&other, &[1, 1]);

    cluster.json(&other, "job interrupt long --tenant acme");
    assert_eq!(owner.exit_code(), Some(0));
    assert_eq!(cluster.json(&other, "status --tenant acme")["runs"]["lost"], 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_shuts_down_turns_unhealthy_and_answers_what_it_is_passing_on() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    cluster.apply(&owner, "acme", &probe("a", "data = { do = 'sleep', millis = 4000 }"));
    let mut fire = cluster.command(&other, "job fire a --wait --tenant acme");
    let fire = thread::spawn(move || finish(&mut fire));
    cluster.wait_for_run(&owner, "--tenant acme --state running");
    other.signal(Signal::TERM);
    health(&other, 503).await;
    assert_eq!(fire.join().unwrap().json()["state"], "succeeded");
    assert_eq!(other.exit_code(), Some(0));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_that_is_cut_off_stops_its_guest_before_another_runs_it_again() {
    let cluster = Cluster::new();
    let cable = Cable::to(cluster.postgres.address()).unwrap();
    let mut serve = cluster.serve("a");
    serve.env("TICKCELL_STORE", cluster.postgres.url_via(cable.address));
    let (a, b) = (cluster.folder.start(serve), cluster.node("b"));
    let site = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = site.local_addr().unwrap();
    cluster.json(&a, "tenant set default --allow-network 127.0.0.0/8");
    let lines =
        format!("allow_http = ['*']\ndata = {{ do = 'reach-out', authority = '{address}' }}");
    cluster.apply(&a, "default", &probe("a", &lines));
    cluster.json(&a, "job fire a");
    let (mut first, _) = site.accept().unwrap();

    cable.stall_all();
    let _second = site.accept().unwrap();
    first.set_nonblocking(true).unwrap();
    let is_open =
        io::copy(&mut first, &mut io::sink()).is_err_and(|it| it.kind() == ErrorKind::WouldBlock);
    assert!(!is_open, "both guests ran at once");
    assert_eq!(a.call(OPERATOR, "GET status", "").await.0, 503);

    cable.mend();
    cluster.spread(&b, &[0, 1]);
    assert_eq!(cluster.wait_for_run(&a, "--state lost")["job"], "DEFAULT/a");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn while_the_database_is_away_nothing_fires_and_then_it_all_resumes() {
    let cluster = Cluster::new();
    let nodes = cluster.owner_and_other();
    cluster.apply(&nodes[0], "acme", &probe("a", "trigger = [{ every = '100ms' }]"));
    cluster.wait_for_run(&nodes[0], "--tenant acme --state succeeded");

    cluster.postgres.stop().unwrap();
    for node in &nodes {
        health(node, 503).await;
        assert_eq!(node.call(OPERATOR, "GET /api/v1/tenants/acme/status", "").await.0, 503);
    }
    let now = || tickcell_host::Clock::System.now();
    cluster.folder.wait_for_log("its runs are cut off");
    let (from, until) = (now() - std::time::Duration::from_secs(2), now());
    cluster.postgres.resume().unwrap();

    cluster.wait_for_run(&nodes[1], &format!("--tenant acme --state succeeded --since {until}"));
    let runs = cluster.json(&nodes[1], "run list --tenant acme --limit 100000");
    let starts = runs.as_array().unwrap().iter().filter_map(|it| it["started_at"].as_str());
    assert!(starts.map(|time| time.parse().unwrap()).all(|time| !(from..until).contains(&time)));
    assert!(!cluster.folder.server_log().contains("anew"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_tenant_whose_rows_are_damaged_does_not_keep_the_others_of_its_node_from_firing() {
    let cluster = Cluster::new();
    let node = cluster.node("a");
    cluster.json(&node, "tenant create acme");
    cluster.apply(&node, "default", &probe("a", "trigger = [{ every = '100ms' }]"));
    cluster
        .postgres
        .query(r"INSERT INTO tickcell_pages VALUES ('acme\000\001\377', 'rubbish')")
        .unwrap();
    cluster.postgres.stop().unwrap();
    cluster.folder.wait_for_log("nothing fires until");
    cluster.postgres.resume().unwrap();

    cluster.folder.wait_for_log("it cannot be loaded");
    let now = tickcell_host::Clock::System.now();
    cluster.wait_for_run(&node, &format!("--state succeeded --since {now}"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn standby_is_for_all_nodes_and_for_those_that_join() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    let states = || {
        let nodes = cluster.json(&owner, "status")["nodes"].take();
        Vec::from_iter(nodes.as_array().unwrap().iter().map(|node| node["state"].clone()))
    };
    cluster.json(&other, "standby");
    let third = cluster.node("c");
    assert_eq!(cluster.json(&third, "status")["scheduler"]["state"], "standby");
    assert_eq!(states(), vec![json!("standby"); 3]);
    cluster.json(&other, "start");
    assert_eq!(states(), vec![json!("started"); 3]);

    let metrics =
        owner.request(OPERATOR, "GET /metrics").send().await.unwrap().text().await.unwrap();
    assert!(
        metrics.contains("\ntickcell_nodes 3\n")
            && metrics.contains("tickcell_node_tenants{node=\"a\"} 1")
    );
}
