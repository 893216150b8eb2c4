//! A text file, as a rule TOML, and errors that point into it.

use std::{
    cell::LazyCell,
    collections::HashMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use encoding_rs::Encoding;
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{FieldPath, Problem, Problems, Size, printable, shorten};

/// As for JSON. TOML's parser limits brackets and a key's dots apart, and those multiply.
const MAX_DEPTH: usize = 128;

/// What is wrong with a file: a line each, as `file:line: where: what; remedy`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FileError {
    message: String,
    /// The cause is not in the file, so the same file may be taken later.
    pub may_pass: bool,
}

impl FileError {
    pub fn new(path: &Path, line: Option<usize>, message: impl fmt::Display) -> Self {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let message = printable(&format!("{}{line}: {message}", path.display())).into_owned();
        Self { message, may_pass: false }
    }
}

#[derive(Clone, Debug)]
pub struct Document {
    path: PathBuf,
    text: String,
    /// `None` for TOML, whose own structure says where each field is.
    places: Option<Places>,
}

/// Where the fields of a manifest came from, in a file of another format.
#[derive(Clone, Debug, Default)]
pub struct Places(HashMap<Vec<String>, Place>);

#[derive(Clone, Debug)]
pub struct Place {
    pub offset: usize,
    /// What the file's author calls it, such as `job "report"`.
    pub label: String,
    /// Replaces a remedy that only makes sense in a manifest.
    pub remedy: Option<String>,
}

impl Places {
    pub fn insert(&mut self, path: FieldPath, place: Place) {
        self.0.insert(path.0, place);
    }

    /// The offset of the deepest place on the problem's path, and the problem in the file's terms.
    fn describe(&self, Problem { path, message }: &Problem) -> (usize, String) {
        let depths = 0..=path.0.len();
        let places: Vec<_> = depths.filter_map(|depth| self.0.get(&path.0[..depth])).collect();
        let Some(last) = places.last() else { return (0, message.clone()) };
        let labels: String = places.iter().map(|place| format!("{}: ", place.label)).collect();
        match last.remedy.as_ref().zip(message.rsplit_once("; ")) {
            Some((remedy, (what, hint))) if !hint.starts_with("did you mean") => {
                (last.offset, format!("{labels}{what}; {remedy}"))
            }
            _ => (last.offset, format!("{labels}{message}")),
        }
    }
}

impl Document {
    /// About half a million jobs.
    pub const MAX_SIZE: Size = Size::mib(64);

    pub fn read(path: &Path) -> Result<Self, FileError> {
        Self::decode(path, &Self::read_bytes(path, Self::MAX_SIZE)?, encoding_rs::UTF_8)
    }

    pub fn read_bytes(path: &Path, limit: Size) -> Result<Vec<u8>, FileError> {
        read_at_most(path, limit)
            .map_err(|error| FileError::new(path, None, format!("cannot be read: {error}")))
    }

