use std::{collections::BTreeMap, process::Command};

use serde_json::Value;
use tickcell_testbed::Postgres;

use crate::rig::{Finished, Folder, Server, finish, wait_for};

pub(super) const OPERATOR: &str = "the-operators-token";
const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

/// Its nodes share a working folder, and each has a data folder of its own.
pub(super) struct Cluster {
    pub(super) folder: Folder,
    pub(super) postgres: Postgres,
}

impl Cluster {
    pub(super) fn new() -> Self {
        Self { folder: Folder::new(), postgres: Postgres::start().unwrap() }
    }

    pub(super) fn serve(&self, name: &str) -> Command {
        let line = format!("serve --json --listen 127.0.0.1:0 --node {name} --data-dir {name}");
        let mut serve = self.folder.command(&line);
        serve.env("TICKCELL_OPERATOR_TOKEN", OPERATOR).env("TICKCELL_SECRETS_KEY", KEY);
        serve.env("TICKCELL_STORE", self.postgres.url());
        serve
    }

    pub(super) fn node(&self, name: &str) -> Server {
        self.folder.start(self.serve(name))
    }

    /// The operator's command, through that node.
    pub(super) fn command(&self, node: &Server, line: &str) -> Command {
        let mut command = self.folder.command(&format!("--json {line}"));
        command.env("TICKCELL_URL", &node.url).env("TICKCELL_TOKEN", OPERATOR);
        command
    }

    pub(super) fn run(&self, node: &Server, line: &str) -> Finished {
        finish(&mut self.command(node, line))
    }

    #[track_caller]
    pub(super) fn json(&self, node: &Server, line: &str) -> Value {
        let finished = self.run(node, line);
        assert_eq!(finished.code, 0, "{line}: {}{}", finished.stderr, self.folder.server_log());
        finished.json()
    }

    #[track_caller]
    pub(super) fn apply(&self, node: &Server, tenant: &str, manifest: &str) {
        self.folder.write("applied.toml", manifest);
        self.json(node, &format!("apply applied.toml --tenant {tenant}"));
    }

    /// Each node's tenants, once the nodes have so many, in some order.
    #[track_caller]
    pub(super) fn spread(&self, node: &Server, counts: &[usize]) -> BTreeMap<String, Vec<String>> {
        wait_for(&format!("a spread of {counts:?}"), || {
            let status: Value = serde_json::from_str(&self.run(node, "status").stdout).ok()?;
            let nodes =
                BTreeMap::<_, Vec<_>>::from_iter(status["nodes"].as_array()?.iter().map(|it| {
                    let name = it["name"].as_str().unwrap().to_owned();
                    (name, serde_json::from_value(it["tenants"].clone()).unwrap())
                }));
            let mut has = Vec::from_iter(nodes.values().map(Vec::len));
            has.sort_unstable();
            (has == counts).then_some(nodes)
        })
    }

    /// Two nodes, of which the first has the tenant `acme`, and the second has `default`.
    pub(super) fn owner_and_other(&self) -> [Server; 2] {
        let (a, b) = (self.node("a"), self.node("b"));
        self.json(&a, "tenant create acme");
        if self.spread(&a, &[1, 1])["a"] == ["acme"] { [a, b] } else { [b, a] }
    }

    #[track_caller]
    pub(super) fn wait_for_run(&self, node: &Server, options: &str) -> Value {
        let list = format!("run list {options} --limit 1");
        wait_for(&list, || {
            serde_json::from_str::<Value>(&self.run(node, &list).stdout).ok()?.get(0).cloned()
        })
    }
}
