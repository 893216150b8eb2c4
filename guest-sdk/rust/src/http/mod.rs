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

#[cfg(target_family = "wasm")]
mod wasi;

pub use http::{HeaderMap, Method, Request, Response, StatusCode, Uri, header, request};
use serde::{Serialize, de::DeserializeOwned};
#[cfg(target_family = "wasm")]
use wasi::exchange;

use crate::{Error, Result};

/// Of a body, in an error.
const QUOTED_CHARS: usize = 200;

/// Sends a request, and reads all of the response. Any status is `Ok`.
pub fn send(request: Request<impl AsRef<[u8]>>) -> Result<Response<Vec<u8>>> {
    let (head, body) = request.into_parts();
    #[cfg(not(target_family = "wasm"))]
    let exchange = |head: &request::Parts, body: &[u8]| {
        crate::testing::calls::respond(Request::from_parts(head.clone(), body.into()))
    };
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

/// Leaves out the query, which often holds a key.
fn about(method: &Method, uri: &Uri, error: Error) -> Error {
    let (host, path) = (uri.host().unwrap_or_default(), uri.path());
    Error::new(format_args!("{method} {host}{path}: {error}"))
}
