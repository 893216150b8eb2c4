//! A form's field stands for one key of the JSON that the API would take.

use std::collections::HashMap;

use serde_json::{Map, Value};
use tickcell_model::CodeHash;

use super::wording::{figure, pretty};

/// More than any form has.
const MAX_VALUES: usize = 200;

/// What was typed, by the fields' keys.
#[derive(Clone, Default)]
pub(super) struct Values(HashMap<String, String>);

impl Values {
    pub(super) fn parse(encoded: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(encoded).take(MAX_VALUES);
        Self(pairs.map(|(key, text)| (key.into(), text.replace("\r\n", "\n"))).collect())
    }

    pub(super) fn get(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }
}

#[derive(Clone, PartialEq)]
pub(super) enum Input {
    Text,
    /// Any text, which is kept exactly.
    Area,
    Number,
    Flag,
    /// Items with commas between them.
    List,
    Numbers,
    /// An item to a line.
    Lines,
    /// A `KEY=VALUE` to a line.
    Pairs,
    Json,
    Hidden,
    /// Values with their labels.
    Choice(Vec<(String, String)>),
    /// Chooses which of its neighbours are in use. It has no key in the JSON.
    Kind(Vec<(String, String)>),
}

#[derive(Clone)]
pub(super) struct Field {
    /// Keys with dots between them.
    pub(super) key: String,
    pub(super) label: String,
    pub(super) hint: &'static str,
    pub(super) input: Input,
    pub(super) is_required: bool,
    /// The kinds that it is for, with spaces between them. Empty is all.
    pub(super) kinds: &'static str,
    pub(super) suggestions: Vec<String>,
    pub(super) text: String,
    pub(super) errors: Vec<String>,
}

pub(super) fn field(key: &str, label: &str, input: Input, hint: &'static str) -> Field {
    let (is_required, kinds, suggestions, text, errors) = Default::default();
    Field {
        key: key.into(),
        label: label.into(),
        hint,
        input,
        is_required,
        kinds,
        suggestions,
        text,
        errors,
    }
}

pub(super) fn options(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(value, label)| (value.into(), label.into())).collect()
}

impl Field {
    pub(super) fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub(super) fn only(self, kinds: &'static str) -> Self {
        Self { kinds, ..self }
    }

    pub(super) fn suggesting(self, names: impl IntoIterator<Item: ToString>) -> Self {
        Self { suggestions: names.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    pub(super) fn is_tall(&self) -> bool {
        matches!(self.input, Input::Area | Input::Lines | Input::Pairs | Input::Json)
    }

    pub(super) fn rows(&self) -> usize {
        (self.text.lines().count() + 1).clamp(3, 24)
    }

    pub(super) fn choices(&self) -> Option<&[(String, String)]> {
        let (Input::Choice(choices) | Input::Kind(choices)) = &self.input else { return None };
        Some(choices)
    }

    /// Of its key, and of its text as a browser sends that back.
    pub(super) fn fingerprint(&self) -> String {
        let text = self.text.replace("\r\n", "\n").replace('\r', "\n");
        let text = if self.is_tall() { text } else { text.replace('\n', "") };
        hex::encode(&CodeHash::of(format!("{}={text}", self.key).as_bytes()).0[..8])
    }

    /// Even if it was left as it was shown.
    pub(super) fn must_be_read(&self, whole: &Value) -> bool {
        let has_a_say = self.is_required || self.choices().is_some();
        self.input == Input::Hidden
            || has_a_say && at(whole, &self.key).is_null()
            || self.is_required && self.text.is_empty()
    }

    /// Whether it cannot show its key of `whole` so that it reads back the same.
    pub(super) fn would_garble(&self, whole: &Value) -> bool {
        let read_back = || Self { text: self.text_in(whole), ..self.clone() }.value();
        matches!(self.input, Input::Lines | Input::Pairs)
            && !self.text_in(whole).is_empty()
            && read_back().as_ref() != Ok(at(whole, &self.key))
    }

    /// How it shows its key of `whole`.
    pub(super) fn text_in(&self, whole: &Value) -> String {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let joined = |items: Vec<String>, glue| items.join(glue);
        match (&self.input, at(whole, &self.key)) {
            (Input::Kind(kinds), _) => {
                let neighbours = self.key.strip_suffix("kind").unwrap_or_default();
                let used = kinds
                    .iter()
                    .find(|(kind, _)| !at(whole, &format!("{neighbours}{kind}")).is_null());
                used.unwrap_or(&kinds[0]).0.clone()
            }
            (Input::Choice(choices), Value::Null) => choices[0].0.clone(),
            (_, Value::Null) | (Input::Flag, Value::Bool(false)) => String::new(),
            (Input::Json, value) => pretty(value),
            (Input::Lines, Value::Array(items)) => joined(items.iter().map(plain).collect(), "\n"),
            (_, Value::Array(items)) => joined(items.iter().map(plain).collect(), ", "),
            (Input::Pairs, Value::Object(pairs)) => {
                joined(pairs.iter().map(|(key, it)| format!("{key}={}", plain(it))).collect(), "\n")
            }
            (Input::Number, Value::Number(number)) if number.as_u64() > Some(999_999) => {
                figure(number).replace(',', "_")
            }
            (_, value) => plain(value),
        }
    }

    /// What its text stands for. `null` leaves the key out.
    pub(super) fn value(&self) -> Result<Value, String> {
        let text = self.text.trim();
        let items = || text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty());
        let lines = || self.text.lines().filter(|line| !line.trim().is_empty());
        let pair = |line: &str| match line.split_once('=') {
            Some((key, value)) => Ok((key.trim().to_owned(), Value::from(value))),
            None => Err(format!("write {line:?} as KEY=VALUE")),
        };
        match self.input {
            Input::Flag => Ok((!text.is_empty()).into()),
            _ if text.is_empty() && self.is_required => Err("fill this in".into()),
            _ if text.is_empty() => Ok(Value::Null),
            Input::Text | Input::Choice(_) | Input::Kind(_) => Ok(text.into()),
            Input::Area | Input::Hidden => Ok(self.text.as_str().into()),
            Input::Number => number(text),
            Input::List => Ok(items().collect()),
            Input::Numbers => items().map(number).collect(),
            Input::Lines => Ok(lines().collect()),
            Input::Pairs => lines().map(pair).collect::<Result<Map<_, _>, _>>().map(Value::from),
            Input::Json => (serde_json::from_str::<Map<_, _>>(&self.text).map(Value::from))
                .map_err(|error| format!("write a JSON object, such as {{\"key\": 1}}: {error}")),
        }
    }
}

fn at<'a>(whole: &'a Value, key: &str) -> &'a Value {
    key.split('.').fold(whole, |value, key| &value[key])
}

fn number(text: &str) -> Result<Value, String> {
    let digits = text.replace('_', "");
    let number = digits.parse::<u64>().map(Value::from).or(digits.parse::<i64>().map(Value::from));
    number.map_err(|_| format!("{text:?} is not a whole number"))
}
