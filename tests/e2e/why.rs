use serde_json::json;

use crate::rig::{Folder, probe, wait_for};

#[test]
fn why_names_the_failure_the_blocker_the_pause_and_the_standby() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let stuck = probe("stuck", "data.do = 'sleep'\ntrigger = [{ every = '50ms' }]");
    folder.apply(&(probe("broken", "data.do = 'fail'") + &stuck));
    let why = |line: &str| folder.json(&format!("job why {line}"));

    let failed = folder.run("--json job fire broken --wait").json();
    for line in
        ["broken".into(), format!("broken --at {}", failed["scheduled_at"].as_str().unwrap())]
    {
        assert_eq!((&why(&line)["reason"], &why(&line)["run"]), (&json!("failed"), &failed["id"]));
        assert!(folder.text(&format!("job why {line}")).contains("asked to fail"));
    }

    let blocker = folder.wait_until_ready("stuck");
    let blocked =
        wait_for("a time to wait", || Some(why("stuck")).filter(|it| it["reason"] == "blocked"));
    assert_eq!(blocked["run"], blocker);

    folder.text("job pause stuck");
    assert!(folder.text("job why stuck").starts_with("It was paused by operator at "));
    folder.text("standby");
    assert_eq!(why("broken")["reason"], "standby");
    assert!(folder.error("job why brocken").contains("did you mean \"DEFAULT/broken\"?"));
}

#[test]
fn a_misfired_time_is_found_in_the_history_with_the_run_that_was_in_its_way() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let trigger = "trigger = [{ every = '100ms', misfire = 'skip', misfire_threshold = '200ms' }]";
    folder.apply(&probe("slow", &format!("data = {{ do = 'sleep', millis = 1000 }}\n{trigger}")));
    let missed = folder.wait_for_run("slow", "skipped");
    let why =
        folder.json(&format!("job why slow --at {}", missed["scheduled_at"].as_str().unwrap()));
    assert_eq!((&why["reason"], &why["run"]), (&json!("misfired"), &missed["id"]));
    assert!(why["answer"].as_str().unwrap().ends_with("was still running at that time."), "{why}");
}

#[tokio::test]
async fn a_run_knows_its_attempts_its_children_and_what_it_changed() {
    let folder = Folder::new();
    let (server, token) = (folder.serve(""), folder.operator_token());
    let child = probe("child", "trigger = [{ after = 'a', on = 'any' }]");
    folder.apply(
        &(probe("a", "data.do = 'fail'\nretry = { attempts = 2, backoff = '1ms' }") + &child),
    );
    let last = folder.run("--json job fire a --wait").json();
    let child = folder.wait_for_run("child", "succeeded");
    assert_eq!(child["parent"]["run_id"], last["id"]);
    assert_eq!(child["changes"], json!([{ "key": "count", "from": "null", "to": "1" }]));

    let relatives = server.call(&token, "GET runs/1/relatives", "").await.1;
    let ids = |list: &str| {
        Vec::from_iter(relatives[list].as_array().unwrap().iter().map(|run| &run["id"]))
    };
    assert_eq!(
        (ids("attempts"), ids("children")),
        (vec![&json!("1"), &last["id"]], vec![&child["id"]])
    );

    folder.text("job data a --set do=sleep-until-recovered");
    folder.text("job fire a");
    let live = folder.json(&format!("run show {}", folder.wait_until_ready("a")));
    assert_eq!(live["changes"][1], json!({ "key": "step", "from": "null", "to": "1" }));
    assert!(live["peak_memory"].as_u64() > Some(0) && live["limits"]["memory"] == "128MiB");
}

#[test]
fn a_failure_is_hidden_neither_by_a_later_skip_nor_by_its_jobs_end() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let skipping =
        "overlap = 'skip'\nlimits.timeout = '1s'\ntrigger = [{ every = '200ms', times = 2 }]";
    let once = "durable = false\ndata.do = 'panic'\ntrigger = [{ at = 2000-01-01 }]";
    folder
        .apply(&(probe("slow", &format!("data.do = 'sleep'\n{skipping}")) + &probe("once", once)));
    for (job, state, words) in
        [("slow", "timed_out", "past its limit"), ("once", "trapped", "asked to panic")]
    {
        folder.wait_for_run(job, state);
        let why = folder.json(&format!("job why {job}"));
        assert!(
            why["reason"] == "failed" && why["answer"].as_str().unwrap().contains(words),
            "{why}"
        );
    }
}
