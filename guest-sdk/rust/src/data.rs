use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result, Value, host::data, value};

/// The job's stored map, overlaid by the data of this firing. Values are any types that serde can
/// take to and from JSON.
///
/// Changes are stored when the run succeeds, or at a [`checkpoint`](Self::checkpoint). A change to
/// an overlaid key lasts only for the run.
pub struct JobDataMap(pub(crate) ());

impl JobDataMap {
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = data::get(key).map(value::decode).transpose();
        value.map_err(|error| Error::new(format_args!("job data key {key:?}: {error}")))
    }

    /// Like [`get`](Self::get), for a key without which the job cannot work.
    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| Error::new(format_args!("job data has no key {key:?}")))
    }

    /// A value that serializes as null, such as `None`, removes the key.
    pub fn set(&self, key: &str, value: impl Serialize) -> Result {
        match value::encode(value)? {
            Some(value) => data::set(key, &value).map_err(Error::from_host)?,
            None => data::remove(key),
        }
        Ok(())
    }

    pub fn remove(&self, key: &str) {
        data::remove(key);
    }

    pub fn all(&self) -> Result<BTreeMap<String, Value>> {
        Ok(value::decode_entries(data::all())?)
    }

    /// Stores the changes so far. They stay, however the run ends.
    pub fn checkpoint(&self) -> Result {
        data::checkpoint().map_err(Error::from_host)
    }
}
