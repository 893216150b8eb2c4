use tickcell_model::{
    Calendar, CalendarSpec, Manifest, Name, Problems, Refusal, Source,
    api::{CalendarDetail, IfExists},
    calendar_chain,
};

use super::Deed;
use crate::Tenant;

impl Tenant {
    pub async fn calendars(&self) -> Result<Vec<CalendarDetail>, Refusal> {
        self.read_all(|engine| Ok(engine.calendars())).await
    }

    pub async fn calendar(&self, name: &Name) -> Result<CalendarDetail, Refusal> {
        let name = name.clone();
        self.read(move |engine, _| engine.calendar(&name)).await
    }

    /// What it and its bases exclude.
    pub async fn exclusions(&self, name: &Name) -> Result<Calendar, Refusal> {
        let name = name.clone();
        self.read(move |engine, _| {
            calendar_chain(&name, &engine.bases(Some(&name))).map_err(Refusal::NotFound)
        })
        .await
    }

    /// The triggers of a calendar that is replaced follow the new one at once.
    pub async fn add_calendar(
        &self,
        spec: CalendarSpec,
        if_exists: IfExists,
    ) -> Result<CalendarDetail, Refusal> {
        let (name, manifest) =
            (spec.name.clone(), Manifest { calendars: vec![spec], ..Manifest::default() });
        let submission =
            self.by_a_call(Source::API, manifest, if_exists).await.map_err(Problems::of_lone)?;
        self.change(Deed::admin("calendar add", &name).heavy(), move |engine, now| {
            let is_taken = if_exists == IfExists::Fail && engine.calendar(&name).is_ok();
            engine
                .apply(submission, now)
                .map_err(|problems| super::refusal_of_one(problems, is_taken))?;
            engine.calendar(&name)
        })
        .await
    }

    /// Refused while a trigger or another calendar uses it.
    pub async fn delete_calendar(&self, name: &Name) -> Result<(), Refusal> {
        let name = name.clone();
        self.change(Deed::admin("calendar delete", &name).heavy(), move |engine, _| {
            engine.delete_calendar(&name)
        })
        .await
    }
}
