//! What is wrong with someone's input, where, and what to do about it.

use std::{convert::Infallible, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_path_to_error::Segment;
use tickcell_schedule::serde_as_text;

use crate::shorten;

/// A message may quote its input, which can be of any length.
const MAX_MESSAGE_BYTES: usize = 2000;

/// The way to a field, by keys and indices. It is written as a JSON Pointer: `/job/0/name`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPath(pub(crate) Vec<String>);

impl FieldPath {
    pub fn of(key: &str) -> Self {
        Self::default().join(key)
    }

    pub fn join(&self, key_or_index: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([key_or_index.to_string()]).collect())
    }

    pub fn keys(&self) -> &[String] {
        &self.0
    }

    pub fn problem(self, message: impl ToString) -> Problem {
        Problem { path: self, message: shorten(&message.to_string(), MAX_MESSAGE_BYTES).into() }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|key| write!(f, "/{}", key.replace('~', "~0").replace('/', "~1")))
    }
}

impl FromStr for FieldPath {
    type Err = Infallible;

    fn from_str(pointer: &str) -> Result<Self, Infallible> {
        let keys = pointer.split('/').skip(1);
        Ok(Self(keys.map(|key| key.replace("~1", "/").replace("~0", "~")).collect()))
    }
}

serde_as_text!(FieldPath, "a JSON Pointer");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    #[serde(rename = "pointer")]
    pub path: FieldPath,
    #[serde(rename = "detail")]
    pub message: String,
}

impl Problem {
    /// The same problem, as seen from the document that holds this one's at `parent`.
    pub fn within(mut self, parent: &FieldPath) -> Self {
        self.path.0.splice(..0, parent.0.iter().cloned());
        self
    }

    /// Puts serde's complaint in the words of someone who writes a file.
    pub(crate) fn from_serde(path: &serde_path_to_error::Path, message: &str) -> Self {
        let keys = path.iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        let path = FieldPath(keys.collect());
        // serde quotes what it found first, and then everything that it would have taken.
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let choice = |what: &str, found: &str, known: &[&str]| {
            let remedy = format!("use one of: {}", known.join(", "));
            let hint = did_you_mean(found, known.iter().copied(), &remedy);
            format!("unknown {what} {found:?}; {hint}")
        };
        let message = match (message.split(" `").next(), &quoted[..]) {
            (Some("unknown field"), [found, known @ ..]) => choice("key", found, known),
            (Some("unknown variant"), [found, known @ ..]) => choice("value", found, known),
            (Some("missing field"), [key]) => format!("the key {key:?} is missing; add it"),
            (Some("invalid type: map, expected a sequence"), []) => {
                "this is a list of tables; give its header double brackets, [[like.this]]".into()
            }
            _ => message
                .replace("a sequence", "a list in [ ]")
                .replace("a map", "a table in { }")
                .replace("a string", "text in quotes")
                .replace("a boolean", "true or false, without quotes")
                .replace("expected u64", "expected a whole number that is not negative")
                .replace("expected usize", "expected a whole number that is not negative")
                .replace("expected u32", "expected a whole number from 0 to 4294967295")
                .replace("expected i32", "expected a whole number"),
        };
        path.problem(message)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.path.0.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

/// The first problems that were found, one to a line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problems(Vec<Problem>);

impl Problems {
    /// More than anyone mends in one go.
    const MAX: usize = 20;

    pub fn add(&mut self, path: FieldPath, message: impl ToString) {
        if !self.is_full() {
            self.0.push(path.problem(message));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == Self::MAX
    }

    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter()
    }

    /// The problems of a manifest, as seen from the one table in it.
    pub fn of_lone(mut self) -> Self {
        for Problem { path: FieldPath(keys), .. } in &mut self.0 {
            keys.drain(..keys.len().min(2));
        }
        self
    }

    pub fn within(self, parent: &FieldPath) -> Self {
        Self(self.0.into_iter().map(|problem| problem.within(parent)).collect())
    }

    /// `value`, if nothing is wrong.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Problems {}

/// Deserializes, and says which field is at fault if that fails.
pub fn deserialize<'de, T: Deserialize<'de>>(input: impl Deserializer<'de>) -> Result<T, Problem> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| Problem::from_serde(error.path(), &error.inner().to_string()))
}

/// The one of `known` that is most like `found`, if any is near.
pub fn nearest<'a>(found: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let found = shorten(found, 200).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&found, &name.to_lowercase());
    let nearest = known.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.filter(|(likeness, _)| *likeness > 0.8).map(|(_, name)| name)
}

/// A question that offers the nearest of `known`, or else `remedy`.
pub fn did_you_mean<'a>(found: &str, known: impl Iterator<Item = &'a str>, remedy: &str) -> String {
    nearest(found, known).map_or(remedy.into(), |name| format!("did you mean {name:?}?"))
}
