//! HTTP, secrets and folders. Every request is to a server that the test has started on loopback.

use std::{fs, os::unix::fs::symlink};

use rustls::{ServerConfig, pki_types::PrivateKeyDer};
use serde_json::{Value, json};

use crate::{
    hostile_guests::{assert_ends, prowlers_folder},
    rig::{Folder, finish, in_repository, wait_for},
    site::Site,
};

const SECRET: &str = "hunter2-hunter2";

/// The run and its log.
fn exec(folder: &Folder, options: &str, variables: &[(&str, &str)]) -> (Value, String) {
    let mut command = folder.command(&format!("--json exec prowler.wasm {options}"));
    let finished = finish(command.envs(variables.iter().copied()));
    (finished.json(), finished.stderr)
}

#[test]
fn a_request_carries_its_secret_and_its_body_and_follows_no_redirect() {
    let site = Site::start(None, |head, body| match head.starts_with("GET") {
        true => ("302 Found\r\nlocation: /next", String::new()),
        false => ("200 OK", body.len().to_string()),
    });
    let (folder, url) = (prowlers_folder(), &site.url);
    let fetch = format!(
        "--data do=fetch --data url={url} --allow-http {url} --allow-network 127.0.0.1 --secret KEY"
    );
    for (post, expected) in [(0, json!([302, ""])), (300_000, json!([200, "300000"]))] {
        let (run, log) = exec(&folder, &format!("{fetch} --data post={post}"), &[("KEY", SECRET)]);
        assert_eq!(run["result"], expected, "{run} {log}");
        let requests: Vec<_> = site.requests.try_iter().collect();
        assert!(requests.len() == 1 && requests[0].contains(SECRET), "{requests:?}");
    }
}

#[test]
fn https_reaches_only_a_server_whose_certificate_is_trusted_and_is_for_that_host() {
    let folder = prowlers_folder();
    for (name, is_trusted, expected) in [
        ("127.0.0.1", true, "succeeded"),
        ("127.0.0.1", false, "failed"),
        ("other.test", true, "failed"),
    ] {
        let [own, other] = [name, "root.test"]
            .map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
        folder.write("roots.pem", if is_trusted { own.cert.pem() } else { other.cert.pem() });
        let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
        let config = ServerConfig::builder_with_provider(tickcell_host::egress::crypto())
            .with_safe_default_protocol_versions()
            .and_then(|config| {
                config.with_no_client_auth().with_single_cert(vec![own.cert.der().clone()], key)
            });
        let site = Site::start(Some(config.unwrap().into()), |_, _| ("200 OK", "hello".into()));
        let url = &site.url;
        let fetch = format!(
            "--data do=fetch --data url={url} --allow-http {url} --allow-network 127.0.0.1"
        );
        let (run, log) = exec(&folder, &fetch, &[("SSL_CERT_FILE", "roots.pem")]);
        assert_eq!(run["state"], expected, "{run} {log}");
        assert_eq!(log.contains("failed in TLS: invalid peer certificate"), expected == "failed");
    }
}

#[test]
fn a_denial_says_which_list_refused_and_what_to_add() {
    let (folder, site) = (prowlers_folder(), Site::start(None, |_, _| ("200 OK", String::new())));
    let (_server, url) = (folder.serve(""), &site.url);
    let job = |name, rules| {
        format!(
            "[[job]]\nname = '{name}'\nmodule = 'prowler.wasm'\nallow_http = [{rules}]\n\
             data = {{ do = 'fetch', url = '{url}' }}\n"
        )
    };
    folder.write("jobs.toml", job("listed", format!("'{url}'")) + &job("unlisted", String::new()));
    folder.text("tenant create t");
    assert!(folder.error("--tenant t apply jobs.toml").contains(&format!("not granted {url}")));
    folder.text(&format!("tenant set t --allow-http {url}"));
    folder.text("--tenant t apply jobs.toml");

    let is_denied = |job: &str, why: &str| {
        let run = folder.run(&format!("--json --tenant t job fire {job} --wait")).json();
        assert_ends(&run, "failed", "it was denied; the run's log says why");
        let log = folder.text(&format!("--tenant t run logs {}", run["id"].as_str().unwrap()));
        assert!(log.contains(why), "{log}");
    };
    is_denied("unlisted", &format!("the job's allow_http does not list it; add \"{url}\""));
    is_denied("listed", "have the operator add its network to the tenant's allow_networks");
    folder.text("tenant set t --reset allow_http --allow-network 127.0.0.1");
    is_denied("listed", "the tenant's allow_http does not list it");
    is_denied("unlisted", "neither the job's allow_http nor the tenant's");
    assert!(site.requests.try_recv().is_err());

    folder.text(&format!("tenant set t --allow-http {url}"));
    folder.text("--tenant t job fire listed --wait");
}

