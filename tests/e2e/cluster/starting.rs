//! Which nodes may join, and moving a store between redb and PostgreSQL.

use std::thread;

use super::rig::Cluster;
use crate::rig::{Folder, Server, finish, probe, wait_for};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_node_with_another_key_or_another_token_refuses_to_start() {
    let cluster = Cluster::new();
    let first = cluster.node("a");
    for (variable, cause) in [
        ("TICKCELL_SECRETS_KEY", "under another key"),
        ("TICKCELL_OPERATOR_TOKEN", "the node a has another token"),
    ] {
        let refused = finish(cluster.serve("b").env(variable, "f".repeat(64)));
        assert!(
            refused.code == 1
                && refused.stderr.contains(cause)
                && refused.stderr.contains(variable),
            "{}",
            refused.stderr
        );
    }
    cluster.spread(&first, &[1]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nodes_that_start_together_on_an_empty_database_make_each_tenant_and_job_once() {
    let cluster = Cluster::new();
    cluster.folder.write("jobs.toml", probe("once", "trigger = [{ at = 2020-01-01T00:00:00Z }]"));
    let config = "tenant = { acme.description = 'Acme', beta = {} }\ncontext.region = 'eu'\n\
        [[plugin]]\nuse = 'job-initializer'\ntenant = 'acme'";
    cluster.folder.write("tickcell.toml", config);
    let nodes = thread::scope(|scope| {
        let cluster = &cluster;
        ["a", "b", "c"]
            .map(|name| scope.spawn(move || cluster.node(name)))
            .map(|it| it.join().unwrap())
    });
    cluster.spread(&nodes[0], &[1, 1, 1]);
    cluster.wait_for_run(&nodes[1], "--tenant acme --state succeeded");
    assert_eq!(cluster.json(&nodes[2], "job data once --tenant acme")["count"], 1);
    wait_for("the context", || cluster.run(&nodes[0], "context").stdout.find("eu"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_goes_from_redb_into_postgresql_and_back() {
    let cluster = Cluster::new();
    let (folder, url): (&Folder, _) = (&cluster.folder, cluster.postgres.url());
    let alone = |data_dir| {
        let mut serve = cluster.serve(data_dir);
        serve.env_remove("TICKCELL_STORE");
        folder.start(serve)
    };
    let check = |node: &Server, count: usize| {
        assert_eq!(cluster.json(node, "job fire a --wait --tenant acme")["state"], "succeeded");
        assert_eq!(cluster.json(node, "job data a --tenant acme")["count"], count);
        assert_eq!(cluster.json(node, "run list --tenant acme").as_array().unwrap().len(), count);
        cluster.json(node, "backup saved");
    };
    let server = alone("first");
    folder.text("tenant create acme");
    folder.write("value", "hunter2");
    let value = std::fs::File::open(folder.path("value")).unwrap();
    assert_eq!(
        finish(cluster.command(&server, "secret set KEY --tenant acme").stdin(value)).code,
        0
    );
    cluster.apply(&server, "acme", &probe("a", "secrets = ['KEY']"));
    check(&server, 1);
    drop(server);

    assert_eq!(folder.json(&format!("restore saved --store {url}"))["tenants"], 2);
    assert!(folder.error(&format!("restore saved --store {url}")).contains("in use already"));
    let nodes = [cluster.node("a"), cluster.node("b")];
    cluster.spread(&nodes[0], &[1, 1]);
    check(&nodes[1], 2);

    folder.text("restore saved --data-dir last");
    check(&alone("last"), 3);
}
