//! Workers and executors need only one address.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::Value;

use super::rig::Cluster;
use crate::{
    rig::{Server, probe, wait_for},
    xxl_job::{TOKEN, executor, handler},
};

const ON_POOL: &str = "run_on = { pool = 'batch' }";

fn worker(cluster: &Cluster, node: &Server, pool: &Value) -> Server {
    let mut worker = cluster.command(node, "worker --pool batch --name one");
    worker.env("TICKCELL_TOKEN", pool["token"].as_str().unwrap());
    Server::around(worker.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
}

#[track_caller]
fn fire(cluster: &Cluster, node: &Server, tenant: &str) {
    assert_eq!(
        cluster.json(node, &format!("job fire a --wait --tenant {tenant}"))["worker"],
        "one"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_tenants_worker_follows_it_from_node_to_node() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    let create = "pool create batch --token a-token-that-names-no-tenant";
    let _worker =
        worker(&cluster, &other, &cluster.json(&other, &format!("{create} --tenant acme")));
    assert!(cluster.run(&owner, create).stderr.contains("cannot be used"));
    cluster.apply(&other, "acme", &probe("a", ON_POOL));
    fire(&cluster, &other, "acme");
    drop(owner);
    cluster.spread(&other, &[2]);
    fire(&cluster, &other, "acme");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_shared_pools_worker_serves_every_node_and_those_that_join() {
    let cluster = Cluster::new();
    let [owner, other] = cluster.owner_and_other();
    let worker = worker(&cluster, &owner, &cluster.json(&owner, "pool create batch --shared"));
    cluster.json(&owner, "tenant create beta");
    let (_third, tenants) = (cluster.node("c"), ["default", "acme", "beta"]);
    cluster.spread(&owner, &[1, 1, 1]);
    for tenant in tenants {
        cluster.apply(&owner, tenant, &probe("a", ON_POOL));
        fire(&cluster, &owner, tenant);
    }
    other.signal(Signal::TERM);
    other.exit_code();
    tenants.iter().for_each(|tenant| fire(&cluster, &owner, tenant));

    cluster.json(&owner, "pool delete batch");
    assert_eq!(worker.exit_code(), Some(1));
}

#[test]
#[ignore = "needs PostgreSQL, and xxl-job's executors"]
fn an_executor_registers_through_any_node_and_its_run_outlasts_a_handover() {
    let cluster = Cluster::new();
    let [other, owner] = cluster.owner_and_other();
    cluster.json(&other, &format!("pool create app --xxl-job --allow 127.0.0.0/8 --token {TOKEN}"));
    let _executor = executor(&cluster.folder, &other, "python");
    cluster.apply(&other, "default", &handler("a", "sleep", "first", "param = '8'"));
    cluster.json(&other, "job fire a");
    let id = cluster.wait_for_run(&other, "--state running")["id"].take();
    let logs = format!("run logs {}", id.as_str().unwrap());
    wait_for("its log", || cluster.run(&other, &logs).stdout.find("tick"));

    owner.signal(Signal::TERM);
    assert_eq!(owner.exit_code(), Some(0));
    assert_eq!(cluster.wait_for_run(&other, "--state succeeded")["id"], id);
}
