use serde_json::json;

use crate::rig::{Folder, finish, probe, wait_for};

#[test]
fn a_job_is_applied_fired_edited_paused_and_deleted() {
    let folder = Folder::new();
    let _server = folder.serve("--store memory");
    let manifest = "[[job]]\nname = '日 报%?#'\ngroup = 'etl'\nmodule = 'counter.wasm'\n\
                    trigger = [{ cron = '0 0 0 1 1 ? 2099', zone = 'Asia/Shanghai' }]";
    assert_eq!(folder.apply(manifest)["changes"].as_array().unwrap().len(), 3);
    assert_eq!(folder.apply(manifest), json!({"changes": [], "unchanged": 2}));
    let job = "'etl/日 报%?#'";

    let run = folder.json(&format!("job fire {job} --wait"));
    assert_eq!(
        (&run["result"], &run["module"], &run["trigger"]),
        (&json!(1), &json!("counter@1"), &json!(null))
    );
    assert_eq!(run["started_at"].as_str().unwrap().len(), "2027-01-01T00:00:00.000000Z".len());
    assert_eq!(folder.json(&format!("run show {}", run["id"].as_str().unwrap())), run);

    assert_eq!(folder.json(&format!("job fire {job} --wait --data count=40"))["result"], 41);
    let edit = format!(
        "job data {job} --set note=007 --set list=[1] --set long=123456789012345678901234567890"
    );
    assert_eq!(
        folder.json(&edit),
        json!({"count": 1, "note": "007", "list": [1], "long": "123456789012345678901234567890"})
    );
    assert_eq!(folder.json(&format!("job data {job} --unset note"))["note"], json!(null));

    let trigger_after = |verb| {
        folder.text(&format!("job {verb} {job}"));
        folder.json(&format!("job show {job}"))["triggers"][0].take()
    };
    assert_eq!(trigger_after("pause")["state"], "paused");
    let trigger = trigger_after("resume");
    assert_eq!(
        (&trigger["state"], &trigger["next_fire"]),
        (&json!("scheduled"), &json!("2098-12-31T16:00:00Z"))
    );
    let status = folder.json("status");
    assert_eq!([&status["jobs"], &status["triggers"], &status["runs"]["succeeded"]], [1, 1, 2]);

    folder.text(&format!("job delete {job}"));
    assert_eq!(folder.json("job list"), json!([]));
    assert_eq!(folder.json("run list --since 1h").as_array().unwrap().len(), 2);
}

#[test]
fn a_spinning_or_sleeping_run_is_interrupted_while_other_jobs_go_on() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let endless = "limits = { timeout = '1d', fuel = 9_000_000_000_000_000 }\ntrigger = [{ at = 2020-01-01 }]";
    let jobs = ["spin", "sleep", "stop-when-asked"];
    folder.apply(
        &(jobs.map(|job| probe(job, &format!("data.do = '{job}'\n{endless}"))).concat()
            + &probe("quick", "")),
    );
    let runs = jobs.map(|job| folder.wait_until_ready(job));
    folder.text("job fire quick --wait");
    assert_eq!(folder.json(&format!("run show {}", runs[2]))["progress"]["message"], "waiting");

    assert_eq!(folder.json("job interrupt spin"), json!({"runs": [runs[0]]}));
    folder.text(&format!("run interrupt {}", runs[1]));
    folder.text(&format!("run interrupt {}", runs[2]));
    let counts = jobs.map(|job| {
        folder.wait_for_run(job, "interrupted");
        folder.json(&format!("job data {job}"))["count"].take()
    });
    assert_eq!(counts, [json!(null), json!(null), json!(1)], "only a checkpoint is stored");
    assert!(folder.error(&format!("run interrupt {}", runs[0])).contains("already ended"));
}

#[test]
fn a_failed_firing_is_exit_code_1_and_guest_text_stays_text() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(
        &(probe("a", "description = \"\\u001b[2J\"")
            + "[[job]]\nname = 'b'\nmodule = 'command-p1.wasm'\nargs = [\"\\u001b[2J\"]"),
    );
    let failed = folder.run("job fire a --wait --data do=fail --json");
    assert_eq!(failed.code, 1);
    assert!(failed.json()["error"].as_str().unwrap().starts_with("asked to fail\n    at "));

    folder.text("job fire a --wait --data do=log");
    assert_eq!(folder.text("run logs 2"), "err\\u{1b}[2J\n[warn] warned\noutput\n");
    let shown = [
        folder.run("job fire b --wait").stdout,
        folder.text("job show a"),
        folder.text("run list"),
    ];
    folder.wait_for_log("trapped");
    for text in shown.into_iter().chain([folder.server_log()]) {
        assert!(!text.contains('\x1b'), "{text}");
    }
}

#[test]
fn lists_follow_their_pages() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let entry = |n| {
        format!(
            "[[job]]\nname = 'j{n}'\nmodule = 'counter.wasm'\ntrigger = [{{ at = 2020-01-01 }}]\n"
        )
    };
    folder.apply(&(0..1200).map(entry).collect::<String>());
    wait_for("every run", || (folder.json("status")["runs"]["succeeded"] == 1200).then_some(()));
    assert_eq!(folder.json("job list").as_array().unwrap().len(), 1200);
    let runs = folder.json("run list --limit 1100");
    let ids: Vec<u64> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["id"].as_str().unwrap().parse().unwrap())
        .collect();
    assert_eq!(ids, (101..=1200).rev().collect::<Vec<_>>());
}

#[test]
fn a_command_finds_only_living_servers_and_never_guesses_between_them() {
    let folder = Folder::new();
    drop(folder.serve(""));
    assert!(folder.error("status").contains("no tickcell server"));

    let (first, second) = (folder.serve("--data-dir one"), folder.serve("--data-dir two"));
    let error = folder.error("status");
    assert!(error.contains(&first.url) && error.contains(&second.url), "{error}");
    assert_eq!(finish(folder.command("status").env("TICKCELL_URL", &first.url)).code, 0);
    let refused =
        finish(folder.command("status").env("TICKCELL_URL", &first.url).env("TICKCELL_TOKEN", "x"));
    assert!(refused.stderr.contains("401"), "{}", refused.stderr);
}
