use std::{convert::Infallible, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tickcell_schedule::serde_as_text;

use crate::Key;

/// A test of a name or a group. It is written as `etl`, `etl*`, `*etl`, `*etl*` or `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Any,
}

impl Pattern {
    /// What every match begins with.
    pub fn start(&self) -> &str {
        match self {
            Self::Equals(start) | Self::StartsWith(start) => start,
            Self::EndsWith(_) | Self::Contains(_) | Self::Any => "",
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Equals(whole) => text == whole,
            Self::StartsWith(start) => text.starts_with(start),
            Self::EndsWith(end) => text.ends_with(end),
            Self::Contains(part) => text.contains(part),
            Self::Any => true,
        }
    }
}

impl FromStr for Pattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match (text.strip_prefix('*'), text.strip_suffix('*')) {
            (Some(""), _) => Self::Any,
            (Some(rest), Some(_)) => Self::Contains(rest[..rest.len() - 1].into()),
            (Some(end), None) => Self::EndsWith(end.into()),
            (None, Some(start)) => Self::StartsWith(start.into()),
            (None, None) => Self::Equals(text.into()),
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Equals(whole) => f.write_str(whole),
            Self::StartsWith(start) => write!(f, "{start}*"),
            Self::EndsWith(end) => write!(f, "*{end}"),
            Self::Contains(part) => write!(f, "*{part}*"),
            Self::Any => f.write_str("*"),
        }
    }
}

serde_as_text!(Pattern, "a pattern such as \"etl*\"");

/// A test of a job's or a trigger's key, such as `{ not = { group = "etl*" } }`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matcher {
    Everything,
    Key(Key),
    Name(Pattern),
    Group(Pattern),
    And(Vec<Self>),
    Or(Vec<Self>),
    Not(Box<Self>),
}

impl Matcher {
    pub fn matches(&self, key: &Key) -> bool {
        match self {
            Self::Everything => true,
            Self::Key(wanted) => key == wanted,
            Self::Name(pattern) => pattern.matches(key.name()),
            Self::Group(pattern) => pattern.matches(key.group()),
            Self::And(all) => all.iter().all(|matcher| matcher.matches(key)),
            Self::Or(any) => any.iter().any(|matcher| matcher.matches(key)),
            Self::Not(matcher) => !matcher.matches(key),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_matcher_picks_its_keys() {
        let keys = ["etl/load", "etl-2/load", "my-etl/clean", "web/clean"];
        for (matcher, expected) in [
            (json!("everything"), "0123"),
            (json!({"key": "etl/load"}), "0"),
            (json!({"group": "etl"}), "0"),
            (json!({"group": "etl*"}), "01"),
            (json!({"group": "*etl"}), "02"),
            (json!({"group": "*etl*"}), "012"),
            (json!({"and": [{"name": "clean"}, {"not": {"group": "web"}}]}), "2"),
            (json!({"or": [{"name": "*oa*"}, {"group": "web"}]}), "013"),
        ] {
            let parsed: Matcher = serde_json::from_value(matcher.clone()).unwrap();
            let picked = (0..4).filter(|&index| parsed.matches(&keys[index].parse().unwrap()));
            assert_eq!(picked.map(|index| index.to_string()).collect::<String>(), expected);
            assert_eq!(json!(parsed), matcher);
        }
    }
}
