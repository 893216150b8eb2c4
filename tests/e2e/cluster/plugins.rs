//! Plugins act once for a tenant, on its node.

use std::fs;

use super::rig::Cluster;
use crate::rig::{in_repository, probe, wait_for};

#[test]
#[ignore = "needs PostgreSQL"]
fn plugins_act_on_their_tenants_node_and_follow_it_to_the_next() {
    let (cluster, once) = (Cluster::new(), "trigger = [{ at = 2020-01-01T00:00:00Z }]");
    let folder = &cluster.folder;
    fs::copy(in_repository("tests/guests/probe-plugin.wasm"), folder.path("plugin.wasm")).unwrap();
    folder.write("jobs.toml", probe("first", once));
    let config = "[[plugin]]\nuse = 'job-initializer'\nscan_interval = '50ms'\n\
        [[plugin]]\nuse = 'history-log'\nof = ['jobs']\n[[plugin]]\nmodule = 'plugin.wasm'";
    folder.write("tickcell.toml", config);
    let (a, b) = (cluster.node("a"), cluster.node("b"));
    cluster.wait_for_run(&b, "--job first --state succeeded");
    let count = |text| folder.server_log().matches(text).count();
    wait_for("its line", || (count("DEFAULT/first ended run") > 0).then_some(()));
    assert_eq!(
        [count("applied, with"), count("DEFAULT/first ended run"), count("plugin: start")],
        [1; 3],
        "{}",
        folder.server_log()
    );

    drop(a);
    wait_for("the second start", || (count("plugin: start") == 2).then_some(()));
    folder.write("jobs.toml", probe("first", once) + &probe("second", once));
    cluster.wait_for_run(&b, "--job second --state succeeded");
    assert_eq!(cluster.json(&b, "job data first")["count"], 1);
}
