use std::{collections::BTreeMap, io, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};
use smol_str::SmolStr;

use crate::Size;

/// For one job's data, as JSON. It is kept in memory, and written whole when it changes.
pub const MAX_DATA_SIZE: Size = Size::mib(1);
/// A result is kept with every run in the history.
const MAX_RESULT_SIZE: Size = Size::kib(64);
/// Well under the JSON parser's 128, so that whatever is stored can be read back.
const MAX_DEPTH: usize = 64;
/// The least that a JSON object allocates.
const MAP_NODE: usize = 640;
/// The JSON parser gives this a meaning of its own, so it could be stored but not read back.
const RESERVED_KEY: &str = "$serde_json::private::RawValue";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DataError {
    #[error("job data is limited to {MAX_DATA_SIZE} of JSON; keep large values elsewhere")]
    TooLarge,
    #[error("a result is limited to {MAX_RESULT_SIZE} of JSON; return a summary instead")]
    ResultTooLarge,
    #[error("a value may nest at most {MAX_DEPTH} levels deep; flatten it")]
    TooDeep,
    #[error("the key {RESERVED_KEY:?} is reserved; choose another")]
    ReservedKey,
    #[error("the key {0:?} is null, which job data cannot hold; leave the key out")]
    Null(String),
    #[error(
        "conflict: job data key {0:?} was changed by an edit or another run after this run began"
    )]
    Conflict(String),
}

/// A job's data: JSON values by key, within the limits on size and depth. No value is `null`,
/// which stands for a key's absence. Clones share their contents.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
pub struct JobDataMap(
    // In the order of their keys. A map would take eight times the memory for one key.
    #[schemars(with = "Map<String, Value>")] Option<Arc<[(SmolStr, Value)]>>,
);

/// A run's change to one key, which holds only if the key still has the value that the run saw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataWrite {
    pub key: String,
    pub seen: Value,
    pub value: Value,
}

impl JobDataMap {
    pub fn new(entries: Vec<(String, Value)>) -> Result<Self, DataError> {
        match entries.iter().find(|(_, value)| value.is_null()) {
            Some((key, _)) => Err(DataError::Null(crate::shorten(key, 200).into_owned())),
            None => Self::default().with(entries),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        let entries = self.0.as_deref()?;
        let index = entries.binary_search_by(|(other, _)| other.as_str().cmp(key)).ok()?;
        Some(&entries[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.as_deref().unwrap_or_default().iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn weight(&self) -> usize {
        self.iter().map(weight_of_entry).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The first key with a `null` somewhere inside its value.
    pub(crate) fn key_with_null(&self) -> Option<&str> {
        fn has_null(value: &Value) -> bool {
            match value {
                Value::Array(items) => items.iter().any(has_null),
                Value::Object(entries) => entries.values().any(has_null),
                _ => value.is_null(),
            }
        }
        self.iter().find(|(_, value)| has_null(value)).map(|(key, _)| key)
    }

    /// A copy with these keys set, or removed where the value is `null`.
    pub fn with<K: Into<SmolStr>>(
        &self,
        edits: impl IntoIterator<Item = (K, Value)>,
    ) -> Result<Self, DataError> {
        let edits: BTreeMap<SmolStr, _> =
            edits.into_iter().map(|(key, value)| (key.into(), value)).collect();
        edits.iter().try_for_each(|(key, value)| check_entry(key, value))?;
        let kept = self.0.as_deref().unwrap_or_default().iter();
        let mut entries: Vec<_> =
            kept.filter(|(key, _)| !edits.contains_key(key)).cloned().collect();
        entries.extend(edits.into_iter().filter(|(_, value)| !value.is_null()));
        entries.sort_by(|(a, _), (b, _)| a.cmp(b));
        let data = Self((!entries.is_empty()).then(|| entries.into()));
        if json_size(&data) > MAX_DATA_SIZE.bytes() {
            return Err(DataError::TooLarge);
        }
        Ok(data)
    }

    /// A copy with all of a run's writes, unless one of them would lose an update.
    pub fn with_writes(&self, writes: &[DataWrite]) -> Result<Self, DataError> {
        let is_stale = |write: &&DataWrite| *self.get(&write.key).unwrap_or_default() != write.seen;
        match writes.iter().find(is_stale) {
            Some(write) => Err(DataError::Conflict(crate::shorten(&write.key, 200).into_owned())),
            None => self.with(writes.iter().map(|write| (&*write.key, write.value.clone()))),
        }
    }
}

impl Serialize for JobDataMap {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for JobDataMap {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::new(Map::deserialize(input)?.into_iter().collect()).map_err(de::Error::custom)
    }
}

/// About the memory that a value takes, which for many small ones is far more than their text.
pub fn weight_of(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight_of).sum(),
            Value::Object(entries) if !entries.is_empty() => {
                MAP_NODE
                    + entries
                        .iter()
                        .map(|(key, value)| weight_of_entry((key, value)))
                        .sum::<usize>()
            }
            _ => 0,
        }
}

fn weight_of_entry((key, value): (&str, &Value)) -> usize {
    size_of::<String>() + key.len() + weight_of(value)
}

/// Whether a run may return this.
pub fn check_result(result: &Value) -> Result<(), DataError> {
    check_entry("", result)?;
    if json_size(result) > MAX_RESULT_SIZE.bytes() {
        Err(DataError::ResultTooLarge)
    } else {
        Ok(())
    }
}

pub(crate) fn check_entry(key: &str, value: &Value) -> Result<(), DataError> {
    fn check(key: &str, value: &Value, levels: usize) -> Result<(), DataError> {
        match value {
            _ if key == RESERVED_KEY => Err(DataError::ReservedKey),
            Value::Array(_) | Value::Object(_) if levels == 0 => Err(DataError::TooDeep),
            Value::Array(items) => items.iter().try_for_each(|item| check("", item, levels - 1)),
            Value::Object(map) => {
                map.iter().try_for_each(|(key, item)| check(key, item, levels - 1))
            }
            _ => Ok(()),
        }
    }
    check(key, value, MAX_DEPTH)
}

pub(crate) fn json_size(value: &(impl Serialize + ?Sized)) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}
