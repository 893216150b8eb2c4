//! A trigger fires only while neither it nor its job is paused. Live runs go on. Nothing fires for
//! the times that pass during a pause, except a one-shot.

use tickcell_model::{
    Key, Name, Pattern, Refusal,
    api::{Group, GroupsChanged, Pausable},
};

use super::Deed;
use crate::Tenant;

impl Tenant {
    /// Holds all of a job's triggers, and its retries.
    pub async fn pause_job(&self, job: &Key) -> Result<(), Refusal> {
        self.set_paused(Pausable::Job, job, true).await
    }

    /// Nothing fires for the times that passed during the pause, except a one-shot.
    pub async fn resume_job(&self, job: &Key) -> Result<(), Refusal> {
        self.set_paused(Pausable::Job, job, false).await
    }

    pub async fn pause_trigger(&self, trigger: &Key) -> Result<(), Refusal> {
        self.set_paused(Pausable::Trigger, trigger, true).await
    }

    pub async fn resume_trigger(&self, trigger: &Key) -> Result<(), Refusal> {
        self.set_paused(Pausable::Trigger, trigger, false).await
    }

    /// Pauses the jobs or the triggers of the matching groups, and those that are added to them
    /// later. [`Pattern::Any`] pauses all, new groups too.
    pub async fn pause_groups(
        &self,
        what: Pausable,
        groups: Pattern,
    ) -> Result<GroupsChanged, Refusal> {
        // It is stored though nothing is in that group yet, so it must be one that can exist.
        if let Pattern::Equals(name) = &groups {
            name.parse::<Name>().map_err(Refusal::invalid)?;
        }
        self.set_groups_paused(what, groups, true).await
    }

    pub async fn resume_groups(
        &self,
        what: Pausable,
        groups: Pattern,
    ) -> Result<GroupsChanged, Refusal> {
        self.set_groups_paused(what, groups, false).await
    }

    /// Those that have jobs or triggers, or are paused.
    pub async fn groups(&self) -> Result<Vec<Group>, Refusal> {
        self.read_all(|engine| Ok(engine.groups())).await
    }

    async fn set_paused(&self, what: Pausable, key: &Key, paused: bool) -> Result<(), Refusal> {
        let key = key.clone();
        self.change(deed(what, paused, &key), move |engine, now| {
            engine.set_paused(what, &key, paused, now).map(drop)
        })
        .await
    }

    async fn set_groups_paused(
        &self,
        what: Pausable,
        groups: Pattern,
        paused: bool,
    ) -> Result<GroupsChanged, Refusal> {
        let deed = deed(what, paused, format!("the groups {groups}"));
        self.change(deed, move |engine, now| {
            Ok(engine.set_groups_paused(what, &groups, paused, now))
        })
        .await
    }
}

fn deed(what: Pausable, paused: bool, subject: impl std::fmt::Display) -> Deed {
    let action = match (what, paused) {
        (Pausable::Job, true) => "job pause",
        (Pausable::Job, false) => "job resume",
        (Pausable::Trigger, true) => "trigger pause",
        (Pausable::Trigger, false) => "trigger resume",
    };
    Deed::operate(action, subject).heavy()
}
