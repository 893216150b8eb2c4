use std::{fmt, str::FromStr, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};
use tickcell_schedule::serde_as_text;

use crate::shorten;

const MAX_NAME_BYTES: usize = 200;
const GUEST_PREFIX: &str = "a call by ";

/// The name of a tenant, group, job, trigger or module: any text that fits in a segment of a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(SmolStr);

#[derive(Debug, thiserror::Error)]
#[error("{name:?} cannot be a name: {rule}")]
pub struct NameError {
    name: String,
    rule: &'static str,
}

impl Name {
    /// The group of a key that is written without one.
    pub const DEFAULT_GROUP: Self = Self(SmolStr::new_static("DEFAULT"));
    /// The operator's own tenant, which always exists.
    pub const DEFAULT_TENANT: Self = Self(SmolStr::new_static("default"));
    /// Stands where a template leaves a name open.
    pub(crate) const BLANK: Self = Self(SmolStr::new_static("-"));

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// This name with a suffix, shortened as far as it takes to fit.
    pub(crate) fn with_suffix(&self, suffix: &str) -> Self {
        let end = self.0.floor_char_boundary(MAX_NAME_BYTES - suffix.len());
        Self(format_smolstr!("{}{suffix}", &self.0[..end]))
    }
}

impl FromStr for Name {
    type Err = NameError;

    fn from_str(name: &str) -> Result<Self, NameError> {
        check(name).map(|()| Self(name.into()))
    }
}

fn check(name: &str) -> Result<(), NameError> {
    let rule = if name.is_empty() {
        "a name has at least one character"
    } else if name.len() > MAX_NAME_BYTES {
        "a name is at most 200 bytes long"
    } else if name.contains('/') {
        "a slash only separates a group from a name"
    } else if name.contains(char::is_control) {
        "remove its control characters"
    } else if name.trim() != name {
        "remove the spaces at its ends"
    } else if matches!(name, "." | "..") {
        "in a URL it would mean a folder"
    } else {
        return Ok(());
    };
    Err(NameError { name: shorten(name, 80).into_owned(), rule })
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Name, "a name in quotes");

/// A job's or a trigger's `group/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(SmolStr);

impl Key {
    pub fn new(group: &Name, name: &Name) -> Self {
        Self([group.as_str(), "/", name.as_str()].into_iter().collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its group and its name.
    pub fn parts(&self) -> (Name, Name) {
        (Name(self.group().into()), Name(self.name().into()))
    }

    pub fn group(&self) -> &str {
        self.0.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, name)| name)
    }
}

impl FromStr for Key {
    type Err = NameError;

    fn from_str(key: &str) -> Result<Self, NameError> {
        Ok(match key.split_once('/') {
            Some((group, name)) => {
                check(group).and_then(|()| check(name)).map(|()| Self(key.into()))?
            }
            None => Self::new(&Name::DEFAULT_GROUP, &key.parse()?),
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(Key, "a key such as \"group/name\"");

/// Who declared a job or a trigger: as a rule, a manifest's absolute path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Source(Arc<str>);

impl From<&str> for Source {
    fn from(source: &str) -> Self {
        Self(source.into())
    }
}

impl Source {
    /// Of what is added by a call of its own, and not through a manifest.
    pub const API: &str = "api";
    /// Of a job that is put by a call of its own, and of the triggers that come with it.
    pub const API_JOB: &str = "api job";

    /// Of the triggers that a job or a plugin adds.
    pub fn of_guest(guest: impl fmt::Display) -> Self {
        Self(format!("{GUEST_PREFIX}{guest}").into())
    }

    /// Whether what it declared may be declared again, so that having finished must be remembered.
    pub fn is_a_manifest(&self) -> bool {
        &*self.0 != Self::API && !self.0.starts_with(GUEST_PREFIX)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
