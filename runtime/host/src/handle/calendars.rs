use tickcell_model::{
    CalendarSpec, Manifest, Name, Refusal,
    api::{CalendarDetail, IfExists},
};

use crate::Tenant;

impl Tenant {
    pub async fn calendars(&self) -> Result<Vec<CalendarDetail>, Refusal> {
        self.engine(|engine, _| Ok(engine.calendars())).await
    }

    pub async fn calendar(&self, name: &Name) -> Result<CalendarDetail, Refusal> {
        let name = name.clone();
        self.engine(move |engine, _| engine.calendar(&name)).await
    }

    /// The triggers of a calendar that is replaced follow the new one at once.
    pub async fn add_calendar(
        &self,
        spec: CalendarSpec,
        if_exists: IfExists,
    ) -> Result<CalendarDetail, Refusal> {
        let name = spec.name.clone();
        let submission =
            Self::lone(Manifest { calendars: vec![spec], ..Manifest::default() }, if_exists)?;
        self.engine(move |engine, now| {
            engine.apply(submission, now).map_err(|problems| problems.of_lone())?;
            engine.calendar(&name)
        })
        .await
    }

    /// Refused while a trigger or another calendar uses it.
    pub async fn delete_calendar(&self, name: &Name) -> Result<(), Refusal> {
        let name = name.clone();
        self.engine(move |engine, _| engine.delete_calendar(&name)).await
    }
}
