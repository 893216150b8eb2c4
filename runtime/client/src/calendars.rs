use reqwest::Method;
use tickcell_model::{CalendarSpec, Name, api::CalendarDetail};

use crate::{Client, Result};

impl Client {
    pub async fn calendars(&self) -> Result<Vec<CalendarDetail>> {
        self.all("calendars").await
    }

    pub async fn calendar(&self, name: &Name) -> Result<CalendarDetail> {
        self.json(self.request(Method::GET, &["calendars", name.as_str()])).await
    }

    /// Refused if a different calendar has its name.
    pub async fn add_calendar(&self, spec: &CalendarSpec) -> Result<CalendarDetail> {
        self.json(self.request(Method::POST, &["calendars"]).json(spec)).await
    }

    pub async fn put_calendar(&self, spec: &CalendarSpec) -> Result<CalendarDetail> {
        self.json(self.request(Method::PUT, &["calendars", spec.name.as_str()]).json(spec)).await
    }

    pub async fn delete_calendar(&self, name: &Name) -> Result<()> {
        self.send(self.request(Method::DELETE, &["calendars", name.as_str()])).await.map(drop)
    }
}
