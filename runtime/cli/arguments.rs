//! Forms of argument that several commands take.

use anyhow::Result;
use tickcell_host::Clock;
use tickcell_model::{JobDataMap, TimeSpan, Timestamp, Value, WrittenTime, Zone};

#[derive(clap::Args)]
pub(crate) struct Data {
    /// A key of job data. The value is read as JSON if it is that, and otherwise as text
    #[arg(long = "data", value_name = "KEY=VALUE", value_parser = data_entry)]
    pub(crate) entries: Vec<(String, Value)>,
}

impl Data {
    pub(crate) fn into_map(self) -> Result<JobDataMap> {
        Ok(JobDataMap::default().with(self.entries)?)
    }
}

pub(crate) fn data_entry(argument: &str) -> Result<(String, Value), String> {
    let (key, text) = assignment(argument)?;
    // An integer that JSON would round, such as a long account number, is kept as text.
    let is_integer = text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    let json =
        serde_json::from_str(&text).ok().filter(|json: &Value| !(is_integer && json.is_f64()));
    Ok((key, json.unwrap_or(text.into())))
}

pub(crate) fn assignment(argument: &str) -> Result<(String, String), String> {
    let (key, value) = argument.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

/// A time in UTC, or a length of time that counts back from now.
pub(crate) fn past_time(argument: &str) -> Result<Timestamp, String> {
    match argument.parse::<TimeSpan>() {
        Ok(ago) => Ok(Clock::System.now() - ago.duration()),
        Err(_) => (argument.parse::<WrittenTime>())
            .map(|time| time.first_instant(&Zone::UTC))
            .map_err(|error| format!("{error}, or how long ago, such as \"1h\"")),
    }
}
