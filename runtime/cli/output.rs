//! What the commands print. Whatever users and guests wrote is escaped on the way out.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tabwriter::TabWriter;
use tickcell_model::{JobDataMap, RunCounts, counted, printable};

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Output {
    /// Print one JSON value on stdout
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

/// A failure whose details the command has printed already.
#[derive(Debug, thiserror::Error)]
#[error("it did not succeed")]
pub(crate) struct AlreadyShown;

impl Output {
    /// Prints `value` as JSON, or else as `for_people` writes it.
    pub(crate) fn show<T: Serialize>(
        self,
        value: &T,
        for_people: impl FnOnce(&mut Text),
    ) -> Result<()> {
        let mut stdout = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer_pretty(&mut stdout, value).map_err(io::Error::from)?;
            writeln!(stdout)?;
            return Ok(stdout.flush()?);
        }
        let mut text = Text::default();
        for_people(&mut text);
        let mut aligned = TabWriter::new(Vec::new()).minwidth(0);
        aligned.write_all(text.0.as_bytes())?;
        // An empty last cell keeps the columns before it in line, and leaves padding behind.
        for (line, cells) in String::from_utf8(aligned.into_inner()?)?.lines().zip(text.0.lines()) {
            writeln!(stdout, "{}", if cells.ends_with('\t') { line.trim_end() } else { line })?;
        }
        Ok(stdout.flush()?)
    }

    /// Prints a document as it is, or else `value` as JSON.
    pub(crate) fn show_document<T: Serialize>(self, value: &T, document: &str) -> Result<()> {
        if self.json {
            return self.show(value, |_| {});
        }
        Ok(io::stdout().write_all(document.as_bytes())?)
    }

    /// A list, whose items are the `noun`.
    pub(crate) fn table<T: Serialize, const N: usize>(
        self,
        items: &[T],
        noun: &str,
        heads: [&str; N],
        cells: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        self.show(&items, |text| {
            if items.is_empty() {
                return text.line(format_args!("no {noun}"));
            }
            for row in [heads.map(String::from)].into_iter().chain(items.iter().map(cells)) {
                text.row(&row.each_ref().map(|cell| cell as &dyn Display));
            }
        })
    }

    pub(crate) fn show_map(self, map: &JobDataMap) -> Result<()> {
        self.show(map, |text| map.iter().for_each(|(key, value)| text.row(&[&key, value])))
    }

    /// For a command that has nothing to return, such as `deleted DEFAULT/report`.
    pub(crate) fn done(self, deed: &str, key: &(impl Display + Serialize)) -> Result<()> {
        self.show(&json!({ deed: key }), |text| text.line(format_args!("{deed} {key}")))
    }

    pub(crate) fn error(self, error: &anyhow::Error) {
        if error.is::<AlreadyShown>() {
            return;
        }
        let message = format!("{error:#}");
        let lines: Vec<_> = message.lines().map(printable).collect();
        writeln!(io::stderr(), "error: {}", lines.join("\n       ")).ok();
        self.show(&json!({ "error": message }), |_| {}).ok();
    }
}

/// Lines of cells. Those that are next to each other line up in columns.
#[derive(Default)]
pub(crate) struct Text(String);

impl Text {
    pub(crate) fn row(&mut self, cells: &[&dyn Display]) {
        let cells = cells.iter().map(|cell| printable(&cell.to_string()).replace('\t', "    "));
        self.0 += &cells.collect::<Vec<_>>().join("\t");
        self.0.push('\n');
    }

    pub(crate) fn line(&mut self, line: impl Display) {
        self.row(&[&line]);
    }

    /// Each key of a manifest's table, but those that are shown otherwise.
    pub(crate) fn fields(&mut self, table: &impl Serialize, but: &[&str]) {
        let table = json!(table);
        for (key, value) in
            table.as_object().into_iter().flatten().filter(|(key, _)| !but.contains(&key.as_str()))
        {
            self.field(key, value.as_str().map_or_else(|| value.to_string(), String::from));
        }
    }

    /// A label and its value, which may have several lines, or none.
    pub(crate) fn field(&mut self, label: &str, value: impl Display) {
        for (index, line) in value.to_string().lines().enumerate() {
            self.row(&[&if index == 0 { label } else { "" }, &line]);
        }
    }
}

/// Says something on stderr, beside the command's own output.
pub(crate) fn note(text: impl Display) {
    writeln!(io::stderr(), "note: {}", printable(&text.to_string())).ok();
}

/// The value, or nothing.
pub(crate) fn optional(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Such as `41 succeeded, 1 lost`.
pub(crate) fn counts(runs: &RunCounts) -> String {
    let seen = runs.iter().filter(|(_, count)| *count > 0);
    let parts: Vec<String> = seen.map(|(outcome, count)| format!("{count} {outcome}")).collect();
    if parts.is_empty() { "none".into() } else { parts.join(", ") }
}

pub(crate) fn plural(count: usize, noun: &str) -> String {
    counted(count as u64, noun)
}
