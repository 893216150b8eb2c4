//! An HTTP server on loopback, for the product to reach.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, mpsc},
    thread,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub(crate) struct Site {
    pub(crate) url: String,
    /// Each with its head and its body.
    pub(crate) requests: mpsc::Receiver<String>,
}

/// From a request's head and body to a status, which headers may follow, and a body.
type Answer = fn(&str, &[u8]) -> (&'static str, String);

impl Site {
    pub(crate) fn start(tls: Option<Arc<ServerConfig>>, answer: Answer) -> Self {
        let (listener, (seen, requests)) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                match tls.clone().map(|config| ServerConnection::new(config).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), answer, &seen),
                    None => serve(stream, answer, &seen),
                };
            }
        });
        Self { url, requests }
    }
}

fn serve(stream: impl Read + Write, answer: Answer, seen: &mpsc::Sender<String>) -> Option<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).ok()? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body).ok()?;
    let request = head.clone() + &String::from_utf8_lossy(&body);
    let (status, body) = answer(&head, &body);
    seen.send(request).ok()?;
    let length = body.len();
    write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n{body}").ok()
}
