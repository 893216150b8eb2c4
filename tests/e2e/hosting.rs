//! An operator, and a stranger with a home of their own who has only a token.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    os::unix::fs::PermissionsExt,
    process::Stdio,
    time::Duration,
};

use serde_json::{Value, json};
use tickcell_model::Timestamp;

use crate::rig::{Finished, Folder, Server, finish, wait_for};

fn with_stdin(folder: &Folder, line: &str, stdin: &str) -> Finished {
    folder.write("stdin", stdin);
    finish(folder.command(line).stdin(File::open(folder.path("stdin")).unwrap()))
}

fn logged_in(server: &Server, token: &str) -> Folder {
    let stranger = Folder::new();
    let login = with_stdin(&stranger, &format!("login {}", server.url), &format!("{token}\r\n"));
    assert_eq!(login.code, 0, "{}", login.stderr);
    stranger
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

#[test]
fn a_stranger_deploys_with_a_token_until_the_tenant_is_deleted() {
    let operator = Folder::new();
    let server = operator.serve("");
    let token = operator.tenant("acme --zone Europe/Berlin --quota jobs=1");
    let stranger = logged_in(&server, &token);
    let saved = stranger.path(".config/tickcell/login.json");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert_eq!(with_stdin(&stranger, "secret set KEY", "hush\n").code, 0);
    let deployed = stranger.text("deploy counter.wasm --cron '0 9 29 2 *' --secret KEY");
    assert!(deployed.contains("02-29 09:00:00 +01:00 Europe/Berlin"), "{deployed}");
    assert_eq!(stranger.json("job fire counter --wait")["result"], 1);
    for (line, why) in [
        ("deploy counter.wasm --name second", "quotas.jobs"),
        ("deploy counter.wasm --allow-http https://api.example.com", "api.example.com"),
        ("tenant set --quota jobs=2", "the operator's token"),
        ("status --tenant default", "knows no other"),
    ] {
        let error = stranger.error(line);
        assert!(error.contains(why), "{line}: {error}");
    }
    assert_eq!(column(&stranger.json("module list"), "name"), ["counter"]);
    operator.text("tenant set acme --reset quotas.jobs");
    stranger.text("deploy counter.wasm --name second");
    assert_eq!(
        operator
            .json("tenant usage acme")
            .as_array()
            .unwrap()
            .iter()
            .map(|hour| hour["runs"].as_u64().unwrap())
            .sum::<u64>(),
        1
    );
    let audit = stranger.json("audit --limit 4");
    assert_eq!(column(&audit, "action"), ["apply", "module upload", "tenant set", "job fire"]);
    assert_eq!(audit[2]["who"], "operator");

    operator.text("tenant suspend acme");
    assert!(stranger.error("job fire counter").contains("suspended"));
    assert!(stranger.text("status").contains("suspended"));
    operator.text("tenant resume acme");
    assert_eq!(stranger.json("job fire counter --wait")["result"], 2);

    assert!(operator.error("tenant delete acme").contains("2 jobs"));
    operator.text("tenant delete acme --force");
    assert_eq!(column(&operator.json("tenant list"), "name"), ["default"]);
    // A new tenant of the same name inherits nothing.
    operator.text("tenant create acme");
    assert!(stranger.error("status").contains("not valid"));
    assert_eq!(operator.json("run list --tenant acme"), json!([]));
    stranger.text("logout");
    assert!(!saved.exists() && stranger.error("status").contains("tickcell login"));
}

#[test]
fn a_rollback_moves_the_jobs_that_are_not_pinned() {
    let folder = Folder::new();
    let _server = folder.serve("");
    let upload =
        |file: &str| folder.json(&format!("module upload {file}.wasm --name m"))["version"].take();
    assert_eq!(["counter", "command-p1", "command-p1"].map(upload), [1, 2, 2]);
    folder.apply("job = [{ name = 'newest', module = 'm' }, { name = 'pinned', module = 'm@2' }]");
    folder.text("module rollback m");
    let run = folder.json("job fire newest --wait");
    assert_eq!((&run["module"], &run["result"]), (&json!("m@3"), &json!(1)));
    assert_eq!(folder.run("job fire pinned --wait --json").json()["module"], "m@2");

    assert!(folder.error("module delete m@2").contains("DEFAULT/pinned"));
    assert!(folder.error("module delete m").contains("in use"));
    folder.text("clear --force");
    folder.text("module delete m");
    assert_eq!(folder.json("module list"), json!([]));
}

#[test]
fn a_token_is_stored_hashed_and_makes_none_that_outlives_it() {
    let operator = Folder::new();
    let server = operator.serve("");
    let token = operator.token("--expires 1h");
    let stranger = logged_in(&server, &token);
    let expiry =
        |token: &Value| token["expires_at"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let own = expiry(&stranger.json("token list")[0]);
    assert!(
        expiry(&stranger.json("token create --expires 1000d")) < own + Duration::from_secs(600)
    );

    let brief = stranger.token("--expires 1ms");
    wait_for("the token to expire", || {
        finish(stranger.command("status").env("TICKCELL_TOKEN", &brief))
            .stderr
            .contains("expired at")
            .then_some(())
    });
    let files = ["journal", "tickcell"].map(|name| format!("tickcell-data/{name}.redb"));
    let store = files.map(|file| fs::read(operator.path(&file)).unwrap()).concat();
    let kept = [
        String::from_utf8_lossy(&store).into(),
        stranger.text("token list --json"),
        stranger.text("audit"),
        operator.server_log(),
    ];
    assert!(!kept.iter().any(|text| text.contains(token.rsplit('_').next().unwrap())));
}

#[test]
fn a_revoked_tokens_stream_of_events_ends_with_nothing_more() {
    let operator = Folder::new();
    let server = operator.serve("");
    operator.text("deploy counter.wasm");
    let token = operator.json("token create --role view");
    let stranger = logged_in(&server, token["token"].as_str().unwrap());
    let mut events = stranger
        .command("events --event run_finished")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stderr, mut said) = (BufReader::new(events.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut said).unwrap();

    operator.text(&format!("token revoke {}", token["id"].as_str().unwrap()));
    operator.text("job fire counter --wait");
    wait_for("the stream to end", || events.try_wait().unwrap());
    stderr.read_to_string(&mut said).unwrap();
    let ended = events.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stdout), (Some(1), Vec::new()));
    assert!(said.contains("following") && said.contains("revoked"), "{said}");
}

