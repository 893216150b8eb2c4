//! The host's side of the world `tickcell:job`.

use tickcell_model::{DataError, Refusal, Value as Json};

pub(crate) use self::tickcell::job::{context, control, data, report, scheduler, types};

wasmtime::component::bindgen!({
    path: "wit",
    world: "job",
    imports: { "tickcell:job/data.checkpoint": async },
    exports: { default: async },
});

impl types::Value {
    /// `None` for null.
    pub(crate) fn from_json(json: &Json) -> Option<Self> {
        Some(match json {
            Json::Null => return None,
            Json::Bool(value) => Self::Boolean(*value),
            Json::String(text) => Self::Text(text.clone()),
            Json::Number(number) => match (number.as_i64(), number.as_f64()) {
                (Some(integer), _) => Self::Integer(integer),
                (None, Some(float)) if number.is_f64() => Self::Float(float),
                _ => Self::Json(number.to_string()),
            },
            nested => Self::Json(nested.to_string()),
        })
    }

    pub(crate) fn into_json(self) -> Result<Json, Refusal> {
        Ok(match self {
            Self::Boolean(value) => value.into(),
            Self::Integer(integer) => integer.into(),
            Self::Float(float) if float.is_finite() => float.into(),
            Self::Float(float) => {
                return Err(Refusal::invalid(format!("JSON cannot hold {float}")));
            }
            Self::Text(text) => text.into(),
            // Parsed, JSON takes many times the room of its text.
            Self::Json(text) if text.len() > crate::command::MAX_JSON_TEXT.bytes() => {
                return Err(DataError::TooLarge.into());
            }
            Self::Json(text) => serde_json::from_str(&text)
                .map_err(|error| Refusal::invalid(format!("a json value is malformed: {error}")))?,
        })
    }
}

pub(crate) fn entries<'a>(
    pairs: impl IntoIterator<Item = (impl Into<String>, &'a Json)>,
) -> types::Entries {
    let entry = |(key, json): (_, _)| Some((Into::into(key), types::Value::from_json(json)?));
    pairs.into_iter().filter_map(entry).collect()
}

impl From<Refusal> for types::Error {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::NotFound(_) => Self::NotFound(message),
            Refusal::Invalid(_) => Self::Invalid(message),
            Refusal::Conflict(_) => Self::Conflict(message),
            Refusal::Unavailable(_) => Self::Unavailable(message),
        }
    }
}

impl From<DataError> for types::Error {
    fn from(error: DataError) -> Self {
        Refusal::from(error).into()
    }
}
