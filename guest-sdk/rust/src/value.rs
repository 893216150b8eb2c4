//! Between Rust's types and the contract's values, by way of JSON's.

use std::time::{Duration, SystemTime};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;

use crate::{
    Error, Result,
    bindings::tickcell::job::types::{Entries, Value},
};

/// `None` stands for JSON's null.
pub(crate) fn encode(value: impl Serialize) -> Result<Option<Value>> {
    Ok(Some(match serde_json::to_value(value)? {
        Json::Null => return Ok(None),
        Json::Bool(value) => Value::Boolean(value),
        Json::String(text) => Value::Text(text),
        Json::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => Value::Integer(integer),
            (None, Some(float)) if number.is_f64() => Value::Float(float),
            _ => Value::Json(number.to_string()),
        },
        nested => Value::Json(nested.to_string()),
    }))
}

pub(crate) fn decode<T: DeserializeOwned>(value: Value) -> serde_json::Result<T> {
    serde_json::from_value(match value {
        Value::Boolean(value) => value.into(),
        Value::Integer(integer) => integer.into(),
        Value::Float(float) => float.into(),
        Value::Text(text) => text.into(),
        Value::Json(json) => return serde_json::from_str(&json),
    })
}

/// `data` serializes as a map, or as null for none.
pub(crate) fn encode_entries(data: impl Serialize) -> Result<Entries> {
    let map: Option<serde_json::Map<_, _>> = serde_json::from_value(serde_json::to_value(data)?)
        .map_err(|_| Error::new("job data must be a map or a struct, or () for none"))?;
    let entry = |(key, json)| encode(json).map(|value| Some((key, value?))).transpose();
    map.into_iter().flatten().filter_map(entry).collect()
}

pub(crate) fn decode_entries<T: DeserializeOwned>(entries: Entries) -> serde_json::Result<T> {
    let map = entries.into_iter().map(|(key, value)| Ok((key, decode(value)?)));
    serde_json::from_value(Json::Object(map.collect::<serde_json::Result<_>>()?))
}

/// For a value that the host has made from JSON, and that therefore decodes.
pub(crate) fn json(value: Option<Value>) -> Json {
    value.and_then(|value| decode(value).ok()).unwrap_or_default()
}

/// WASI's clock has no time before 1970.
pub(crate) fn system_time(micros: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_micros(micros.try_into().unwrap_or(0))
}

pub(crate) fn micros(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_micros().try_into().unwrap_or(i64::MAX)
}
