//! A table's rows, as database tools save them.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, value::RawValue};
use tickcell_model::{Document, FileError};

/// Every version has it, and no other table does.
const TELLING_COLUMN: &str = "executorhandler";
/// Of the objects and lists around the rows.
const MAX_WRAPPING: usize = 4;

pub(super) struct Row {
    pub(super) offset: usize,
    cells: HashMap<String, String>,
}

impl Row {
    /// `None` if there is no such column.
    pub(super) fn get(&self, column: &str) -> Option<&str> {
        self.cells.get(&plain(column)).map(String::as_str)
    }
}

pub(super) fn rows(document: &Document) -> Result<Vec<Row>, FileError> {
    match document.text().trim_start().starts_with(['[', '{']) {
        true => json_rows(document),
        false => csv_rows(document),
    }
}

/// The same for `JOB_DESC`, `jobDesc` and `` `t.job_desc` ``.
fn plain(column: &str) -> String {
    let name = column.rsplit('.').next().unwrap_or(column);
    name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

fn no_table(document: &Document) -> FileError {
    document.error_at(
        0,
        "it has no column executor_handler; export xxl_job_info as CSV with its header, or as JSON",
    )
}

fn csv_rows(document: &Document) -> Result<Vec<Row>, FileError> {
    let text = document.text();
    let header = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let delimiter = b"|;\t,".iter().max_by_key(|&&it| header.matches(char::from(it)).count());
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(*delimiter.unwrap_or(&b','))
        .flexible(true)
        .from_reader(text.as_bytes());
    let columns: Vec<_> =
        reader.headers().map_err(|_| no_table(document))?.iter().map(plain).collect();
    if !columns.iter().any(|column| column == TELLING_COLUMN) {
        return Err(no_table(document));
    }

    // The reader's place may be on the line break before a row.
    let start = |position: Option<&csv::Position>| {
        let rest = position.and_then(|it| text.get(it.byte() as usize..)).unwrap_or(text);
        text.len() - rest.trim_start_matches(['\r', '\n']).len()
    };
    let row = |record: csv::StringRecord| {
        let offset = start(record.position());
        if record.len() != columns.len() {
            let why = "this row has not as many cells as the header; export it with quotes around text, or as JSON";
            return Err(document.error_at(offset, why));
        }
        let cell =
            |text: &str| if matches!(text, "NULL" | r"\N") { String::new() } else { text.into() };
        Ok(Row { offset, cells: columns.iter().cloned().zip(record.iter().map(cell)).collect() })
    };
    // A flexible reader of text in memory has no errors.
    let records = reader.records().flatten();
    records.filter(|record| !record.as_slice().trim().is_empty()).map(row).collect()
}

/// A list of objects, an object to a line, or either inside what a tool has put around it.
fn json_rows(document: &Document) -> Result<Vec<Row>, FileError> {
    let mut rows = Vec::new();
    for value in serde_json::Deserializer::from_str(document.text()).into_iter::<&RawValue>() {
        let value = value.map_err(|error| {
            FileError::new(document.path(), Some(error.line()), format!("invalid JSON: {error}"))
        })?;
        collect(document, value, MAX_WRAPPING, &mut rows);
    }
    rows.sort_by_key(|row| row.offset);
    if rows.is_empty() { Err(no_table(document)) } else { Ok(rows) }
}

fn collect(document: &Document, json: &RawValue, depth: usize, rows: &mut Vec<Row>) {
    let inner = match serde_json::from_str::<BTreeMap<String, &RawValue>>(json.get()) {
        Ok(object) if object.keys().any(|key| plain(key) == TELLING_COLUMN) => {
            let cell = |json: &RawValue| match serde_json::from_str(json.get()) {
                Ok(Value::String(text)) => text,
                Ok(Value::Null) => String::new(),
                _ => json.get().into(),
            };
            let offset = json.get().as_ptr().addr() - document.text().as_ptr().addr();
            return rows.push(Row {
                offset,
                cells: object.iter().map(|(key, it)| (plain(key), cell(it))).collect(),
            });
        }
        Ok(object) => object.into_values().collect(),
        Err(_) => serde_json::from_str::<Vec<&RawValue>>(json.get()).unwrap_or_default(),
    };
    for value in inner.into_iter().filter(|_| depth > 0) {
        collect(document, value, depth - 1, rows);
    }
}
