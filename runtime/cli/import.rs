use std::path::PathBuf;

use anyhow::Result;
use tickcell_model::{ModuleRef, Name, Zone};
use tickcell_quartz::{JobFile, XmlOptions, parse_zone};

use crate::{
    arguments::{assignment, class},
    output::{Output, note},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Quartz's job XML: 1.5, 1.8, 2.0 or Quartz.NET's
    Quartz {
        #[command(flatten)]
        file: File,
        /// A class's module [default: its last name]
        #[arg(long = "class", value_name = "CLASS=MODULE", value_parser = class)]
        classes: Vec<(String, ModuleRef)>,
    },
    /// A crontab's schedules. Each command becomes a job whose module you supply
    Crontab(File),
    /// An export of xxl-job's table xxl_job_info, as CSV or JSON
    XxlJob {
        #[command(flatten)]
        file: File,
        /// The app name of an executor group, from the table xxl_job_group. It becomes the pool
        #[arg(long = "app", value_name = "ID=NAME", value_parser = app)]
        apps: Vec<(u64, Name)>,
    },
}

#[derive(clap::Args)]
pub(crate) struct File {
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// The zone of the machine on which the file was in use
    #[arg(long, value_parser = parse_zone)]
    zone: Zone,
}

impl Command {
    pub(crate) fn run(self, output: Output) -> Result<()> {
        let read = match self {
            Self::Quartz { file: File { path, zone }, classes } => {
                let classes = classes.into_iter().collect();
                JobFile::read_xml(
                    &path,
                    &XmlOptions { zone: Some(zone), classes, ..XmlOptions::default() },
                )
            }
            Self::Crontab(File { path, zone }) => JobFile::read_crontab(&path, &zone),
            Self::XxlJob { file: File { path, zone }, apps } => {
                JobFile::read_xxl_job(&path, &zone, &apps.into_iter().collect())
            }
        }?;
        read.import_notes().iter().for_each(note);
        output.show_document(&read.file.manifest, &read.to_toml()?)
    }
}

fn app(argument: &str) -> Result<(u64, Name), String> {
    let (id, name) = assignment(argument)?;
    let id = id.trim().parse().map_err(|_| "write the group's number first, as in 1=billing")?;
    Ok((id, name.trim().parse().map_err(|error| format!("{error}"))?))
}