#[test]
fn following_a_log_prints_each_line_once_until_the_run_ends() {
    let folder = Folder::new();
    let _server = folder.serve("");
    folder.text("deploy probe.wasm --data do=sleep");
    folder.text("job fire probe");
    let id = folder.wait_until_ready("probe");
    let mut follow =
        folder.command(&format!("run logs --follow {id}")).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut log) = (BufReader::new(follow.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut log).unwrap();
    assert_eq!((&*log, follow.try_wait().unwrap()), ("ready\n", None));
    folder.text("job interrupt probe");
    stdout.read_to_string(&mut log).unwrap();
    assert!(follow.wait().unwrap().success());
    assert_eq!(log, folder.text(&format!("run logs {id}")));
}

#[test]
fn each_start_sets_what_the_config_says_of_a_tenant_and_leaves_the_rest() {
    let folder = Folder::new();
    fs::create_dir(folder.path("reports")).unwrap();
    folder
        .write("tickcell.toml", "[tenant.acme]\nquotas.jobs = 5\nmounts.reports.path = 'reports'");
    let server = folder.serve("");
    folder.text("tenant set acme --quota jobs=6 --quota running=7");
    drop(server);
    let server = folder.serve("");
    let settings = folder.json("tenant show acme")["settings"].take();
    assert_eq!([&settings["quotas"]["jobs"], &settings["quotas"]["running"]], [5, 7]);
    assert!(settings["mounts"]["reports"]["path"].as_str().unwrap().ends_with("/reports"));
    let shown = logged_in(&server, &folder.token("--tenant acme")).text("tenant show");
    assert!(shown.contains("reports (read-only)\n"), "{shown}");
}

#[test]
fn a_config_that_could_host_nobody_is_refused_with_its_key() {
    let folder = Folder::new();
    for (config, why) in [
        ("client_timeout = '0s'", "client_timeout: nothing can keep"),
        ("max_memory = 2048", "max_memory: nothing can keep"),
        ("compile.memory = 0", "compile.memory: nothing can keep"),
        ("compile.timeout = '0s'", "compile.timeout: nothing can keep"),
        ("[tenant.Acme]", "small letters"),
        ("tenant.acme.quotas.job = 1", "did you mean \"jobs\"?"),
    ] {
        folder.write("tickcell.toml", config);
        let error = folder.error("check tickcell.toml");
        assert!(error.contains("tickcell.toml:1: ") && error.contains(why), "{error}");
    }
}
