//! Promises 1 to 4 together, on three nodes under load, through every fault that they may meet.

use std::{
    collections::BTreeSet,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use rustix::process::Signal;
use serde_json::Value;
use tickcell_host::Clock;
use tickcell_testbed::Cable;

use super::rig::{Cluster, OPERATOR};
use crate::{
    kill_at_random::{JOB_KINDS, check_job},
    rig::{Folder, Server, finish, wait_for},
};

const TENANTS: [&str; 6] = ["default", "t1", "t2", "t3", "t4", "t5"];
const NODES: [&str; 3] = ["a", "b", "c"];
const FAKETIME: &str = "/usr/$LIB/faketime/libfaketimeMT.so.1";

fn manifest(trigger: &str) -> String {
    let entry = |(index, lines)| format!("[[job]]\nname = 'job{index}'\n{lines}\n{trigger}\n");
    JOB_KINDS.iter().enumerate().map(entry).collect()
}

/// What a client was told had been done, to which tenant.
enum Acknowledged {
    Key(&'static str, String),
    Firing(&'static str, Value),
}

/// Changes things through any node, as a load balancer's client would.
fn keep_changing(
    folder: &Folder,
    urls: &Mutex<Vec<String>>,
    is_over: &AtomicBool,
    seed: u64,
) -> Vec<Acknowledged> {
    let (mut random, mut acknowledged) = (fastrand::Rng::with_seed(seed), Vec::new());
    for number in (0..).take_while(|_| !is_over.load(Relaxed)) {
        let (tenant, key) = (TENANTS[random.usize(..TENANTS.len())], format!("k{seed}-{number}"));
        let line =
            if number % 2 == 0 { format!("context --set {key}=1") } else { "job fire job0".into() };
        let mut command = folder.command(&format!("--json {line} --tenant {tenant}"));
        let url = urls.lock().unwrap()[random.usize(..NODES.len())].clone();
        let finished = finish(command.env("TICKCELL_URL", url).env("TICKCELL_TOKEN", OPERATOR));
        acknowledged.extend((finished.code == 0).then(|| match number % 2 {
            0 => Acknowledged::Key(tenant, key),
            _ => Acknowledged::Firing(tenant, finished.json()["firing"].take()),
        }));
    }
    acknowledged
}

#[test]
#[ignore = "needs PostgreSQL and libfaketime"]
fn nothing_acknowledged_is_lost_and_each_time_succeeds_once_whatever_befalls_the_nodes() {
    let cluster = Cluster::new();
    let cables = NODES.map(|_| Cable::to(cluster.postgres.address()).unwrap());
    let start = |index: usize| {
        let mut serve = cluster.serve(NODES[index]);
        serve.env("TICKCELL_STORE", cluster.postgres.url_via(cables[index].address));
        if let Some(skew) = [None, Some("+1h"), Some("-1h")][index] {
            serve
                .env("LD_PRELOAD", FAKETIME)
                .env("FAKETIME", skew)
                .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        }
        cluster.folder.start(serve)
    };
    let mut nodes = [0, 1, 2].map(start);
    TENANTS[1..]
        .iter()
        .for_each(|it| drop(cluster.json(&nodes[0], &format!("tenant create {it}"))));
    TENANTS
        .iter()
        .for_each(|it| cluster.apply(&nodes[1], it, &manifest("trigger = [{ every = '100ms' }]")));
    assert_eq!(cluster.folder.server_log().matches("differs from its database's").count(), 2);

    // Each fault meets a cluster in which all nodes have tenants, and all tenants fire.
    let recovered = |node: &Server, spread: &[usize]| {
        cluster.spread(node, spread);
        let now = Clock::System.now();
        for tenant in TENANTS {
            cluster
                .wait_for_run(node, &format!("--tenant {tenant} --state succeeded --since {now}"));
        }
    };
    let (urls, is_over) =
        (Mutex::new(Vec::from_iter(nodes.iter().map(|it| it.url.clone()))), AtomicBool::new(false));
    let acknowledged = thread::scope(|scope| {
        let (folder, urls, is_over) = (&cluster.folder, &urls, &is_over);
        let clients =
            [1, 2].map(|seed| scope.spawn(move || keep_changing(folder, urls, is_over, seed)));
        let faults = scope.spawn(|| {
            for (fault, victim, witness) in
                [("kill", 1, 0), ("freeze", 2, 0), ("cut", 0, 1), ("stall", 1, 2), ("kill", 0, 2)]
            {
                recovered(&nodes[witness], &[2, 2, 2]);
                match fault {
                    "kill" => nodes[victim].signal(Signal::KILL),
                    "freeze" => nodes[victim].signal(Signal::STOP),
                    "cut" => cables[victim].cut(),
                    _ => cables[victim].stall_all(),
                }
                recovered(&nodes[witness], &[3, 3]);
                match fault {
                    "kill" => nodes[victim] = start(victim),
                    "freeze" => nodes[victim].signal(Signal::CONT),
                    _ => cables[victim].mend(),
                }
                urls.lock().unwrap()[victim].clone_from(&nodes[victim].url);
            }
            recovered(&nodes[0], &[2, 2, 2]);
            cluster.postgres.stop().unwrap();
            cluster.folder.wait_for_log("cannot renew its lease");
            cluster.postgres.resume().unwrap();
            recovered(&nodes[0], &[2, 2, 2]);
        });
        let survived = faults.join();
        is_over.store(true, Relaxed);
        assert!(survived.is_ok(), "{}", cluster.folder.server_log());
        Vec::from_iter(clients.into_iter().flat_map(|client| client.join().unwrap()))
    });

    let (mut lost, mut firings) = (0, BTreeSet::new());
    for tenant in TENANTS {
        let ask = |line: &str| cluster.json(&nodes[2], &format!("{line} --tenant {tenant}"));
        // A pause would hold the recovered firings, so the triggers are taken away instead.
        cluster.apply(&nodes[2], tenant, &manifest(""));
        let status = wait_for("the last runs", || {
            Some(ask("status")).filter(|it| it["running"] == 0 && it["waiting"] == 0)
        });
        lost += status["runs"]["lost"].as_u64().unwrap();
        for index in 0..JOB_KINDS.len() {
            firings
                .extend(check_job(&format!("job{index}"), ask).into_iter().map(|it| (tenant, it)));
        }
    }
    let contexts =
        TENANTS.map(|it| (it, cluster.json(&nodes[0], &format!("context --tenant {it}"))));
    for change in &acknowledged {
        match change {
            Acknowledged::Key(tenant, key) => {
                assert!(contexts.iter().any(|(it, map)| it == tenant && map[key] == 1), "{key}")
            }
            Acknowledged::Firing(tenant, id) => {
                assert!(firings.contains(&(*tenant, id.to_string())), "{id}")
            }
        }
    }
    assert!(lost > 0 && acknowledged.len() > 20, "the faults met no load");
    println!("{} changes, {} firings and {lost} lost runs", acknowledged.len(), firings.len());
}
