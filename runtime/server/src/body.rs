//! Reading a request's body, within limits on its size and on how slowly it may come.

use std::{marker::PhantomData, time::Duration};

use axum::{
    body::{BodyDataStream, Bytes},
    extract::{FromRequest, Request},
    http::{StatusCode, header},
};
use futures_util::StreamExt;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tickcell_host::{Tenant, Upload};
use tickcell_model::{FieldPath, MAX_MODULE_SIZE, Name, Refusal, Size};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, timeout_at},
};

use crate::{
    App,
    openapi::{Input, Operation},
    problem::HttpError,
};

/// Room for all of a job's data, with white space and escapes.
const MAX_JSON: Size = Size::mib(4);
/// For a manifest or a batch.
const MAX_LARGE_JSON: Size = Size::mib(16);
/// The largest manifest file, as JSON with its defaults written out.
const MAX_OPERATORS_JSON: Size = Size::mib(256);
/// `{}` takes two hundred times its size once it is a trigger, so size alone bounds too little.
const BRACKETS_PER_OBJECT: usize = 20;
const SLOWEST_RATE: Size = Size::kib(16);
/// Anything larger is parsed where it holds up no other request.
const MAX_PARSED_IN_PLACE: Size = Size::kib(32);

/// A JSON body. None at all reads as `{}`.
pub(crate) struct Body<T, const IS_LARGE: bool = false>(pub(crate) T);

/// A JSON body of `T` that may leave out the fields which its path gives.
pub(crate) struct Named<T>(Map<String, Value>, PhantomData<T>);

/// A Wasm binary, which has come in whole.
pub(crate) struct Wasm(pub(crate) Upload);

struct Reader {
    parts: BodyDataStream,
    limit: Size,
    received: u64,
    patience: Duration,
    /// It moves on with each byte that comes.
    deadline: Option<Instant>,
}

impl Reader {
    fn new(request: Request, limit: Size, app: &App) -> Result<Self, HttpError> {
        let declared = request.headers().get(header::CONTENT_LENGTH);
        if declared.and_then(|length| length.to_str().ok()?.parse().ok()) > Some(limit.0) {
            return Err(too_large(limit));
        }
        let parts = request.into_body().into_data_stream();
        Ok(Self { parts, limit, received: 0, patience: app.patience, deadline: None })
    }

    async fn next(&mut self) -> Result<Option<Bytes>, HttpError> {
        let longest_pause = Instant::now() + self.patience;
        let deadline = self.deadline.get_or_insert(longest_pause);
        let part =
            timeout_at(longest_pause.min(*deadline), self.parts.next()).await.map_err(|_| {
                let why =
                    format!("the body came too slowly; send at least {SLOWEST_RATE} a second");
                HttpError::new(StatusCode::REQUEST_TIMEOUT, why)
            })?;
        let part = part
            .transpose()
            .map_err(|error| HttpError::bad_request(format!("the body broke off: {error}")))?;
        let length = part.as_ref().map_or(0, Bytes::len);
        *deadline += Duration::from_secs_f64(length as f64 / SLOWEST_RATE.0 as f64);
        self.received += length as u64;
        if self.received > self.limit.0 { Err(too_large(self.limit)) } else { Ok(part) }
    }
}

/// A whole body.
pub(crate) async fn read(request: Request, limit: Size, app: &App) -> Result<Vec<u8>, HttpError> {
    read_in_turn(request, limit, false, app).await.map(|(bytes, _)| bytes)
}

/// For a protocol between programs, which takes no liberties with JSON.
pub(crate) async fn read_json<T: DeserializeOwned>(
    request: Request,
    limit: Size,
    app: &App,
) -> Result<T, HttpError> {
    let json = serde_json::from_slice(&read(request, limit, app).await?);
    json.map_err(|error| HttpError::bad_request(format!("the body is malformed: {error}")))
}

/// A tenant's tokens have only so many bodies in memory at once.
async fn read_in_turn(
    request: Request,
    limit: Size,
    is_large: bool,
    app: &App,
) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), HttpError> {
    let throttle = request.extensions().get().and_then(|tenant| app.throttles.of_caller(tenant));
    let (mut reader, mut bytes) = (Reader::new(request, limit, app)?, Vec::new());
    let turn = match throttle {
        Some(throttle) => throttle.turn_for_a_body(is_large).await,
        None => None,
    };
    while let Some(part) = reader.next().await? {
        bytes.extend_from_slice(&part);
    }
    Ok((bytes, turn))
}

