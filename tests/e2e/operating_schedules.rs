//! Triggers, calendars, groups and whole manifests, by the command line and over HTTP.

use serde_json::{Value, json};

use crate::rig::{Folder, probe};

const FAR_OFF: &str = "trigger = [{ at = 2090-01-01 }]";

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> String {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_trigger_of_each_kind_is_added_and_then_rescheduled_paused_and_deleted() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&(probe("a", "") + &probe("b", "")));
    // That day is a Sunday.
    for (rule, next) in [
        ("--cron '0 30 2 * * ?' --zone asia/shanghai", json!("2089-12-31T18:30:00Z")),
        ("--every 10s --times 3", json!("2090-01-01T00:00:00Z")),
        ("--at 2090-02-03T04:05:06Z", json!("2090-02-03T04:05:06Z")),
        ("--calendar-interval '5 months'", json!("2090-01-01T00:00:00Z")),
        ("--daily 72m --from 08:00 --to 11:00 --days tue,fri", json!("2090-01-03T08:00:00Z")),
        ("--fixed-delay 30s", json!("2090-01-01T00:00:00Z")),
        ("--after b --on failure", json!(null)),
    ] {
        let start = if rule.starts_with("--a") { "" } else { "--start 2090-01-01" };
        folder.text(&format!("trigger add a --name t --replace {rule} {start}"));
        assert_eq!(folder.json("trigger show t")["next_fire"], next, "{rule}");
    }
    folder.text("trigger add b --name u --group other --at 2090-01-01");
    for (command, keys, states) in [
        ("pause t", "DEFAULT/t other/u", "paused scheduled"),
        ("resume t", "DEFAULT/t other/u", "scheduled scheduled"),
        ("delete t", "other/u", "scheduled"),
    ] {
        folder.text(&format!("trigger {command}"));
        let list = folder.json("trigger list");
        assert_eq!([column(&list, "key"), column(&list, "state")], [keys, states], "{command}");
    }
    assert_eq!(folder.json("trigger list --job a"), json!([]));
}

#[test]
fn a_refused_operation_says_why_once() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&(probe("a", FAR_OFF) + &probe("b", "trigger = [{ after = 'a' }]")));
    for (command, why) in [
        ("trigger add c --every 1h", "error: no job has the key \"DEFAULT/c\""),
        ("trigger add a --name a --every 1h", "error: DEFAULT/a exists, and differs"),
        ("trigger add a --every 1h --misfire skp", "--misfire: unknown value \"skp\""),
        ("trigger add a --every 1h --calendar x", "--calendar: no calendar named \"x\""),
        ("trigger add a --after b", "set each other off for ever"),
        ("trigger backfill a --from 2089-01-01", "from an earlier time to a later one"),
        ("trigger backfill b --from 2020-01-01", "has no times of its own"),
        ("calendar add x --weekly sta", "--weekly: \"sta\" is not a day"),
        ("job pause --group a/b", "a slash only separates"),
        ("run retry 9", "no run has the id 9"),
        ("clear", "add --force"),
    ] {
        let error = folder.error(command);
        assert_eq!(error.matches(why).count(), 1, "{command}: {error}");
    }
}

#[test]
fn a_backfill_fires_each_past_time_in_order_and_may_end_today() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&probe("a", ""));
    folder.text("calendar add weekends --weekly sat,sun");
    folder.text("trigger add a --name t --cron '0 0 3 * * ?' --calendar weekends --paused");
    folder.text("trigger backfill t --from 2021-01-01 --to 2021-01-04");
    folder.text("job fire a --wait");
    let times = column(&folder.json("run list"), "scheduled_at");
    let backfilled = " 2021-01-04T03:00:00.000000Z 2021-01-01T03:00:00.000000Z";
    assert!(times.ends_with(backfilled), "{times}");

    let today = &times[..10];
    folder.text(&format!("trigger backfill t --from {today} --to {today}"));
}

#[test]
fn triggers_follow_a_replaced_calendar_which_cannot_be_deleted_while_in_use() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&probe("a", ""));
    folder.text("calendar add base --annual 01-01");
    folder.text("calendar add office --base base --weekly mon");
    folder.text("trigger add a --name t --cron @daily --start 2090-01-01 --calendar office");
    assert_eq!(folder.json("trigger show t")["next_fire"], "2090-01-03T00:00:00Z");
    folder.text("calendar add base --annual 01-01,01-03 --replace");
    assert_eq!(folder.json("trigger show t")["next_fire"], "2090-01-04T00:00:00Z");

    assert_eq!(column(&folder.json("calendar list"), "name"), "base office");
    assert!(folder.error("calendar delete base").contains("in use by the calendar office"));
    assert!(folder.error("calendar delete office").contains("in use by the trigger DEFAULT/t"));
    for command in ["trigger delete t", "calendar delete office", "calendar delete base"] {
        folder.text(command);
    }
    assert_eq!(folder.text("calendar list"), "no calendars\n");
}

