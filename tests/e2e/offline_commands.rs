use serde_json::json;

use crate::rig::{Folder, in_repository};

#[test]
fn exec_runs_each_kind_of_guest_and_shows_its_data() {
    let folder = Folder::new();
    for guest in
        ["counter.wasm", "command-p1.wasm --stdout reply", "command-p2.wasm --stdout reply"]
    {
        let run = folder.json(&format!("exec {guest} --data count=9007199254740992"));
        assert_eq!(run["data"], json!({"count": 9_007_199_254_740_993u64}), "{guest}");
        assert_eq!(run["state"], "succeeded");
    }
    let echoed = folder.run("exec command-p1.wasm --env A=b -- print hello");
    assert_eq!((echoed.code, &*echoed.stderr), (0, "hello\n"));
    assert!(
        echoed.stdout.contains(" of 100_000_000_000\n") && echoed.stdout.contains(" of 128MiB\n")
    );
}

#[test]
fn exec_reports_each_limit_as_an_outcome() {
    let folder = Folder::new();
    for (options, state) in [
        ("--data do=spin --fuel 1_000_000", "out_of_fuel"),
        ("--data do=sleep --timeout 20ms", "timed_out"),
        ("--data do=allocate --data mib=20 --memory 16MiB", "out_of_memory"),
        ("--data do=panic", "trapped"),
    ] {
        let run = folder.run(&format!("exec probe.wasm --json {options}"));
        assert_eq!(
            (run.code, &run.json()["state"], &run.json()["data"]["count"]),
            (1, &json!(state), &json!(null))
        );
    }
    assert!(folder.error("exec probe.wasm --memory 12").contains("--memory: 12B is out of range"));
}

#[test]
fn next_shows_times_strictly_after_the_one_given() {
    let folder = Folder::new();
    let times = folder
        .json("next '0 0 12 ? * 6L' --zone Europe/Berlin --after 2027-02-26T11:00:00Z --count 2");
    assert_eq!(times, json!(["2027-03-26T11:00:00Z", "2027-04-30T10:00:00Z"]));
    assert_eq!(folder.json("next '0 0 0 30 2 ?'"), json!([]));
    assert!(folder.error("next '-1 0 0 * * ?'").contains("the second field"));

    folder.write(
        "jobs.toml",
        "[[job]]\nname = 'a'\nmodule = 'unbuilt.wasm'\ntrigger = [
        { name = 'past', at = 2001-01-01 },
        { name = 'hourly', every = '1h', start = 2002-01-01T00:30:00Z, times = 3 }]",
    );
    let expected = json!({"DEFAULT/past": [], "DEFAULT/hourly": ["2002-01-01T01:30:00Z", "2002-01-01T02:30:00Z"]});
    assert_eq!(folder.json("next --file jobs.toml --after 2002-01-01T01:00:00Z"), expected);
}

#[test]
fn check_takes_a_manifest_a_config_or_a_module() {
    let folder = Folder::new();
    for file in ["jobs.toml", "tickcell.toml"] {
        let path = in_repository("examples/quickstart").join(file);
        assert_eq!(
            folder.json(&format!("check '{}'", path.display())),
            json!({"jobs": 1, "triggers": 1, "modules": 1})
        );
    }
    assert_eq!(folder.json("check probe.wasm")["modules"], 1);
    folder.write("probe.wasm", "<html>");
    assert!(folder.error("check probe.wasm").contains("probe.wasm: this is not a Wasm binary"));
}
