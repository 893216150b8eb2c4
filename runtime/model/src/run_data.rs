use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    DataError, DataWrite, JobDataMap, MAX_DATA_SIZE,
    data::{check_entry, json_size},
};

/// Job data as one run sees it: the job's, under the firing's overlay, under its own changes.
#[derive(Debug)]
pub struct RunData {
    /// The job's data when the run began, with what it has checkpointed since.
    stored: JobDataMap,
    overlay: JobDataMap,
    changed: BTreeMap<String, Value>,
    changed_size: usize,
}

impl RunData {
    pub fn new(stored: JobDataMap, overlay: JobDataMap) -> Self {
        Self { stored, overlay, changed: BTreeMap::new(), changed_size: 0 }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.changed.get(key).or_else(|| self.unchanged(key)).filter(|value| !value.is_null())
    }

    pub fn entries(&self) -> BTreeMap<&str, &Value> {
        let changed = self.changed.iter().map(|(key, value)| (key.as_str(), value));
        let mut entries = BTreeMap::new();
        entries.extend(self.stored.iter().chain(self.overlay.iter()).chain(changed));
        entries.retain(|_, value| !value.is_null());
        entries
    }

    /// Sets `key`, or removes it if `value` is `null`.
    pub fn set(&mut self, key: String, value: Value) -> Result<(), DataError> {
        check_entry(&key, &value)?;
        let old_size = self.changed.get(&key).map_or(0, |old| entry_size(&key, old));
        if self.changed_size - old_size + entry_size(&key, &value) > MAX_DATA_SIZE.bytes() {
            return Err(DataError::TooLarge);
        }
        self.put(key, value);
        Ok(())
    }

    pub fn remove(&mut self, key: String) {
        self.put(key, Value::Null);
    }

    /// The changes to store, which leaves out those to overlaid keys.
    pub fn writes(&self) -> Vec<DataWrite> {
        let stored = self.changed.iter().filter(|(key, _)| self.overlay.get(key).is_none());
        stored
            .map(|(key, value)| DataWrite {
                key: key.clone(),
                seen: self.stored.get(key).cloned().unwrap_or_default(),
                value: value.clone(),
            })
            .collect()
    }

    /// The overlaid keys that the run changed.
    pub fn changed_overlay(&self) -> impl Iterator<Item = &str> {
        self.changed.keys().map(String::as_str).filter(|key| self.overlay.get(key).is_some())
    }

    /// Takes note that a checkpoint has stored these.
    pub fn mark_stored(&mut self, writes: &[DataWrite]) -> Result<(), DataError> {
        self.stored = self.stored.with_writes(writes)?;
        writes.iter().for_each(|write| self.put(write.key.clone(), write.value.clone()));
        Ok(())
    }

    fn put(&mut self, key: String, value: Value) {
        self.changed_size -= self.changed.remove(&key).map_or(0, |old| entry_size(&key, &old));
        if *self.unchanged(&key).unwrap_or_default() != value {
            self.changed_size += entry_size(&key, &value);
            self.changed.insert(key, value);
        }
    }

    fn unchanged(&self, key: &str) -> Option<&Value> {
        self.overlay.get(key).or_else(|| self.stored.get(key))
    }
}

/// Only keys that exist stay behind as removals, so those are bounded already.
fn entry_size(key: &str, value: &Value) -> usize {
    if value.is_null() { 0 } else { json_size(&(key, value)) - 1 }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn run_data(stored: Value, overlay: Value) -> RunData {
        let map = |value| serde_json::from_value(value).unwrap();
        RunData::new(map(stored), map(overlay))
    }

    #[test]
    fn only_changed_keys_that_are_not_overlaid_are_written() {
        let mut data = run_data(json!({"cursor": 90, "same": 1, "old": 2}), json!({"cursor": 0}));
        assert_eq!(data.get("cursor"), Some(&json!(0)));
        for (key, value) in [("cursor", json!(10)), ("same", json!(1)), ("old", json!(null))] {
            data.set(key.into(), value).unwrap();
        }
        assert_eq!(json!(data.entries()), json!({"cursor": 10, "same": 1}));
        assert_eq!(
            data.writes(),
            [DataWrite { key: "old".into(), seen: json!(2), value: json!(null) }]
        );
        assert_eq!(data.changed_overlay().collect::<Vec<_>>(), ["cursor"]);
    }

    #[test]
    fn a_checkpoint_is_what_later_writes_have_seen() {
        let mut data = run_data(json!({"n": 1}), json!({}));
        data.set("n".into(), json!(2)).unwrap();
        data.mark_stored(&data.writes()).unwrap();
        assert_eq!(data.writes(), []);
        data.set("n".into(), json!(1)).unwrap();
        assert_eq!(data.writes(), [DataWrite { key: "n".into(), seen: json!(2), value: json!(1) }]);
    }

    #[test]
    fn a_run_cannot_hold_more_than_the_limit_but_may_overwrite_for_ever() {
        let mut data = run_data(json!({}), json!({}));
        let large = json!("x".repeat(600_000));
        for _ in 0..3 {
            data.set("a".into(), large.clone()).unwrap();
        }
        assert_eq!(data.set("b".into(), large), Err(DataError::TooLarge));
        let deep = (0..65).fold(json!(1), |inner, _| json!([inner]));
        assert_eq!(data.set("c".into(), deep), Err(DataError::TooDeep));
        let unreadable = json!([{"$serde_json::private::RawValue": 1}]);
        assert_eq!(data.set("c".into(), unreadable), Err(DataError::ReservedKey));
    }
}