#[test]
fn a_guest_stays_within_its_folders_and_writes_only_where_it_may() {
    let folder = prowlers_folder();
    folder.write("outside", "private");
    for name in ["in", "out"] {
        fs::create_dir(folder.path(name)).unwrap();
        folder.write(&format!("{name}/file"), "old");
        symlink("../outside", folder.path(name).join("relative")).unwrap();
        symlink(folder.path("outside"), folder.path(name).join("absolute")).unwrap();
    }
    let paths = "/in/file,/out/file,/in/new,/out/../outside,/out/relative,/out/absolute,/outside";
    let attempt = |mode| {
        let options = format!("--dir in --dir out:rw --data do={mode} --data paths={paths}");
        exec(&folder, &options, &[]).0["result"].clone()
    };
    assert_eq!(attempt("write"), json!([false, true, false, false, false, false, false]));
    assert_eq!(attempt("read"), json!(["old", "new", null, null, null, null, null]));
    assert_eq!(fs::read(folder.path("outside")).unwrap(), b"private");
}

#[test]
fn a_secret_shows_nowhere_and_opens_only_with_its_key() {
    let folder = prowlers_folder();
    let server = folder.serve("");
    folder.apply("[[job]]\nname = 'j'\nmodule = 'prowler.wasm'\nsecrets = ['KEY']");
    let fire = |mode| folder.run(&format!("--json job fire j --wait --data do={mode}")).json();
    assert_ends(&fire("tell"), "failed", "is not set; set it with `tickcell secret set KEY`");

    folder.set_secret("KEY", &format!("{SECRET}\nhunter3 \"quoted\""));
    let mut shown = String::new();
    for (mode, state) in [("tell", "succeeded"), ("fail", "failed"), ("panic", "trapped")] {
        let run = fire(mode);
        assert!(run["state"] == state && run.to_string().contains("***"), "{run}");
        for command in ["run show", "run logs", "--json run show"] {
            shown += &folder.text(&format!("{command} {}", run["id"].as_str().unwrap()));
        }
    }
    for command in ["export", "--json secret list", "--json job show j", "run list"] {
        shown += &folder.text(command);
    }
    drop(server);
    shown += &folder.server_log();
    assert!(!shown.contains("hunt") && !shown.contains('\x1b'), "{shown}");
    for file in folder.path("tickcell-data").read_dir().unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter"));
    }

    let mut serve = folder.command("serve --json --listen 127.0.0.1:0");
    serve.env("TICKCELL_SECRETS_KEY", "ab".repeat(32));
    let _server = folder.start(serve);
    assert_ends(&fire("tell"), "failed", "was stored under another key");
}

#[test]
fn the_poll_example_reads_each_event_once_across_a_restart() {
    let site = Site::start(None, |head, _| {
        let events = |ids: &[u32]| ids.iter().map(|id| json!({"id": id, "title": "t"})).collect();
        let page: Value = match head.split(' ').nth(1) {
            _ if !head.contains(&format!("Bearer {SECRET}\r")) => return ("401 No", "who?".into()),
            Some("/events?after=0") => events(&[1, 2]),
            Some("/events?after=2") => events(&[5]),
            _ => events(&[]),
        };
        ("200 OK", page.to_string())
    });
    let (folder, example) = (Folder::new(), in_repository("examples/poll"));
    fs::copy(example.join("poll.wasm"), folder.path("poll.wasm")).unwrap();
    folder.write("tickcell.toml", "[tenant.default]\nallow_networks = ['127.0.0.1/32']");
    let server = folder.serve("");
    folder.set_secret("API_KEY", "wrong");
    let manifest = fs::read_to_string(example.join("jobs.toml")).unwrap();
    let manifest = manifest.replace("https://api.example.com", &site.url);
    folder.apply(&manifest);
    let first = wait_for("the first poll", || {
        folder.json("run list").get(0).filter(|run| run["state"] != "running").cloned()
    });
    assert_ends(&first, "failed", "GET 127.0.0.1/events: 401 Unauthorized: who?");

    folder.set_secret("API_KEY", SECRET);
    assert_eq!(folder.json("job fire poll --wait")["result"], 3);
    drop(server);
    let _server = folder.serve("");
    folder.apply(&manifest);
    assert_eq!(folder.json("job fire poll --wait")["result"], 0);
    assert_eq!(folder.json("job show poll")["data"]["cursor"], 5);
}
