use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use serde_json::Value;

use crate::rig::{Folder, in_repository, probe};

/// Returns once it follows. It ends with its server.
fn follow(folder: &Folder, options: &str) -> Child {
    let mut command = folder.command(&format!("events {options}"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let note = BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert!(note.contains("following events"), "{note}");
    child
}

fn printed(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The log of a server with that config, whose jobs have each been fired once.
fn log_of(config: &str, jobs: &[(&str, &str)]) -> String {
    let folder = Folder::new();
    fs::create_dir(folder.path("etc")).unwrap();
    let plugin = in_repository("tests/guests/probe-plugin.wasm");
    fs::copy(plugin, folder.path("etc/audit.wasm")).unwrap();
    folder.write("etc/tickcell.toml", config);
    let server = folder.serve("--config etc/tickcell.toml");
    let entry = |(group, name): &(&str, &str)| probe(name, &format!("group = '{group}'"));
    folder.apply(&jobs.iter().map(entry).collect::<String>());
    for (group, name) in jobs {
        folder.run(&format!("job fire {group}/{name} --wait"));
    }
    folder.text("shutdown");
    assert_eq!(server.exit_code(), Some(0));
    folder.server_log()
}

#[track_caller]
fn assert_in_order(log: &str, parts: &[&str]) {
    parts.iter().fold(log, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in:\n{log}")).1
    });
}

#[test]
fn events_stream_as_filtered_until_a_count_or_the_shutdown() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let all = follow(&folder, "--json");
    let one = follow(&folder, "--event run_finished,run_vetoed --job 'etl/*' --count 1");
    folder.apply(&(probe("a", "") + &probe("b", "group = 'etl'\ndata.do = 'fail'")));
    folder.text("job fire a --wait");
    folder.run("job fire etl/b --wait");
    let line = printed(one);
    assert!(line.ends_with("Z run_finished: job etl/b, run 2 failed, asked to fail\n"), "{line}");

    folder.text("shutdown");
    let events: Vec<Value> = printed(all).lines().map(|line| line.parse().unwrap()).collect();
    let finished = events.iter().find(|event| event["event"] == "run_finished").unwrap();
    assert_eq!(finished["run"]["state"], "succeeded");
    assert_eq!(events.last().unwrap()["event"], "scheduler_shut_down");
}

#[test]
fn a_wasm_plugin_from_the_config_goes_through_its_life_cycle_within_its_match_and_limits() {
    let config = "[[plugin]]\nmodule = 'audit.wasm'\nconfig = { level = 'all' }\n\
        limits.fuel = 5_000_000\nmatch.job.not.name = 'unseen'";
    let log = log_of(config, &[("veto", "ask"), ("veto", "unseen"), ("event", "spin")]);
    assert_in_order(
        &log,
        &[
            r#"audit: initialize {"level":"all"}"#,
            r"audit: start\u{1b}[2J",
            "audit: job_added veto/ask",
            "audit: run_vetoed veto/ask",
            "the plugin audit failed on run_finished: it used all of its 5_000_000 fuel",
            "audit: initialize",
            "audit: trigger_completed event/spin",
            "audit: goodbye",
        ],
    );
    assert_eq!((log.matches("audit: start").count(), log.matches("unseen").count()), (1, 0));
}

#[test]
fn the_history_log_writes_its_default_messages_or_those_it_is_given() {
    let log = log_of("[[plugin]]\nuse = 'history-log'", &[("etl", "a")]);
    assert_in_order(
        &log,
        &[
            "trigger (manual) fired job etl/a for 2",
            "job etl/a is starting run 1, attempt 1",
            "job etl/a ended run 1 as succeeded",
            "trigger (manual) completed firing",
        ],
    );

    let config = "[[plugin]]\nuse = 'history-log'\nof = ['jobs']\nmatch.job.group = 'etl'\n\
        messages = { run_starting = '', job_added = 'new: {job} {run}', run_finished = '{job}={state}' }";
    let log = log_of(config, &[("etl", "a"), ("web", "b")]);
    assert_in_order(&log, &["new: etl/a -", "etl/a=succeeded"]);
    assert!(["fired", "starting run", "web/b"].iter().all(|part| !log.contains(part)), "{log}");
}

#[test]
fn a_faulty_plugin_table_is_refused_by_line_and_key() {
    let folder = Folder::new();
    for (lines, why) in [
        ("use = 'history-log'\nmessages.run_finished = '{jbo}'", "no field is named \"jbo\""),
        ("use = 'history-log'\nmatch.events = ['run_finishd']", "did you mean \"run_finished\"?"),
        ("module = 'probe.wasm'\nconfg = {}", "tickcell.toml:3: plugin.confg: unknown key"),
        ("module = 'probe.wasm'", "probe.wasm: this is not a plugin"),
    ] {
        folder.write("tickcell.toml", format!("[[plugin]]\n{lines}"));
        let error = folder.error("check tickcell.toml");
        assert!(error.contains(why), "{error}");
    }
}
