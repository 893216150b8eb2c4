//! The values of the stored format. The settings that users declare are kept as the JSON that they
//! could have written. The rest is packed with postcard, in types that only these files know.

pub(crate) mod definition;
pub(crate) mod history;
pub(crate) mod state;

use std::{fmt::Display, str::FromStr};

use serde::{Deserialize, Serialize};
use tickcell_model::{DataChange, DataChanges, Timestamp};

use crate::StoreError;

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("records have only string keys")
}

pub(crate) fn from_json<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, StoreError> {
    serde_json::from_slice(bytes).map_err(damaged)
}

pub(crate) fn parse<T: FromStr<Err: Display>>(text: impl AsRef<[u8]>) -> Result<T, StoreError> {
    str::from_utf8(text.as_ref()).map_err(damaged)?.parse().map_err(damaged)
}

pub(crate) fn damaged(error: impl Display) -> StoreError {
    StoreError::Damaged(error.to_string())
}

fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(128)).expect("records have known lengths")
}

fn unpack<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, StoreError> {
    postcard::from_bytes(bytes).map_err(damaged)
}

/// A [`Timestamp`] as a number, where its own serde form is text.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Micros(i64);

impl From<Timestamp> for Micros {
    fn from(time: Timestamp) -> Self {
        Self(time.micros())
    }
}

impl From<Micros> for Timestamp {
    fn from(micros: Micros) -> Self {
        Self::from_micros(micros.0)
    }
}

/// JSON inside a packed record, or nothing at all for the usual, empty value.
fn pack_json<T: Serialize + Default + PartialEq>(value: &T) -> Vec<u8> {
    if *value == T::default() { Vec::new() } else { to_json(value) }
}

fn unpack_json<'a, T: Deserialize<'a> + Default>(bytes: &'a [u8]) -> Result<T, StoreError> {
    if bytes.is_empty() { Ok(T::default()) } else { from_json(bytes) }
}

fn pack_changes(changes: Option<&DataChanges>) -> Vec<[&str; 3]> {
    let changes = changes.into_iter().flat_map(|changes| &*changes.0);
    changes.map(|DataChange { key, from, to }| [key, from, to].map(|text| text.as_str())).collect()
}

fn unpack_changes(records: &[[&str; 3]]) -> Option<DataChanges> {
    let change = |record: &[&str; 3]| {
        let [key, from, to] = record.map(Into::into);
        DataChange { key, from, to }
    };
    (!records.is_empty()).then(|| DataChanges(records.iter().map(change).collect()))
}
