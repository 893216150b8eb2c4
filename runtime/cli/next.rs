use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use tickcell_host::Clock;
use tickcell_model::{
    Calendars, Cron, DeclaredTrigger, DstGap, Rule, Schedule, Timestamp, WrittenTime, Zone,
};
use tickcell_quartz::parse_zone;

use crate::{arguments::Xml, output::Output};

#[derive(clap::Args)]
pub(crate) struct Next {
    /// A cron expression, in quotes
    #[arg(required_unless_present = "file", allow_hyphen_values = true)]
    cron: Option<String>,
    /// The zone of the expression [default: UTC], or of Quartz's XML [default: this machine's]
    #[arg(long)]
    zone: Option<String>,
    /// A manifest or Quartz's XML, in place of an expression. Its modules are not opened
    #[arg(long, conflicts_with = "cron")]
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
        let given_zone =
            self.zone.as_deref().map(parse_zone).transpose().map_err(anyhow::Error::msg)?;
        let zone = given_zone.clone().unwrap_or(Zone::UTC);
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
        let file = Xml { zone: given_zone, classes: Vec::new() }.read(path)?;
        let schedules = file.declarations.schedules(&mut Calendars::new(), after);
        let schedules = schedules.map_err(|problems| file.document.explain(&problems))?;
        let by_key: BTreeMap<_, _> =
            schedules.iter().map(|(trigger, schedule)| (&trigger.key, times(schedule))).collect();
        output.show(&by_key, |text| {
            for (DeclaredTrigger { key, spec, .. }, _) in &schedules {
                match spec.after {
                    Some(_) => text.field(key.as_str(), spec.schedule_text()),
                    None => text.field(key.as_str(), lines(&by_key[key], &spec.zone()).join("\n")),
                }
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
