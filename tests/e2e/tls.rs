use std::{io::Read, net::TcpStream, time::Duration};

use crate::rig::{Folder, finish};

const CONFIG: &str = "tls = { certificate = 'cert.pem', key = 'key.pem' }\n";

fn with_certificate(config: &str) -> Folder {
    let folder = Folder::new();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    folder.write("cert.pem", made.cert.pem());
    folder.write("key.pem", made.signing_key.serialize_pem());
    folder.write("tickcell.toml", format!("{CONFIG}{config}"));
    folder
}

#[test]
fn a_stranger_logs_in_and_deploys_only_over_tls_with_a_certificate_that_they_trust() {
    let (operator, stranger) = (with_certificate(""), with_certificate(""));
    let server = operator.serve("");
    // The operator's own commands still need no set-up.
    let token = operator.tenant("acme");
    let login = |url: &str, roots: &Folder| {
        let mut login = stranger.command(&format!("login {url}"));
        finish(login.env("TICKCELL_TOKEN", &token).env("SSL_CERT_FILE", roots.path("cert.pem")))
    };
    assert!(login(&server.url, &stranger).stderr.contains("invalid peer certificate"));
    assert!(
        login(&server.url.replace("https", "http"), &operator).stderr.contains("write https://")
    );
    assert!(!stranger.path(".config/tickcell/login.json").exists());

    assert!(login(&server.url, &operator).stdout.contains("as admin of the tenant acme"));
    let mut deploy = stranger.command("deploy counter.wasm --every 1h");
    assert_eq!(finish(deploy.env("SSL_CERT_FILE", operator.path("cert.pem"))).code, 0);
    assert_eq!(operator.json("status --tenant acme")["jobs"], 1);
}

#[test]
fn a_handshake_that_never_comes_loses_its_connection() {
    let folder = with_certificate("client_timeout = '100ms'");
    let server = folder.serve("");
    let mut socket = TcpStream::connect(server.url.trim_start_matches("https://")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_certificate_or_key_that_cannot_be_used_is_named_before_the_server_starts() {
    let anothers = std::fs::read_to_string(with_certificate("").path("key.pem")).unwrap();
    for (file, content) in [("cert.pem", &*anothers), ("key.pem", ""), ("key.pem", &anothers)] {
        let folder = with_certificate("");
        folder.write(file, content);
        for line in ["check tickcell.toml", "serve --listen 127.0.0.1:0"] {
            assert!(folder.error(line).contains(&format!("{file}: cannot be used")));
        }
    }
}
