//! What xxl-job's executors say to their admin.

use serde::Deserialize;
use serde_json::Value;

use crate::{Refusal, shorten};

const MAX_ADDRESS_BYTES: usize = 255;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub registry_group: String,
    /// Its app's name.
    pub registry_key: String,
    /// Its address.
    pub registry_value: String,
}

/// How an executor says that a run has ended.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Callback {
    pub log_id: i64,
    pub handle_code: i64,
    pub handle_msg: Option<String>,
}

/// To any of the admin's requests.
#[derive(Debug, Deserialize)]
pub struct Answer {
    pub code: i64,
    pub msg: Option<String>,
    #[serde(default)]
    content: Value,
    /// The name that `content` has from version 3.3 on.
    #[serde(default)]
    data: Value,
}

/// A part of a run's log.
#[derive(Debug)]
pub struct LogPage<'a> {
    pub lines: Vec<&'a str>,
    /// The number to ask for next.
    pub next_line: i64,
}

impl Answer {
    /// `None` unless it has some of the log from the line `first` on.
    pub fn log_page(&self, first: i64) -> Option<LogPage<'_>> {
        let page = if self.content.is_null() { &self.data } else { &self.content };
        // What an executor says in place of a log has no line break, and may have any numbers.
        let text = page["logContent"].as_str().filter(|text| text.ends_with('\n'))?;
        let last = page["toLineNum"].as_i64().filter(|&last| last >= first)?;
        let lines = text.lines().flat_map(|line| line.split("<br>"));
        let lines = lines.filter(|line| !line.trim().is_empty()).collect();
        Some(LogPage { lines, next_line: last.checked_add(1)? })
    }
}

/// With one slash at its end, as paths are added to it.
pub fn normal_address(address: &str) -> Result<String, Refusal> {
    let address = format!("{}/", address.trim().trim_end_matches('/'));
    if address.len() > MAX_ADDRESS_BYTES
        || address.contains(['?', '#'])
        || !address.starts_with("http")
    {
        let address = shorten(&address, 100);
        return Err(Refusal::invalid(format!(
            "{address:?} is not an address such as http://10.0.0.5:9999/"
        )));
    }
    Ok(address)
}
