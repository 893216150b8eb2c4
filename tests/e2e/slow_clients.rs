//! Requests that no HTTP library would send, written to a socket.

use std::{
    io::{ErrorKind, Read, Write},
    net::TcpStream,
    time::Duration,
};

use crate::rig::{Folder, Server, wait_for};

/// Sends `start`, and then `drip` again and again until the server closes the connection.
fn exchange(server: &Server, start: &str, drip: &str) -> String {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    socket.write_all(start.as_bytes()).unwrap();
    socket.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
    let mut answer = Vec::new();
    wait_for("the server to close the connection", || match socket.read_to_end(&mut answer) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => {
            socket.write_all(drip.as_bytes()).ok();
            None
        }
        _ => Some(()),
    });
    String::from_utf8(answer).unwrap()
}

fn head(folder: &Folder, route: &str, header: &str) -> String {
    let (route, token) = (route.replace(' ', " /api/v1/tenants/default/"), folder.operator_token());
    format!("{route} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n{header}\r\n\r\n")
}

#[test]
fn a_head_that_stalls_or_drips_loses_its_connection() {
    let folder = Folder::new();
    folder.write("tickcell.toml", "client_timeout = '500ms'");
    let server = folder.serve("");
    let begun = "GET /healthz HTTP/1.1\r\nHost: ";
    for (start, drip) in [("", ""), (begun, ""), (begun, "x")] {
        assert_eq!(exchange(&server, start, drip), "");
    }
}

#[test]
fn a_body_that_stalls_or_drips_gets_408_and_gives_up_its_turn() {
    let folder = Folder::new();
    folder.write("tickcell.toml", "client_timeout = '2s'");
    let server = folder.serve("");
    // The second upload is read only once the first has given up the tenant's one turn.
    for (route, drip) in [("PUT modules/a", ""), ("PUT modules/a", " "), ("POST apply", " ")] {
        let answer = exchange(&server, &head(&folder, route, "Content-Length: 1000000"), drip);
        assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("too slowly"), "{answer}");
    }
}

#[test]
fn a_request_that_is_too_large_or_badly_framed_is_refused_with_the_cause() {
    let folder = Folder::new();
    let server = folder.serve("");
    let (chunked, size) = ("Transfer-Encoding: chunked", (4 << 20) + 1);
    let endless = format!("{size:x}\r\n{}", " ".repeat(size));
    for (route, header, body, status, why) in [
        ("PUT modules/a", "Content-Length: 134217729", "", 413, "limited to 128MiB"),
        ("POST tokens", "Content-Length: 4194305", "", 413, "limited to 4MiB"),
        ("POST tokens", chunked, &endless, 413, "limited to 4MiB"),
        ("PUT modules/a", chunked, "4\r\n\0asm\r\nnonsense\r\n", 400, "broke off"),
    ] {
        let answer = exchange(&server, &(head(&folder, route, header) + body), "");
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
        assert!(answer.contains("application/problem+json") && answer.contains(why), "{answer}");
    }
    assert_eq!(folder.json("tenant show")["used"]["modules"], 0);
}
