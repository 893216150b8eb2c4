use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use tickcell_host::Clock;
use tickcell_model::{Cron, DstGap, ManifestFile, Rule, Schedule, Timestamp, WrittenTime, Zone};

use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Next {
    /// A cron expression, in quotes
    #[arg(required_unless_present = "file", allow_hyphen_values = true)]
    cron: Option<String>,
    /// The zone of the expression [default: UTC]
    #[arg(long)]
    zone: Option<String>,
    /// A manifest, in place of an expression. Its modules are not opened
    #[arg(long, conflicts_with_all = ["cron", "zone"])]
    file: Option<PathBuf>,
    /// Show the times strictly after this one [default: now]
    #[arg(long, value_name = "TIME")]
    after: Option<WrittenTime>,
    /// How many times to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    count: u32,
}

impl Next {
    pub(crate) fn run(self, output: Output) -> Result<()> {
        let zone = self.zone.as_deref().map_or(Ok(Zone::UTC), str::parse)?;
        let after =
            self.after.map_or_else(|| Clock::System.now(), |after| after.first_instant(&zone));
        let times = |schedule: &Schedule| -> Vec<Timestamp> {
            schedule.times_after(after).take(self.count as usize).collect()
        };

        let Some(path) = &self.file else {
            let cron: Cron = self.cron.as_deref().unwrap_or_default().parse()?;
            let times = times(&Rule::Cron { cron, zone: zone.clone(), gap: DstGap::Shift }.into());
            return output
                .show(&times, |text| lines(&times, &zone).iter().for_each(|line| text.line(line)));
        };
        let file = ManifestFile::read(path)?;
        let triggers = || file.declarations.jobs.iter().flat_map(|job| &job.triggers);
        let by_key: BTreeMap<_, _> =
            triggers().map(|(key, _, schedule)| (key, times(schedule))).collect();
        output.show(&by_key, |text| {
            for (key, spec, _) in triggers() {
                text.field(key.as_str(), lines(&by_key[key], &spec.zone()).join("\n"));
            }
        })
    }
}

fn lines(times: &[Timestamp], zone: &Zone) -> Vec<String> {
    if times.is_empty() {
        return vec!["it never fires after that time".into()];
    }
    times.iter().map(|&time| format!("{} {zone}", zone.display(time))).collect()
}
