//! The calendars of 1.5. XML gives only their classes, so each excludes what a new one does.

use std::collections::BTreeSet;

use tickcell_model::{CalendarSpec, FieldPath, Name, Weekday, shorten};

use super::{Element, Reader, Result};
use crate::value::{last_name, without_assembly};

impl Reader<'_> {
    pub(super) fn calendar(&mut self, calendar: Element) -> Result<()> {
        let name: Name = calendar.require("name")?;
        let path = FieldPath::of("calendar").join(self.manifest.calendars.len());
        self.places.insert(path, calendar.place_of("calendar", name.as_str()));
        self.manifest.calendars.push(CalendarSpec {
            description: calendar.get("description")?.unwrap_or_default(),
            zone: Some(self.zone(calendar)?),
            weekly: excluded_days(calendar)?,
            ..CalendarSpec::new(name)
        });
        Ok(())
    }
}

/// With those of its bases, which Quartz does not store under their own names.
fn excluded_days(calendar: Element) -> Result<BTreeSet<Weekday>> {
    let base = calendar.allow(&["name", "description", "base-calendar"])?.child("base-calendar")?;
    let mut days = base.map(excluded_days).transpose()?.unwrap_or_default();
    let class = calendar.attribute("class-name").or(calendar.attribute("type")).unwrap_or_default();
    let is_quartz = without_assembly(class).to_lowercase().contains("quartz.impl.calendar.");
    match last_name(class) {
        "WeeklyCalendar" if is_quartz => {
            days.extend(["sat", "sun"].iter().flat_map(|day| day.parse::<Weekday>()))
        }
        "AnnualCalendar" | "BaseCalendar" | "HolidayCalendar" | "MonthlyCalendar" if is_quartz => {}
        _ => {
            return Err(calendar.error(format!(
                "the file does not say what the class {:?} excludes; \
                 declare this calendar in a manifest, and remove it here",
                shorten(class, 200)
            )));
        }
    }
    Ok(days)
}
