use std::{fs, os::unix::fs::PermissionsExt};

use crate::rig::{Folder, probe};

const VIEWS: [&str; 8] = [
    "export",
    "job list",
    "trigger list",
    "job data a",
    "run list",
    "run logs 1",
    "module list",
    "audit",
];

#[test]
fn a_restored_backup_has_the_same_jobs_data_history_and_next_times() {
    let folder = Folder::new();
    let server = folder.serve("");
    let token = folder.tenant("acme");
    folder.set_secret("KEY", "hush");
    folder
        .apply(&probe("a", "data.do = 'log'\nsecrets = ['KEY']\ntrigger = [{ cron = '@yearly' }]"));
    folder.text("job fire a --wait");
    let before = VIEWS.map(|view| folder.json(view));
    folder.text("backup all.backup");
    assert_eq!(fs::metadata(folder.path("all.backup")).unwrap().permissions().mode() & 0o77, 0);
    folder.text("job delete a");
    drop(server);

    assert!(folder.run("restore all.backup --data-dir restored").stderr.contains("secrets.key"));
    let server = folder.serve("--data-dir restored");
    assert_eq!(VIEWS.map(|view| folder.json(view)), before);
    assert!(folder.run("job fire a --wait").stdout.contains("under another key"));
    drop(server);

    fs::copy(folder.path("tickcell-data/secrets.key"), folder.path("restored/secrets.key"))
        .unwrap();
    let _server = folder.serve("--data-dir restored");
    folder.text("job fire a --wait");
    assert_eq!(folder.json("job data a")["count"], 2);
    let as_tenant = |line| folder.command(line).env("TICKCELL_TOKEN", &token).output().unwrap();
    assert!(as_tenant("status").status.success() && !as_tenant("backup theirs").status.success());
    assert!(!folder.path("theirs").exists());
}

#[test]
fn under_load_each_counter_in_a_backup_equals_its_successful_runs() {
    let folder = Folder::new();
    let server = folder.serve("");
    let jobs = (0..10).map(|index| probe(&format!("j{index}"), "trigger = [{ every = '5ms' }]"));
    folder.apply(&jobs.collect::<String>());
    folder.wait_for_run("j9", "succeeded");
    folder.text("backup all.backup");
    drop(server);

    folder.text("restore all.backup --data-dir restored");
    folder.write("tickcell.toml", "standby = true");
    let _server = folder.serve("--data-dir restored");
    for job in (0..10).map(|index| folder.json(&format!("job show j{index}"))) {
        assert_eq!(job["data"]["count"].as_u64().unwrap_or(0), job["runs"]["succeeded"]);
    }
}

#[test]
fn a_damaged_backup_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&probe("a", ""));
    folder.text("backup all.backup");
    let whole = fs::read(folder.path("all.backup")).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    let end = whole.len() - 1;

    for (damaged, why) in [
        (Vec::new(), "not a backup"),
        (flipped(0), "not a backup"),
        (flipped(18), "damaged"),
        (flipped(end / 2), "damaged"),
        (flipped(end), "damaged"),
        (whole[..20].into(), "damaged"),
        (whole[..end].into(), "damaged"),
        ([&whole[..], b"\n"].concat(), "damaged"),
    ] {
        folder.write("bad.backup", damaged);
        assert!(folder.error("restore bad.backup --data-dir restored").contains(why));
        assert!(!folder.path("restored").exists());
    }
    assert!(folder.error("restore all.backup --data-dir tickcell-data").contains("holds a store"));
    assert_eq!(folder.json("status")["jobs"], 1);
}