fn too_large(limit: Size) -> HttpError {
    HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is limited to {limit}"))
}

impl<T: DeserializeOwned + Send + 'static, const IS_LARGE: bool> FromRequest<App>
    for Body<T, IS_LARGE>
{
    type Rejection = HttpError;

    async fn from_request(request: Request, app: &App) -> Result<Self, HttpError> {
        let tenant = request.extensions().get::<Tenant>().cloned();
        let limit = match &tenant {
            Some(tenant) if IS_LARGE && *tenant.name() == Name::DEFAULT_TENANT => {
                MAX_OPERATORS_JSON
            }
            _ if IS_LARGE => MAX_LARGE_JSON,
            _ => MAX_JSON,
        };
        let (bytes, turn) = read_in_turn(request, limit, IS_LARGE, app).await?;
        if bytes.len() <= MAX_PARSED_IN_PLACE.bytes() {
            return Ok(Self(parse_json(&bytes)?));
        }
        let most = tenant.map_or(usize::MAX, |tenant| {
            tenant.quotas().manifest_objects.max(10_000).saturating_mul(BRACKETS_PER_OBJECT)
        });
        let parse = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            if bytes.iter().filter(|byte| b"{[".contains(byte)).count() > most {
                let why = format!("the body is limited to {most} objects and lists; split it");
                return Err(HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, why));
            }
            Ok(Self(parse_json(&bytes)?))
        });
        parse.await.map_err(|error| Refusal::Unavailable(error.to_string()))?
    }
}

/// Nothing at all reads as `{}`.
pub(crate) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    // serde would also fill a struct from a list, field by field.
    if !matches!(bytes.first(), None | Some(b'{')) {
        return Err(Refusal::invalid("it must be a JSON object, in { }"));
    }
    let mut json =
        serde_json::Deserializer::from_slice(if bytes.is_empty() { b"{}" } else { bytes });
    let value = tickcell_model::deserialize(&mut json)?;
    json.end().map_err(Refusal::invalid)?;
    Ok(value)
}

impl<T> FromRequest<App> for Named<T> {
    type Rejection = HttpError;

    async fn from_request(request: Request, app: &App) -> Result<Self, HttpError> {
        Body::<_>::from_request(request, app).await.map(|Body(fields)| Self(fields, PhantomData))
    }
}

impl<T: DeserializeOwned> Named<T> {
    /// The body may repeat these, but not contradict them.
    pub(crate) fn with<'a>(
        mut self,
        fields: impl IntoIterator<Item = (&'static str, &'a str)>,
    ) -> Result<T, Refusal> {
        for (key, value) in fields {
            if *self.0.entry(key).or_insert(value.into()) != value {
                return Err(FieldPath::of(key)
                    .problem(format!("the path says {value:?}; leave this out"))
                    .into());
            }
        }
        Ok(tickcell_model::deserialize(self.0)?)
    }
}

impl FromRequest<App> for Wasm {
    type Rejection = HttpError;

    async fn from_request(request: Request, app: &App) -> Result<Self, HttpError> {
        let tenant = request.extensions().get::<Tenant>().cloned();
        let tenant = tenant.ok_or_else(|| HttpError::bad_request("the path has no tenant"))?;
        let mut reader = Reader::new(request, MAX_MODULE_SIZE, app)?;
        let mut upload = tenant.begin_upload().await?;
        while let Some(part) = reader.next().await? {
            upload = upload.add(part).await?;
        }
        Ok(Self(upload))
    }
}

impl<T: JsonSchema + DeserializeOwned, const IS_LARGE: bool> Input for Body<T, IS_LARGE> {
    fn describe(operation: &mut Operation) {
        let schema = operation.schema::<T>();
        operation.body("application/json", schema, parse_json::<T>(b"").is_err());
    }
}

impl<T: JsonSchema> Input for Named<T> {
    fn describe(operation: &mut Operation) {
        let mut schema = operation.inline_schema::<T>();
        if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
            required.retain(|key| key != "name");
        }
        operation.body("application/json", schema, false);
    }
}

impl Input for Wasm {
    fn describe(operation: &mut Operation) {
        operation.body("application/wasm", json!({ "type": "string", "format": "binary" }), true);
    }
}