    /// A byte-order mark, be it UTF-8's or UTF-16's, overrides `encoding`.
    pub fn decode(
        path: &Path,
        bytes: &[u8],
        encoding: &'static Encoding,
    ) -> Result<Self, FileError> {
        let (text, encoding, malformed) = encoding.decode(bytes);
        let document = Self::new(path, text);
        if malformed {
            let offset = document.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let message = format!("this is not {} text; save the file as UTF-8", encoding.name());
            return Err(document.error_at(offset, message));
        }
        Ok(document)
    }

    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), places: None }
    }

    /// For a file that is not TOML.
    pub fn with_places(self, places: Places) -> Self {
        Self { places: Some(places), ..self }
    }

    pub fn is_toml(&self) -> bool {
        self.places.is_none()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where a path that is written in this file leads.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(&self.path).join(path)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        let mut root = DeTable::parse(&self.text).map_err(|error| self.syntax_error(&error))?;
        root.get_mut().iter_mut().try_for_each(|(_, value)| self.make_json_like(value, 1))?;
        serde_path_to_error::deserialize(toml::Deserializer::from(root)).map_err(|error| {
            self.explain(&Problem::from_serde(error.path(), error.inner().message()).into())
        })
    }

    /// Finds each problem's line, and names the table that it is in.
    pub fn explain(&self, problems: &Problems) -> FileError {
        let root =
            LazyCell::new(|| DeValue::Table(DeTable::parse_recoverable(&self.text).0.into_inner()));
        let lines = problems.iter().map(|problem| {
            let (offset, message) = match &self.places {
                Some(places) => places.describe(problem),
                None => {
                    let (offset, place) = locate(&root, &problem.path);
                    (offset, format!("{place}{}", problem.message))
                }
            };
            self.error_at(offset, message).message
        });
        FileError { message: lines.collect::<Vec<_>>().join("\n"), may_pass: false }
    }

    /// Date-times become the strings that JSON would have. JSON has no `nan` or `inf` at all.
    fn make_json_like(&self, value: &mut Spanned<DeValue>, depth: usize) -> Result<(), FileError> {
        let span = value.span();
        let inner = |value| self.make_json_like(value, depth + 1);
        match value.get_mut() {
            _ if depth > MAX_DEPTH => {
                let message = format!("this is nested over {MAX_DEPTH} levels deep; flatten it");
                return Err(self.error_at(span.start, message));
            }
            DeValue::Table(table) => {
                table.iter_mut().map(|(_, value)| value).try_for_each(inner)?
            }
            DeValue::Array(items) => items.iter_mut().try_for_each(inner)?,
            DeValue::Datetime(time) => *value.get_mut() = DeValue::String(time.to_string().into()),
            DeValue::Float(float) if !float.as_str().parse().is_ok_and(f64::is_finite) => {
                let message = format!("{float} is not a finite number; write it in quotes");
                return Err(self.error_at(span.start, message));
            }
            _ => {}
        }
        Ok(())
    }

    fn syntax_error(&self, error: &toml::de::Error) -> FileError {
        let offset = error.span().map_or(0, |span| span.start);
        let line = self.text.lines().nth(self.line_at(offset) - 1).unwrap_or_default();
        let line = shorten(line.trim(), 80);
        self.error_at(offset, format!("invalid TOML in `{line}`: {}", error.message()))
    }

    pub fn error_at(&self, offset: usize, message: impl fmt::Display) -> FileError {
        FileError::new(&self.path, Some(self.line_at(offset)), message)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
    }
}

/// The offset of the deepest part of `path` that exists, and the path as the file's author would
/// say it: `job "report": trigger.cron: `.
fn locate(root: &DeValue, path: &FieldPath) -> (usize, String) {
    let (mut value, mut offset) = (Some(root), 0);
    let (mut owner, mut keys) = (String::new(), Vec::new());
    for key in &path.0 {
        let index = key.parse::<usize>().ok().filter(|_| value.is_some_and(DeValue::is_array));
        let child = value.and_then(|value| index.map_or(value.get(&**key), |i| value.get(i)));
        offset = child.map_or(offset, |child| child.span().start);
        value = child.map(Spanned::get_ref);
        match (index, value.and_then(|table| table.get("name")?.get_ref().as_str())) {
            (Some(_), Some(name)) if owner.is_empty() => {
                owner = format!("{} {:?}: ", keys.join("."), shorten(name, 80));
                keys.clear();
            }
            (Some(_), _) => {}
            (None, _) => keys.push(shorten(key, 80)),
        }
    }
    (offset, if keys.is_empty() { owner } else { format!("{owner}{}: ", keys.join(".")) })
}

pub(crate) fn read_at_most(path: &Path, limit: Size) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit.0 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit.bytes() {
        return Err(io::Error::other(format!("it is larger than the limit of {limit}")));
    }
    Ok(bytes)
}
