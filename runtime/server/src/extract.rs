//! The parts of a request as the model's types. axum's own refusals are plain text.

use std::{fmt::Display, str::FromStr};

use axum::{
    RequestPartsExt,
    body::{Bytes, to_bytes},
    extract::{self, FromRequest, FromRequestParts, RawPathParams, Request},
    http::{StatusCode, header, request::Parts},
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tickcell_host::{Scheduler, Tenant};
use tickcell_model::{FieldPath, Key, Name, Refusal, RunId, Size};

use crate::problem::HttpError;

/// Room for all of a job's data, with white space and escapes.
const MAX_BODY_MIB: u64 = 4;

/// The tenant that the path names.
pub(crate) struct InTenant(pub(crate) Tenant);

impl FromRequestParts<Scheduler> for InTenant {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        scheduler: &Scheduler,
    ) -> Result<Self, HttpError> {
        Ok(Self(scheduler.tenant(&parameter(parts, "tenant").await?)?))
    }
}

pub(crate) struct PathKey(pub(crate) Key);

impl<S: Sync> FromRequestParts<S> for PathKey {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        Ok(Self(Key::new(&parameter(parts, "group").await?, &parameter(parts, "name").await?)))
    }
}

pub(crate) struct PathName(pub(crate) Name);

impl<S: Sync> FromRequestParts<S> for PathName {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        parameter(parts, "name").await.map(Self)
    }
}

pub(crate) struct PathRun(pub(crate) RunId);

impl<S: Sync> FromRequestParts<S> for PathRun {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        parameter(parts, "id").await.map(Self)
    }
}

async fn parameter<T: FromStr<Err: Display>>(
    parts: &mut Parts,
    name: &str,
) -> Result<T, HttpError> {
    let parameters = parts.extract::<RawPathParams>().await.map_err(bad_request)?;
    let text = parameters.iter().find(|(key, _)| *key == name).map_or("", |(_, text)| text);
    text.parse().map_err(|error| bad_request(format!("the path's {name} is malformed: {error}")))
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| bad_request(rejection.body_text()))
    }
}

/// A JSON body of at most `MIB` mebibytes.
pub(crate) struct Body<T, const MIB: u64 = MAX_BODY_MIB>(pub(crate) T);

impl<T: DeserializeOwned + Send + 'static, S: Sync, const MIB: u64> FromRequest<S>
    for Body<T, MIB>
{
    type Rejection = HttpError;

    async fn from_request(request: Request, _: &S) -> Result<Self, HttpError> {
        Ok(Self(parse_json(&read_body(request, Size::mib(MIB)).await?)?))
    }
}

/// Nothing at all reads as `{}`.
pub(crate) fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    let mut json =
        serde_json::Deserializer::from_slice(if bytes.is_empty() { b"{}" } else { bytes });
    let value = tickcell_model::deserialize(&mut json)?;
    json.end().map_err(Refusal::invalid)?;
    Ok(value)
}

/// A body with the fields that its path gives, which it may repeat but not contradict.
pub(crate) fn named<T: DeserializeOwned>(
    mut body: Map<String, Value>,
    fields: impl IntoIterator<Item = (&'static str, Value)>,
) -> Result<T, Refusal> {
    for (key, value) in fields {
        if *body.entry(key).or_insert_with(|| value.clone()) != value {
            return Err(FieldPath::of(key)
                .problem(format!("the path says {value}; leave this out"))
                .into());
        }
    }
    Ok(tickcell_model::deserialize(body)?)
}

pub(crate) async fn read_body(request: Request, limit: Size) -> Result<Bytes, HttpError> {
    let too_large =
        || HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is limited to {limit}"));
    let declared = request.headers().get(header::CONTENT_LENGTH);
    if declared.and_then(|length| length.to_str().ok()?.parse().ok()) > Some(limit.0) {
        return Err(too_large());
    }
    to_bytes(request.into_body(), limit.bytes()).await.map_err(|error| {
        let error = error.into_inner();
        if error.is::<http_body_util::LengthLimitError>() {
            too_large()
        } else {
            bad_request(error)
        }
    })
}

fn bad_request(detail: impl ToString) -> HttpError {
    HttpError::new(StatusCode::BAD_REQUEST, detail)
}
