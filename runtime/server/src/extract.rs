//! The parts of a request's head as the model's types. axum's own refusals are plain text.

use std::{error::Error, fmt::Display, str::FromStr};

use axum::{
    RequestPartsExt,
    extract::{self, FromRequestParts, RawPathParams},
    http::request::Parts,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::json;
use tickcell_host::{Scheduler, Tenant};
use tickcell_model::{Key, Name, RunId};

use crate::{
    App,
    openapi::{Input, Operation},
    problem::HttpError,
};

const IDEMPOTENCY_KEY: &str = "Idempotency-Key";

/// The handle that the guard has let through.
pub(crate) struct InTenant(pub(crate) Tenant);
/// The caller's own tenant, or `None` for the operator.
pub(crate) struct Own(pub(crate) Option<Tenant>);
/// What it tells of other tenants is only for the operator's routes.
pub(crate) struct Whole(pub(crate) Scheduler);
pub(crate) struct PathKey(pub(crate) Key);
pub(crate) struct PathName(pub(crate) Name);
pub(crate) struct PathRun(pub(crate) RunId);
pub(crate) struct IdempotencyKey(pub(crate) Option<String>);
pub(crate) struct Query<T>(pub(crate) T);

macro_rules! extractors {
    ($($type:ident: |$parts:pat_param, $app:pat_param| $value:expr;)*) => {$(
        impl FromRequestParts<App> for $type {
            type Rejection = HttpError;

            async fn from_request_parts($parts: &mut Parts, $app: &App) -> Result<Self, HttpError> {
                Ok(Self($value))
            }
        }
    )*};
}

extractors! {
    InTenant: |parts, _| parts.extensions.get().cloned().ok_or_else(|| missing("tenant"))?;
    Own: |parts, _| parts.extensions.get().cloned();
    Whole: |_, app| app.scheduler.clone();
    PathKey: |parts, _| Key::new(&required(parts, "group").await?, &required(parts, "name").await?);
    PathName: |parts, _| required(parts, "name").await?;
    PathRun: |parts, _| required(parts, "id").await?;
    IdempotencyKey: |parts, _| {
        let key = parts.headers.get(IDEMPOTENCY_KEY).map(|key| key.to_str().map(String::from));
        key.transpose().map_err(|_| HttpError::bad_request("an idempotency key is printable ASCII"))?
    };
}

// The document has a path's parameters from the path itself.
impl Input for InTenant {}
impl Input for Own {}
impl Input for Whole {}
impl Input for PathKey {}
impl Input for PathName {}
impl Input for PathRun {}
impl Input for extract::State<App> {}

impl Input for IdempotencyKey {
    fn describe(operation: &mut Operation) {
        let description = "For a day, a request with the same key gets the same firing";
        let schema = json!({ "type": "string", "minLength": 1, "maxLength": 255, "description": description });
        operation.parameter("header", IDEMPOTENCY_KEY, schema);
    }
}

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, HttpError> {
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| {
            let why = rejection.source().map_or(rejection.body_text(), ToString::to_string);
            HttpError::bad_request(format!("the query is malformed: {why}"))
        })
    }
}

impl<T: JsonSchema> Input for Query<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

/// `None` if the route has no such parameter.
pub(crate) async fn parameter<T: FromStr<Err: Display>>(
    parts: &mut Parts,
    name: &str,
) -> Result<Option<T>, HttpError> {
    let parameters = parts.extract::<RawPathParams>().await.map_err(HttpError::bad_request)?;
    let value = parameters.iter().find(|(key, _)| *key == name).map(|(_, text)| text.parse());
    value
        .transpose()
        .map_err(|error| HttpError::bad_request(format!("the path's {name} is malformed: {error}")))
}

async fn required<T: FromStr<Err: Display>>(parts: &mut Parts, name: &str) -> Result<T, HttpError> {
    parameter(parts, name).await?.ok_or_else(|| missing(name))
}

fn missing(name: &str) -> HttpError {
    HttpError::bad_request(format!("the path has no {name}"))
}
