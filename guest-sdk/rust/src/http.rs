//! Blocking HTTP, to what the job's `allow_http` lists. No redirect is followed.
//!
//! ```no_run
//! use tickcell_sdk::{Value, http::{self, Request}, json};
//!
//! let status: Value = http::json(Request::get("https://api.example.com/status").body("")?)?;
//! let note = http::with_json(Request::post("https://api.example.com/notes"), json!({"a": 1}))?;
//! assert!(http::send(note)?.status().is_success());
//! # Ok::<(), tickcell_sdk::Error>(())
//! ```

pub use http::{HeaderMap, Method, Request, Response, StatusCode, Uri, header, request};
use serde::{Serialize, de::DeserializeOwned};
use wasip2::{
    http::{
        outgoing_handler,
        types::{self, ErrorCode, Fields, IncomingResponse, OutgoingBody, OutgoingRequest, Scheme},
    },
    io::streams::StreamError,
};

use crate::{Error, Result};

/// The most that WASI takes in one blocking write.
const WRITE_BYTES: usize = 4096;
const READ_BYTES: u64 = 64 << 10;
/// Of a body, in an error.
const QUOTED_CHARS: usize = 200;

/// Sends a request, and reads all of the response. Any status is `Ok`.
pub fn send(request: Request<impl AsRef<[u8]>>) -> Result<Response<Vec<u8>>> {
    let (head, body) = request.into_parts();
    exchange(&head, body.as_ref()).map_err(|error| about(&head.method, &head.uri, error))
}

/// Sends a request, and parses the response. A status other than 2xx is an error.
pub fn json<T: DeserializeOwned>(mut request: Request<impl AsRef<[u8]>>) -> Result<T> {
    let accept = header::HeaderValue::from_static("application/json");
    request.headers_mut().entry(header::ACCEPT).or_insert(accept);
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let response = send(request)?;
    let why = match response.status() {
        status if status.is_success() => match serde_json::from_slice(response.body()) {
            Ok(value) => return Ok(value),
            Err(error) => format!("the answer is not the JSON that was expected: {error}"),
        },
        status => {
            let body = String::from_utf8_lossy(response.body());
            // Half of a secret would not be masked, so a long body is left out and not cut.
            let fits = !body.trim().is_empty() && body.chars().count() <= QUOTED_CHARS;
            if fits { format!("{status}: {}", body.trim()) } else { status.to_string() }
        }
    };
    Err(about(&method, &uri, Error::new(why)))
}

/// Finishes a request with a body of JSON.
pub fn with_json(request: request::Builder, body: impl Serialize) -> Result<Request<Vec<u8>>> {
    Ok(request.header(header::CONTENT_TYPE, "application/json").body(serde_json::to_vec(&body)?)?)
}

fn exchange(head: &request::Parts, body: &[u8]) -> Result<Response<Vec<u8>>> {
    let request = outgoing(head, body.len())?;
    let sink = request.body().map_err(|()| "its body is taken")?;
    let answer = outgoing_handler::handle(request, None).map_err(explain)?;
    // If the request fails or the server answers early, the response tells why.
    write(sink, body);
    answer.subscribe().block();
    read(answer.get().and_then(Result::ok).ok_or("its response is taken")?.map_err(explain)?)
}

fn outgoing(head: &request::Parts, length: usize) -> Result<OutgoingRequest> {
    let (scheme, authority) = match (head.uri.scheme_str(), head.uri.authority()) {
        (Some("https"), Some(authority)) => (Scheme::Https, authority),
        (Some("http"), Some(authority)) => (Scheme::Http, authority),
        _ => return Err("begin the URL with https:// or http://".into()),
    };
    let mut headers = head.headers.clone();
    if length > 0 || !head.method.is_safe() {
        headers.insert(header::CONTENT_LENGTH, length.into());
    }
    let fields = Fields::new();
    for (name, value) in &headers {
        let appended = fields.append(name.as_str(), value.as_bytes());
        appended.map_err(|error| format!("the header {name} cannot be set: {error}"))?;
    }
    let request = OutgoingRequest::new(fields);
    request
        .set_method(&types::Method::Other(head.method.to_string()))
        .and(request.set_scheme(Some(&scheme)))
        .and(request.set_authority(Some(authority.as_str())))
        .and(request.set_path_with_query(head.uri.path_and_query().map(|path| path.as_str())))
        .map_err(|()| "its method or URL is too long")?;
    Ok(request)
}

fn write(sink: OutgoingBody, body: &[u8]) -> Option<()> {
    let stream = sink.write().ok()?;
    body.chunks(WRITE_BYTES).try_for_each(|chunk| stream.blocking_write_and_flush(chunk)).ok()?;
    drop(stream);
    OutgoingBody::finish(sink, None).ok()
}

fn read(incoming: IncomingResponse) -> Result<Response<Vec<u8>>> {
    let mut response = Response::builder().status(incoming.status());
    for (name, value) in incoming.headers().entries() {
        response = response.header(name, value);
    }
    let source = incoming.consume().map_err(|()| "its body is taken")?;
    let (stream, mut body) = (source.stream().map_err(|()| "its body is taken")?, Vec::new());
    loop {
        match stream.blocking_read(READ_BYTES) {
            Ok(chunk) => body.extend(chunk),
            Err(StreamError::Closed) => return Ok(response.body(body)?),
            Err(StreamError::LastOperationFailed(_)) => {
                return Err("the response broke off; the run's log says why".into());
            }
        }
    }
}

fn explain(code: ErrorCode) -> Error {
    let what = match code {
        ErrorCode::HttpRequestDenied => "it was denied",
        ErrorCode::DestinationNotFound => "its host was not found",
        ErrorCode::ConnectionRefused | ErrorCode::ConnectionTimeout => "it could not connect",
        ErrorCode::TlsProtocolError => "TLS failed",
        ErrorCode::HttpResponseTimeout | ErrorCode::HttpProtocolError => "it got no response",
        other => return Error::new(other),
    };
    Error::new(format_args!("{what}; the run's log says why"))
}

/// Leaves out the query, which often holds a key.
fn about(method: &Method, uri: &Uri, error: Error) -> Error {
    let (host, path) = (uri.host().unwrap_or_default(), uri.path());
    Error::new(format_args!("{method} {host}{path}: {error}"))
}