#[test]
fn a_paused_group_holds_what_is_added_to_it_even_after_a_restart() {
    let job = |group: &str, name| probe(name, &format!("group = '{group}'\n{FAR_OFF}"));
    let folder = Folder::new();
    for noun in ["job", "trigger"] {
        let server = folder.serve("");
        folder.text("clear --force");
        folder.apply(&(job("etl", "a") + &job("web", "a")));
        assert_eq!(folder.json(&format!("{noun} pause --group 'et*'"))["groups"], json!(["etl"]));
        drop(server);

        let _server = folder.serve("");
        let states = || column(&folder.json("trigger list"), "state");
        folder.apply(&job("etl", "b"));
        assert_eq!(states(), "paused paused scheduled", "{noun}");
        assert_eq!(folder.json("groups")[0][format!("{noun}s_paused")], true);
        folder.text(&format!("{noun} pause --all"));
        folder.apply(&job("zoo", "a"));
        folder.text(&format!("{noun} resume --group etl"));
        assert_eq!(states(), "scheduled scheduled paused paused", "{noun}");
        folder.text(&format!("{noun} resume --all"));
        assert!(!states().contains("paused"), "{noun}");
    }
}

#[test]
fn an_export_holds_declared_data_and_restores_all_that_clear_deleted() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&probe("a", &format!("data.count = 5\nretry.attempts = 2\n{FAR_OFF}")));
    folder.text("calendar add office --daily 22:00-23:30 --invert --zone Europe/Berlin");
    folder.text("trigger add a --group g --daily 1h --calendar office --paused --data n=1");
    folder.text("job fire a --wait");
    let exported = folder.text("export");
    folder.text("clear --force");
    assert_eq!(folder.json("export").to_string().matches("name").count(), 0);

    folder.apply(&exported);
    assert_eq!(folder.text("export"), exported);
    assert_eq!(folder.json("job data a"), json!({"count": 5}));
    assert_eq!(folder.apply(&exported)["changes"], json!([]));
}

#[test]
fn a_prune_deletes_only_its_own_and_needs_force_for_data_and_a_dry_run_nothing() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.write("other.toml", probe("other", ""));
    folder.text("apply other.toml");
    folder.apply(&(probe("kept", "") + &probe("used", "")));
    folder.text("job fire used --wait");
    folder.write("jobs.toml", probe("kept", "") + &probe("new", ""));
    let jobs = || column(&folder.json("job list"), "key").replace("DEFAULT/", "");

    assert!(folder.error("apply jobs.toml --prune").contains("would delete data"));
    let planned = folder.json("apply jobs.toml --prune --force --dry-run");
    assert_eq!(jobs(), "kept other used");
    assert_eq!(folder.json("apply jobs.toml --prune --force"), planned);
    assert_eq!(jobs(), "kept new other");
}

#[test]
fn a_retry_is_the_same_firing_with_the_same_data_until_it_succeeds() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&probe("a", "data.do = 'fail'"));
    let first = folder.run("--json job fire a --wait --data day=3").json();
    folder.text("job data a --set do=echo");
    folder.text("run retry 1");
    let second = folder.wait_for_run("a", "succeeded");
    assert_eq!((&second["firing"], &second["attempt"]), (&first["firing"], &json!(2)));
    assert_eq!(second["result"]["day"], 3);
    assert!(folder.error("run retry 1").contains("succeeded in run 2"));
}

#[test]
fn a_table_stays_in_line_where_a_last_cell_is_empty() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.apply(&(probe("a", "trigger = [{ after = 'b' }]") + &probe("b", FAR_OFF)));
    let table = folder.text("trigger list");
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(lines[0].find("NEXT FIRE"), lines[2].rfind("2090"), "{table}");
    assert!(lines[1].ends_with("scheduled"), "{table}");
}

