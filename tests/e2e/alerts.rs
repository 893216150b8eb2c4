//! Every webhook and mail server here is one that the test has started on loopback.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use crate::{
    rig::{Folder, PATIENCE, Server, probe, wait_for},
    site::Site,
};

const CONFIG: &str = "tenant.default.allow_networks = ['127.0.0.1/32']
    [[plugin]]\nuse = 'alerts'\ngroup_interval = '0s'\nconsole_url = 'https://jobs.example.com'\n";
const MARKUP: &str = "<!channel> <at user_id=\"all\"> & *b*";

fn folder_with(config: &str) -> Folder {
    let folder = Folder::new();
    folder.write("tickcell.toml", format!("{CONFIG}{config}"));
    folder
}

/// Applies a job with markup in its name and a channel, and has the job fail.
fn fail(folder: &Folder, channel: &str) {
    let job = probe(MARKUP, "data.do = 'fail'\nalert.to = ['ops']");
    folder.apply(&format!("{job}[[channel]]\nname = 'ops'\n{channel}"));
    folder.run(&format!("job fire '{MARKUP}' --wait"));
}

/// The next request's head, and its body.
fn receive(site: &Site) -> (String, Value) {
    let request = site.requests.recv_timeout(PATIENCE).unwrap();
    let (head, body) = request.split_once("\r\n\r\n").unwrap();
    (head.into(), body.parse().unwrap_or_default())
}

fn wait_for_error(folder: &Folder) -> String {
    wait_for("an error", || {
        Some(folder.json("channel list")[0]["delivery"]["error"].as_str()?.into())
    })
}

fn mac(key: &str, message: &str) -> Vec<u8> {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap();
    mac.chain_update(message).finalize().into_bytes().to_vec()
}

#[test]
fn an_alert_outlasts_a_receiver_that_is_down_and_a_crash_and_is_followed_by_the_recovery() {
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let site = Site::start(None, |_, _| {
        (if IS_UP.load(Ordering::SeqCst) { "200 OK" } else { "503 No" }, String::new())
    });
    let folder = folder_with("");
    let server = folder.serve("");
    folder.set_secret("URL", &format!("{}/hush", site.url));
    folder.set_secret("KEY", "key");
    fail(&folder, "webhook_secret = 'URL'\nsigning_secret = 'KEY'");
    assert!(wait_for_error(&folder).contains("503"));
    drop(server);

    IS_UP.store(true, Ordering::SeqCst);
    let _server = folder.serve("");
    wait_for("the delivery", || (folder.json("status")["alerts"] == 0).then_some(()));
    let (head, body) = site
        .requests
        .try_iter()
        .last()
        .unwrap()
        .split_once("\r\n\r\n")
        .map(|(a, b)| (a.to_owned(), b.to_owned()))
        .unwrap();
    assert!(head.starts_with("POST /hush ") && head.contains(&hex::encode(mac("key", &body))));
    let body: Value = body.parse().unwrap();
    let alert = &body["alerts"][0];
    assert_eq!(
        [&alert["kind"], &alert["job"], &alert["run"]],
        ["failed", &format!("DEFAULT/{MARKUP}"), "1"]
    );
    assert!(body["text"].as_str().unwrap().ends_with("https://jobs.example.com/t/default/runs/1"));

    folder.text(&format!("job fire '{MARKUP}' --data do=nothing --wait"));
    assert_eq!(receive(&site).1["alerts"][0]["kind"], "recovered");
    assert!(!folder.server_log().contains("hush") && !folder.text("export").contains("hush"));
}

#[test]
fn each_chat_service_gets_its_own_form_with_markup_as_text() {
    let (folder, site) = (
        folder_with(""),
        Site::start(None, |_, _| ("200 OK", "{\"errcode\":0,\"code\":0}".into())),
    );
    let _server = folder.serve("");
    folder.set_secret("KEY", "key");
    let send = |lines: &str| {
        folder.text("clear --force");
        fail(&folder, &format!("webhook = '{}/?token=1'\n{lines}", site.url));
        let received = receive(&site);
        wait_for("the delivery", || (folder.json("status")["alerts"] == 0).then_some(()));
        received
    };
    let has = |text: &Value, part: &str| assert!(text.as_str().unwrap().contains(part), "{text}");

    let slack = send("format = 'slack'").1;
    has(&slack["text"], "&lt;!channel&gt; &lt;at user_id=\"all\"&gt; &amp; *b* failed in run");
    assert_eq!(slack["mrkdwn"], false);
    has(&send("format = 'wecom'").1["text"]["content"], "＜!channel＞ ＜at");

    let (head, dingtalk) = send("format = 'dingtalk'\nsigning_secret = 'KEY'");
    assert_eq!(dingtalk["msgtype"], "text");
    has(&dingtalk["text"]["content"], MARKUP);
    let query = Vec::from_iter(form_urlencoded::parse(head.split(' ').nth(1).unwrap().as_bytes()));
    assert_eq!((&*query[1].0, query[1].1.len(), &*query[2].0), ("timestamp", 13, "sign"));
    assert_eq!(query[2].1, BASE64_STANDARD.encode(mac("key", &format!("{}\nkey", query[1].1))));

    let feishu = send("format = 'feishu'\nsigning_secret = 'KEY'").1;
    let piece = &feishu["content"]["post"]["en_us"]["content"][1][0];
    has(&piece["text"], MARKUP);
    let key = format!("{}\nkey", feishu["timestamp"].as_str().unwrap());
    assert_eq!([&piece["tag"], &feishu["sign"]], ["text", &BASE64_STANDARD.encode(mac(&key, ""))]);
}

