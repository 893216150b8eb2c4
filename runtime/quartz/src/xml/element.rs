//! Reading an element's children as typed values, with errors at their lines.

use std::{fmt::Display, str::FromStr};

use roxmltree::Node;
use tickcell_model::{
    Document, FileError, JobDataMap, Key, Name, Place, Value, did_you_mean, shorten,
};

pub(super) type Result<T> = std::result::Result<T, FileError>;

/// Namespaces are disregarded: files have Quartz's, Quartz.NET's, an older one or none.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    document: &'a Document,
}

impl<'a> Element<'a> {
    pub(super) fn root(tree: &'a roxmltree::Document<'a>, document: &'a Document) -> Self {
        Self { node: tree.root_element(), document }
    }

    /// By Quartz 2.0's name, where another dialect has its own.
    pub(super) fn name(self) -> &'a str {
        match self.node.tag_name().name() {
            "job-type" => "job-class",
            "durable" => "durability",
            "volatile" => "volatility",
            "date-interval" => "calendar-interval",
            name => name,
        }
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self })
    }

    pub(super) fn all(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    /// Refuses any other child, since a misspelt one would silently change a schedule.
    pub(super) fn allow(self, known: &[&str]) -> Result<Self> {
        let Some(child) = self.children().find(|child| !known.contains(&child.name())) else {
            return Ok(self);
        };
        let remedy = format!("use one of: {}", known.join(", "));
        let hint = did_you_mean(child.name(), known.iter().copied(), &remedy);
        Err(child.error(format!("Quartz's job XML has no such element in {}; {hint}", self.tag())))
    }

    pub(super) fn child(self, name: &str) -> Result<Option<Self>> {
        let mut found = self.all(name);
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(second.error("it is given twice; remove one")),
            (first, None) => Ok(first),
        }
    }

    /// The child's value, as `parse` reads it. An empty child counts as absent, as in Quartz.
    pub(super) fn read<T, E: Display>(
        self,
        name: &str,
        parse: impl FnOnce(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(child) = self.child(name)? else { return Ok(None) };
        let text = child.text()?;
        let value = (!text.is_empty()).then(|| parse(&text));
        value.transpose().map_err(|error| child.error(error))
    }

    pub(super) fn get<T: FromStr<Err: Display>>(self, name: &str) -> Result<Option<T>> {
        self.read(name, str::parse)
    }

    pub(super) fn require<T: FromStr<Err: Display>>(self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| self.lacks(name))
    }

    pub(super) fn lacks(self, name: &str) -> FileError {
        self.error(format!("<{name}> is missing or empty; add it"))
    }

    pub(super) fn key(self, group: &str, name: &str) -> Result<Key> {
        Ok(Key::new(&self.get(group)?.unwrap_or(Name::DEFAULT_GROUP), &self.require(name)?))
    }

    pub(super) fn attribute(self, name: &str) -> Option<&'a str> {
        self.node.attribute(name).map(str::trim)
    }

    /// Trimmed, and whole though a comment interrupts it.
    pub(super) fn text(self) -> Result<String> {
        if let Some(child) = self.children().next() {
            return Err(child.error(format!("{} holds only text; write < as &lt;", self.tag())));
        }
        let parts = self.node.children().filter(Node::is_text).filter_map(|node| node.text());
        Ok(parts.collect::<String>().trim().into())
    }

    /// Its `job-data-map`, whose values are all strings.
    pub(super) fn data(self) -> Result<JobDataMap> {
        let Some(map) = self.child("job-data-map")? else { return Ok(JobDataMap::default()) };
        let entries = map.allow(&["entry"])?.children().map(|entry| {
            let value = entry.allow(&["key", "value"])?.get("value")?.unwrap_or_default();
            Ok((entry.require("key")?, Value::String(value)))
        });
        JobDataMap::new(entries.collect::<Result<_>>()?).map_err(|error| map.error(error))
    }

    pub(super) fn place(self) -> Place {
        Place { offset: self.node.range().start, label: self.tag(), remedy: None }
    }

    /// The place of a job, a trigger or a calendar.
    pub(super) fn place_of(self, kind: &str, name: &str) -> Place {
        Place { label: format!("{kind} {name:?}"), ..self.place() }
    }

    pub(super) fn error(self, message: impl Display) -> FileError {
        let message = format!("{}: {}", self.tag(), shorten(&message.to_string(), 1000));
        self.document.error_at(self.node.range().start, message)
    }

    fn tag(self) -> String {
        format!("<{}>", shorten(self.node.tag_name().name(), 80))
    }
}
