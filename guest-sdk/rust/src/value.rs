//! Between Rust's types and the contract's values, by way of JSON's.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value as Json;

use crate::{Result, bindings::tickcell::job::types::Value};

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