#[test]
fn a_refusal_inside_a_200_is_no_delivery() {
    let site = Site::start(None, |_, _| {
        ("200 OK", json!({ "errcode": 310000, "errmsg": "sign not match" }).to_string())
    });
    let folder = folder_with("");
    let _server = folder.serve("");
    folder.apply(&format!(
        "[[channel]]\nname = 'ops'\nwebhook = '{}'\nformat = 'dingtalk'",
        site.url
    ));
    assert!(folder.error("channel test ops").contains("310000: sign not match"));
    assert_eq!(folder.json("status")["alerts"], 1);
}

#[test]
fn with_no_config_alerts_are_sent_but_only_where_a_job_could_reach() {
    let (folder, site) = (Folder::new(), Site::start(None, |_, _| ("200 OK", String::new())));
    let _server = folder.serve("");
    fail(&folder, &format!("webhook = '{}'", site.url));
    assert!(
        wait_for_error(&folder).contains("allow_networks") && site.requests.try_recv().is_err()
    );
    folder.text("tenant set --allow-network 127.0.0.1");
    assert_eq!(receive(&site).1["alerts"][0]["kind"], "failed");
}

#[test]
fn an_overdue_job_is_told_of_in_standby_with_the_reason_while_the_heartbeat_goes_on() {
    let [site, monitor] = [(); 2].map(|()| Site::start(None, |_, _| ("200 OK", String::new())));
    let folder =
        folder_with(&format!("heartbeat = {{ url = '{}/beat', every = '1s' }}", monitor.url));
    let _server = folder.serve("");
    folder.text("standby");
    let job =
        probe("a", "alert = { to = ['ops'], overdue = '1s' }\ntrigger = [{ cron = '@yearly' }]");
    folder.apply(&format!("{job}[[channel]]\nname = 'ops'\nwebhook = '{}'", site.url));
    let body = receive(&site).1;
    assert!(
        body["alerts"][0]["kind"] == "overdue"
            && body["text"].as_str().unwrap().contains("standby")
    );
    assert!((0..2).all(|_| receive(&monitor).0.starts_with("GET /beat ")));
}

/// It takes mail only over TLS and with the password, and prints each one as JSON.
const MAIL_HANDLER: &str = "
import base64, email, email.policy, json
from aiosmtpd.smtp import AuthResult

class Printer:
    async def auth_PLAIN(self, server, arguments):
        return AuthResult(success=base64.b64decode(arguments[1]) == b'\\0jobs\\0hush', handled=False)

    async def handle_DATA(self, server, session, envelope):
        if not session.authenticated:
            return '530 Sign in first'
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        parts = [envelope.rcpt_tos, mail['subject'], mail.get_content_type(), mail.get_content()]
        print(json.dumps(parts), flush=True)
        return '250 OK'
";

#[test]
#[ignore = "needs aiosmtpd"]
fn e_mail_waits_for_a_mail_server_that_it_trusts_and_is_plain_text() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let smtp = format!("host = '127.0.0.1', port = {port}, from = 'tickcell <jobs@example.com>'");
    let folder =
        folder_with(&format!("smtp = {{ {smtp}, user = 'jobs', password_file = 'password' }}"));
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    folder.write("cert.pem", made.cert.pem());
    folder.write("key.pem", made.signing_key.serialize_pem());
    folder.write("password", "hush\r\n");
    folder.write("handler.py", MAIL_HANDLER);

    let mut mail = Command::new("aiosmtpd");
    mail.args([
        "--nosetuid",
        "--listen",
        &format!("127.0.0.1:{port}"),
        "--class",
        "handler.Printer",
    ]);
    mail.args(["--tlscert", "cert.pem", "--tlskey", "key.pem"]).current_dir(folder.path(""));
    let mut mail = mail.env("PYTHONPATH", ".").stdout(Stdio::piped()).spawn().unwrap();
    let mut mails = BufReader::new(mail.stdout.take().unwrap()).lines();
    let _mail = Server::around(mail);

    let server = folder.serve("");
    fail(&folder, "email = ['ops@example.com', 'dev@example.com']");
    wait_for("the handshake to fail", || {
        wait_for_error(&folder).contains("certificate").then_some(())
    });
    drop(server);

    let mut serve = folder.command("serve --json --listen 127.0.0.1:0");
    serve.env("SSL_CERT_FILE", folder.path("cert.pem"));
    let _server = folder.start(serve);
    wait_for("the delivery", || (folder.json("status")["alerts"] == 0).then_some(()));
    let mail: Value = mails.next().unwrap().unwrap().parse().unwrap();
    assert_eq!(mail[0], json!(["ops@example.com", "dev@example.com"]));
    assert_eq!(
        [&mail[1], &mail[2]],
        [&format!("[tickcell default] DEFAULT/{MARKUP}: failed"), "text/plain"]
    );
    assert!(mail[3].as_str().unwrap().contains("failed in run 1: asked to fail"), "{mail}");
}
