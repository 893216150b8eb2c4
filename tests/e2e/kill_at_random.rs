//! Promises 1 to 4 together, through twenty crashes under load.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::Value;
use tickcell_host::Clock;
use tickcell_model::Timestamp;

use crate::rig::{Folder, wait_for};

const KILLS: usize = 20;
const INTERVAL: Duration = Duration::from_millis(100);

pub(crate) const JOB_KINDS: [&str; 5] = [
    "module = 'counter.wasm'",
    "module = 'counter.wasm'\noverlap = 'allow'",
    "module = 'command-p1.wasm'\nstdout = 'reply'",
    "module = 'probe.wasm'\ndata = { do = 'sleep', millis = 70 }",
    "module = 'probe.wasm'\ndata = { do = 'sleep', millis = 130 }\noverlap = 'allow'",
];

fn jobs() -> Vec<(String, &'static str)> {
    (0..20).map(|index| (format!("job{index}"), JOB_KINDS[index % JOB_KINDS.len()])).collect()
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// For a job that fired every `INTERVAL`, and has no run left. Returns its firings.
pub(crate) fn check_job(name: &str, ask: impl Fn(&str) -> Value) -> Vec<String> {
    let runs = ask(&format!("run list --job {name} --limit 1000000"));
    let runs = runs.as_array().unwrap();
    let succeeded: Vec<&Value> = runs.iter().filter(|run| run["state"] == "succeeded").collect();
    let job = ask(&format!("job show {name}"));
    assert_eq!(job["data"]["count"], succeeded.len(), "{name}");
    assert_eq!(job["runs"]["succeeded"], succeeded.len(), "{name}");
    let mut times = succeeded.iter().filter(|run| !run["trigger"].is_null());
    let mut seen = BTreeSet::new();
    assert!(times.all(|run| seen.insert(time(&run["scheduled_at"]))), "{name}");
    let distinct: BTreeSet<String> =
        succeeded.iter().map(|run| run["firing"].to_string()).collect();
    assert_eq!(distinct.len(), succeeded.len(), "{name}");

    // Each time belongs to one firing, and none is missing between the first and the last.
    let mut by_time = BTreeMap::new();
    for run in runs.iter().filter(|run| !run["trigger"].is_null()) {
        let scheduled = time(&run["scheduled_at"]);
        assert!(run["started_at"].is_null() || time(&run["started_at"]) >= scheduled);
        assert!(scheduled < Clock::System.now(), "{name} at {scheduled}");
        for index in 0..run["skipped"]["count"].as_u64().unwrap_or(1) {
            let owner =
                by_time.entry(scheduled + INTERVAL * index as u32).or_insert(&run["firing"]);
            assert_eq!(*owner, &run["firing"], "{name} at {scheduled}");
        }
    }
    assert!(by_time.keys().zip(by_time.keys().skip(1)).all(|(a, b)| *a + INTERVAL == *b), "{name}");
    runs.iter().map(|run| run["firing"].to_string()).collect()
}

#[test]
fn each_counter_equals_its_successful_runs_and_no_time_succeeds_twice() {
    let folder = Folder::new();
    let mut server = folder.serve("");
    let entry = |(name, lines)| {
        format!("[[job]]\nname = '{name}'\n{lines}\ntrigger = [{{ every = '100ms' }}]\n")
    };
    folder.apply(&jobs().into_iter().map(entry).collect::<String>());

    let mut random = fastrand::Rng::with_seed(20);
    let mut acknowledged = Vec::new();
    for kill in 0..KILLS {
        if kill % 2 == 0 {
            acknowledged.push(folder.json("job fire job3")["firing"].to_string());
        }
        // The moment is the point here, and nothing is expected to have happened by then.
        std::thread::sleep(Duration::from_millis(random.u64(0..300)));
        drop(server);
        server = folder.serve("");
    }

    let is_settled = || {
        let status = folder.json("status");
        (status["running"] == 0 && status["waiting"] == 0).then_some(())
    };
    // A pause would hold the recovered firings, so the triggers are taken away instead.
    folder.apply(
        &jobs()
            .iter()
            .map(|(name, lines)| format!("[[job]]\nname = '{name}'\n{lines}\n"))
            .collect::<String>(),
    );
    wait_for("the last runs", is_settled);

    let mut firings = BTreeSet::new();
    for (name, _) in jobs() {
        firings.extend(check_job(&name, |line| folder.json(line)));
    }
    assert!(acknowledged.iter().all(|firing| firings.contains(firing)));
    assert!(folder.json("status")["runs"]["lost"].as_u64() > Some(0), "no kill met a run");
}
