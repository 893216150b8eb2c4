use reqwest::Method;
use serde_json::{Map, Value};
use tickcell_model::{
    JobDataMap, Key, Pattern,
    api::{Group, Groups, GroupsChanged, Pausable, Status},
};

use crate::{Client, Result};

impl Client {
    pub async fn status(&self) -> Result<Status> {
        self.json(self.request(Method::GET, &["status"])).await
    }

    pub async fn context(&self) -> Result<JobDataMap> {
        self.json(self.request(Method::GET, &["context"])).await
    }

    /// A value of `null` removes its key.
    pub async fn edit_context(&self, edits: &Map<String, Value>) -> Result<JobDataMap> {
        self.json(self.request(Method::PATCH, &["context"]).json(edits)).await
    }

    pub async fn clear(&self) -> Result<()> {
        self.send(self.request(Method::POST, &["clear"])).await.map(drop)
    }

    pub async fn groups(&self) -> Result<Vec<Group>> {
        self.all("groups").await
    }

    pub async fn set_paused(&self, what: Pausable, key: &Key, paused: bool) -> Result<()> {
        let [noun, verb] = words(what, paused);
        self.send(self.to_key(Method::POST, noun, key, &[verb])).await.map(drop)
    }

    pub async fn set_groups_paused(
        &self,
        what: Pausable,
        group: Pattern,
        paused: bool,
    ) -> Result<GroupsChanged> {
        self.json(self.request(Method::POST, &words(what, paused)).json(&Groups { group })).await
    }
}

fn words(what: Pausable, paused: bool) -> [&'static str; 2] {
    [
        if what == Pausable::Job { "jobs" } else { "triggers" },
        if paused { "pause" } else { "resume" },
    ]
}