#[test]
fn the_config_names_the_server_fills_its_context_and_can_hold_its_start() {
    for (line, is_delayed) in [("standby = true", false), ("start_delay = '1h'", true)] {
        let folder = Folder::new();
        folder.write("tickcell.toml", format!("name = 'night'\n{line}\n[context]\nregion = 'eu'"));
        let server = folder.serve("");
        let info = folder.json("status")["scheduler"].take();
        assert_eq!((&info["name"], &info["state"]), (&json!("night"), &json!("standby")));
        assert_eq!(info["starts_at"].is_string(), is_delayed);

        folder.apply(&probe("a", "data.do = 'tenant-context'"));
        folder.text("context --set n=1");
        folder.text("job fire a");
        assert!(folder.text("start --delay 2h").starts_with("standby until"));
        assert_eq!(folder.json("status")["waiting"], 1);
        assert_eq!(folder.text("start"), "started\n");
        let run = folder.wait_for_run("a", "succeeded");
        assert_eq!(run["result"], json!({"n": 1, "region": "eu"}));
        assert_eq!(folder.text("standby"), "standby\n");
        folder.text("shutdown");
        assert_eq!(server.exit_code(), Some(0));
    }
}

#[test]
fn a_shutdown_waits_for_live_runs_unless_it_is_to_be_now() {
    let folder = Folder::new();
    folder.write("tickcell.toml", "shutdown_grace = '1h'");
    let server = folder.serve("");
    folder.apply(&probe("a", "data.do = 'sleep-until-recovered'"));
    folder.text("job fire a");
    folder.wait_until_ready("a");
    folder.text("shutdown");
    let status = folder.json("status");
    assert_eq!(
        (&status["scheduler"]["state"], &status["running"]),
        (&json!("shutting_down"), &json!(1))
    );
    folder.text("shutdown --now");
    assert_eq!(server.exit_code(), Some(0));

    let _server = folder.serve("");
    assert_eq!(folder.wait_for_run("a", "succeeded")["recovering"], true);
}

#[tokio::test]
async fn the_operations_take_plain_json_over_http() {
    let folder = Folder::new();
    let server = folder.serve("");
    folder.apply(&probe("a", ""));
    let token = std::fs::read_to_string(folder.path("tickcell-data/operator.token")).unwrap();
    let client = crate::rig::http();
    let trigger = r#"{"job": "a", "cron": "@daily", "calendar": "c", "paused": true}"#;
    let range = r#"{"from": "2021-01-01T00:00:00Z", "to": "2021-01-02T00:00:00Z"}"#;
    for (route, body, status, part) in [
        ("POST ../../scheduler/standby", "", 200, r#""state":"standby""#),
        ("POST ../../scheduler/start", r#"{"delay": "1h"}"#, 200, r#""starts_at":"2"#),
        ("POST calendars", r#"{"name": "c", "weekly": ["sun"]}"#, 200, r#""name":"c""#),
        ("PUT calendars/c", r#"{"weekly": ["sat"]}"#, 200, "sat"),
        ("PUT triggers/g/t", trigger, 200, r#""state":"paused""#),
        ("PUT triggers/g/t", trigger, 200, r#""key":"g/t""#),
        ("POST triggers", r#"{"job": "a", "every": "soon"}"#, 422, "/every"),
        ("POST triggers", r#"{"every": "1h"}"#, 422, "job"),
        ("GET triggers?group=g*&name=t", "", 200, r#""key":"g/t""#),
        ("POST triggers/g/t/backfill", range, 200, r#"{"times":["2021-01-01T00:00:00Z"]}"#),
        ("POST triggers/resume", r#"{"group": "*"}"#, 200, r#"{"groups":["g"],"changed":1}"#),
        ("POST jobs/pause", r#"{"group": "later"}"#, 200, r#""changed":0"#),
        ("GET groups", "", 200, r#""name":"later""#),
        ("DELETE calendars/c", "", 409, "in use"),
        ("DELETE triggers/g/t", "", 204, ""),
        ("GET triggers/g/t", "", 404, "no trigger"),
        ("PATCH context", r#"{"n": 1}"#, 200, r#"{"n":1}"#),
        (r#"GET events?filter={"events":["x"]}"#, "", 422, "unknown value"),
        ("POST clear", "", 204, ""),
        ("POST ../../scheduler/shutdown", "", 202, ""),
    ] {
        let (method, path) = route.split_once(' ').unwrap();
        let url = format!("{}/api/v1/tenants/default/{path}", server.url);
        let request = client.request(method.parse().unwrap(), url).bearer_auth(token.trim());
        let response = request.body(body).send().await.unwrap();
        let (found, text) = (response.status().as_u16(), response.text().await.unwrap());
        assert!(found == status && text.contains(part), "{route}: {found} {text}");
    }
}
