//! The host's side of the worlds `job` and `plugin`.

use std::{str::FromStr, time::Duration};

use tickcell_model::{
    DataError, Instruction, MAX_JSON_TEXT, NameError, Outcome, Refusal, Value as Json,
};

pub(crate) use self::{
    exports::tickcell::job::handler,
    plugin::{Plugin, PluginPre, exports::tickcell::job::hooks, tickcell::job::admin},
    tickcell::job::{context, control, data, report, scheduler, types},
};

wasmtime::component::bindgen!({
    path: "wit",
    world: "job",
    imports: { "tickcell:job/data.checkpoint": async, "tickcell:job/scheduler": async },
    exports: { default: async },
});

mod plugin {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "plugin",
        imports: { "tickcell:job/admin": async },
        exports: { default: async },
        with: {
            "tickcell:job/types": super::tickcell::job::types,
            "tickcell:job/report": super::tickcell::job::report,
            "tickcell:job/scheduler": super::tickcell::job::scheduler,
        },
    });
}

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
            Self::Json(text) if text.len() > MAX_JSON_TEXT.bytes() => {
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
            Refusal::Denied(_) => Self::Denied(message),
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

/// A key or a name.
pub(crate) fn parse<T: FromStr<Err = NameError>>(text: &str) -> Result<T, types::Error> {
    text.parse().map_err(|error: NameError| types::Error::Invalid(error.to_string()))
}

impl From<Outcome> for types::Outcome {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => Self::Succeeded,
            Outcome::Failed => Self::Failed,
            Outcome::Trapped => Self::Trapped,
            Outcome::OutOfFuel => Self::OutOfFuel,
            Outcome::OutOfMemory => Self::OutOfMemory,
            Outcome::TimedOut => Self::TimedOut,
            Outcome::Interrupted => Self::Interrupted,
            Outcome::Skipped => Self::Skipped,
            Outcome::Vetoed => Self::Vetoed,
            Outcome::Lost => Self::Lost,
        }
    }
}

impl From<handler::Instruction> for Instruction {
    fn from(instruction: handler::Instruction) -> Self {
        use handler::Instruction::*;
        match instruction {
            RefireNow => Self::RefireNow,
            RetryAfter(millis) => Self::RetryAfter(Duration::from_millis(millis)),
            NoRetry => Self::NoRetry,
            UnscheduleTrigger => Self::UnscheduleTrigger,
            UnscheduleAll => Self::UnscheduleAll,
        }
    }
}
