//! One request and its response, over `wasi:http`.

use http::{Response, header, request};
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

pub(super) fn exchange(head: &request::Parts, body: &[u8]) -> Result<Response<Vec<u8>>> {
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
