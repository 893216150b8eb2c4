use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tickcell_model::{Name, api::CalendarDetail};

use crate::{
    arguments::{as_table, blame_options},
    connect::Remote,
    output::{Output, optional},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the calendars
    List,
    /// Show what a calendar excludes
    Show { name: Name },
    /// Add a calendar, which excludes all that its options name. They are a manifest's keys
    Add(Box<Add>),
    /// Delete a calendar that nothing uses
    Delete { name: Name },
}

#[derive(clap::Args, Serialize)]
pub(crate) struct Add {
    name: Name,
    /// Replace the calendar of that name, if there is one. Its triggers follow at once
    #[arg(long)]
    #[serde(skip)]
    replace: bool,
    /// Days, such as 2027-05-06,2027-05-07
    #[arg(long, value_delimiter = ',')]
    dates: Vec<String>,
    /// Days of every year, such as 12-25
    #[arg(long, value_name = "DAYS", value_delimiter = ',')]
    annual: Vec<String>,
    /// Days of every month, such as 1,31
    #[arg(long, value_name = "DAYS", value_delimiter = ',')]
    monthly: Vec<u8>,
    /// Days of every week, such as sat,sun
    #[arg(long, value_name = "DAYS", value_delimiter = ',')]
    weekly: Vec<String>,
    /// Hours of every day, such as 22:00-23:30
    #[arg(long, value_name = "FROM-TO", value_parser = hours)]
    daily: Option<(String, String)>,
    /// With --daily: all other hours
    #[arg(long, requires = "daily")]
    #[serde(skip)]
    invert: bool,
    /// The seconds that a cron expression matches
    #[arg(long, value_name = "EXPR")]
    cron: Option<String>,
    /// Working days that would otherwise be excluded
    #[arg(long, value_name = "DATES", value_delimiter = ',')]
    except: Vec<String>,
    /// A calendar whose times this one excludes too
    #[arg(long, value_name = "NAME")]
    base: Option<String>,
    /// The zone of its days and hours [default: UTC]
    #[arg(long)]
    zone: Option<String>,
    /// Any text
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

fn hours(text: &str) -> Result<(String, String), &'static str> {
    let (from, to) = text.split_once('-').ok_or("write it as 22:00-23:30")?;
    Ok((from.trim().into(), to.trim().into()))
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::List => {
                let calendars = client.calendars().await?;
                let heads = ["CALENDAR", "BASE", "SOURCE", "DESCRIPTION"];
                output.table(
                    &calendars,
                    "calendars",
                    heads,
                    |CalendarDetail { name, source, spec }| {
                        [
                            name.to_string(),
                            optional(spec.base.as_ref()),
                            source.to_string(),
                            spec.description.clone(),
                        ]
                    },
                )
            }
            Self::Show { name } => show(&client.calendar(&name).await?, output),
            Self::Add(add) => {
                let hours =
                    |(from, to): &(_, _)| json!({ "from": from, "to": to, "invert": add.invert });
                let mut table = json!(add);
                table["daily"] = json!(add.daily.as_ref().map(hours));
                let spec = as_table(table)?;
                let added = if add.replace {
                    client.put_calendar(&spec).await
                } else {
                    client.add_calendar(&spec).await
                };
                show(&added.map_err(blame_options)?, output)
            }
            Self::Delete { name } => {
                client.delete_calendar(&name).await?;
                output.done("deleted", &name)
            }
        }
    }
}

fn show(calendar: &CalendarDetail, output: Output) -> Result<()> {
    output.show(calendar, |text| {
        text.field("calendar", &calendar.name);
        text.fields(&calendar.spec, &["name"]);
        text.field("source", &calendar.source);
    })
}
