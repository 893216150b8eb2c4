//! From bytes to a tree of XML, within bounds.

use std::{collections::HashSet, path::Path};

use encoding_rs::{Encoding, UTF_8};
use roxmltree::{Error, ParsingOptions};
use tickcell_model::{Document, FileError, Size, shorten};

/// Some 160,000 jobs, each with a trigger.
pub(crate) const MAX_SIZE: Size = Size::mib(64);
/// Quartz's own elements go seven deep, and each base calendar adds one.
const MAX_DEPTH: usize = 32;
/// More than real job XML of the largest size has. A node takes far more memory than `<a/>`.
const MAX_NODES: u32 = 8_000_000;
/// For one element's attributes, and for a file's namespace prefixes. Real files have under ten,
/// and the parser's time grows with the square of each.
const MAX_NAMES: usize = 64;
const MAX_ENTITIES: usize = 100;
const MAX_EXPANSION: Size = Size::mib(16);
/// The parser lets one reference to an entity lead to this many in all.
const NESTED_REFERENCES: usize = 256;
/// Holds any XML declaration.
const HEAD_BYTES: usize = 1024;

/// No TOML starts with `<`.
pub(crate) fn is_xml(bytes: &[u8]) -> bool {
    head(bytes).starts_with('<')
}

pub(super) fn decode(path: &Path, bytes: &[u8]) -> Result<Document, FileError> {
    if bytes.len() > MAX_SIZE.bytes() {
        return Err(FileError::new(
            path,
            None,
            format!("it is larger than the limit of {MAX_SIZE}"),
        ));
    }
    let head = head(bytes);
    let label = declared_encoding(&head).unwrap_or("UTF-8");
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let message =
            format!("no encoding is named {label:?}; save the file as UTF-8, and declare that");
        FileError::new(path, Some(1), message)
    })?;
    // Real UTF-16 has a byte-order mark. .NET also declares it in files that it saves as UTF-8.
    Document::decode(path, bytes, encoding.output_encoding())
}

fn head(bytes: &[u8]) -> String {
    UTF_8.decode(&bytes[..bytes.len().min(HEAD_BYTES)]).0.trim_start().into()
}

fn declared_encoding(head: &str) -> Option<&str> {
    let (declaration, _) = head.strip_prefix("<?xml")?.split_once("?>")?;
    quoted(declaration.split_once("encoding")?.1)
}

/// The first text in quotes.
fn quoted(text: &str) -> Option<&str> {
    let (quote, rest) = text[text.find(['"', '\''])?..].split_at(1);
    Some(rest.split_once(quote)?.0)
}

pub(super) fn parse(document: &Document) -> Result<roxmltree::Document<'_>, FileError> {
    check_names(document)?;
    check_entities(document)?;
    // With no resolver, the parser has no way to reach an external entity or DTD.
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, entity_resolver: None };
    let tree = roxmltree::Document::parse_with_options(document.text(), options)
        .map_err(|error| syntax_error(document, &error))?;
    let is_too_deep = |node: &roxmltree::Node| node.ancestors().nth(MAX_DEPTH + 1).is_some();
    if let Some(node) = tree.descendants().filter(|node| node.is_element()).find(is_too_deep) {
        let message = format!("elements are nested deeper than the limit of {MAX_DEPTH}");
        return Err(document.error_at(node.range().start, message));
    }
    Ok(tree)
}

fn check_names(document: &Document) -> Result<(), FileError> {
    let text = document.text();
    let crowded_tag = text.match_indices('<').find(|(start, _)| is_crowded(&text[start + 1..]));
    let mut prefixes = HashSet::new();
    let excess_prefix = text.match_indices("xmlns:").find(|(start, mark)| {
        prefixes.insert(text[start + mark.len()..].split(['=', ':']).next());
        prefixes.len() > MAX_NAMES
    });
    let Some((offset, _)) = crowded_tag.or(excess_prefix) else { return Ok(()) };
    let message = format!(
        "the limit is {MAX_NAMES} attributes in an element, and {MAX_NAMES} namespace prefixes in a file"
    );
    Err(document.error_at(offset, message))
}

/// Whether the tag that `text` begins with has too many attributes, counted by their quotes.
fn is_crowded(text: &str) -> bool {
    let (mut open_quote, mut count) = (None, 0);
    for byte in text.bytes() {
        match (open_quote, byte) {
            (_, b'<') | (None, b'>' | b'!') => break,
            (None, b'"' | b'\'') => (open_quote, count) = (Some(byte), count + 1),
            _ if open_quote == Some(byte) => open_quote = None,
            _ => {}
        }
    }
    count > MAX_NAMES
}

/// Refuses entities that could make a small file into a huge text, before any is expanded.
fn check_entities(document: &Document) -> Result<(), FileError> {
    let text = document.text();
    let starts: Vec<usize> =
        text.match_indices("<!ENTITY").map(|(start, _)| start).take(MAX_ENTITIES + 1).collect();
    let Some(&first) = starts.first() else { return Ok(()) };
    let values = || starts.iter().filter_map(|&start| quoted(&text[start..]));
    let longest = values().map(str::len).max().unwrap_or(0);
    let fan_out = if values().any(|value| value.contains('&')) { NESTED_REFERENCES } else { 1 };
    let growth = longest.saturating_mul(fan_out).saturating_mul(text.matches('&').count());
    if starts.len() > MAX_ENTITIES || growth > MAX_EXPANSION.bytes() {
        let message = format!(
            "the limit is {MAX_ENTITIES} entities, which may expand to {MAX_EXPANSION}; \
             write their text in their place"
        );
        return Err(document.error_at(first, message));
    }
    Ok(())
}

fn syntax_error(document: &Document, error: &Error) -> FileError {
    let message = match error {
        Error::UnknownEntityReference(name, _) => format!(
            "the entity &{}; has no text in this file, and external entities are never read; \
             write the text in its place",
            shorten(name, 80)
        ),
        Error::MalformedEntityReference(_) => "invalid XML: a lone &; write it as &amp;".into(),
        Error::NodesLimitReached => {
            format!("it has more than the limit of {MAX_NODES} elements and texts; split it")
        }
        _ => format!("invalid XML: {}", shorten(&error.to_string(), 200)),
    };
    match error {
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            document.error_at(document.text().trim_end().len(), message)
        }
        _ => FileError::new(document.path(), Some(error.pos().row as usize), message),
    }
}
