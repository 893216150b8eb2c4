//! Stored calendars.

use tickcell_model::{
    CalendarDef, Calendars, Change, Name, Refusal, Trigger, api::CalendarDetail, did_you_mean,
};

use crate::Engine;

impl Engine {
    pub fn calendars(&self) -> Vec<CalendarDetail> {
        self.state.calendars.values().map(|calendar| detail(calendar)).collect()
    }

    pub fn calendar(&self, name: &Name) -> Result<CalendarDetail, Refusal> {
        self.state.calendars.get(name).map(|calendar| detail(calendar)).ok_or_else(|| {
            let known = self.state.calendars.keys().map(Name::as_str);
            let hint = did_you_mean(name.as_str(), known, "list them to see which there are");
            Refusal::NotFound(format!("no calendar named {:?}; {hint}", name.as_str()))
        })
    }

    /// A calendar with its bases, as far as they exist.
    pub fn bases(&self, name: Option<&Name>) -> Calendars {
        let stored = |name: Option<&Name>| self.state.calendars.get(name?);
        let chain = std::iter::successors(stored(name), |it| stored(it.spec.base.as_ref()));
        chain.map(|calendar| (calendar.spec.name.clone(), calendar.clone())).collect()
    }

    pub fn delete_calendar(&mut self, name: &Name) -> Result<(), Refusal> {
        self.calendar(name)?;
        let triggers = self.state.triggers.values().map(|entry| &entry.trigger);
        check_unused(name, &self.state.calendars, triggers).map_err(Refusal::Conflict)?;
        self.record(Change::CalendarRemoved(name.clone()));
        Ok(())
    }
}

fn detail(CalendarDef { source, spec, .. }: &CalendarDef) -> CalendarDetail {
    CalendarDetail { name: spec.name.clone(), source: source.clone(), spec: spec.clone() }
}

pub(crate) fn check_unused<'a>(
    name: &Name,
    calendars: &Calendars,
    mut triggers: impl Iterator<Item = &'a Trigger>,
) -> Result<(), String> {
    let derived = calendars.values().find(|calendar| calendar.spec.base.as_ref() == Some(name));
    let user =
        derived.map(|calendar| format!("the calendar {}", calendar.spec.name)).or_else(|| {
            let trigger = triggers.find(|trigger| trigger.settings.calendar.as_ref() == Some(name));
            trigger.map(|trigger| format!("the trigger {}", trigger.key))
        });
    user.map_or(Ok(()), |user| {
        Err(format!("the calendar {name} is in use by {user}; change or delete that first"))
    })
}
