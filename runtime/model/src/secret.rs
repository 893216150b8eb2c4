use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, Size, Timestamp};

/// A secret as it is stored. Only the host has the key to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub info: SecretInfo,
    pub sealed: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretInfo {
    pub name: Name,
    pub updated_at: Timestamp,
}

impl Secret {
    /// Several times a private key in PEM.
    pub const MAX_SIZE: Size = Size::kib(16);
    /// Every line of a run's log is searched for all of them.
    pub const MAX_PER_JOB: usize = 32;

    /// A guest gets a secret as the environment variable of its name.
    pub fn check_name(name: &Name) -> Result<(), String> {
        let name = name.as_str();
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_plain
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !name.starts_with("TICKCELL_")
        {
            return Ok(());
        }
        Err(format!(
            "{name:?} cannot be a secret's name; use letters, digits and _, as in API_KEY, \
             and begin it with neither a digit nor TICKCELL_"
        ))
    }

    pub fn check_value(value: &str) -> Result<(), String> {
        if value.trim().is_empty() {
            Err("the secret is empty; give it a value, or delete it".into())
        } else if value.len() > Self::MAX_SIZE.bytes() {
            Err(format!("a secret is limited to {}", Self::MAX_SIZE))
        } else if value.contains('\0') {
            Err("a secret cannot hold a NUL character; encode it, as with base64".into())
        } else {
            Ok(())
        }
    }
}
