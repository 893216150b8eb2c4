//! Jobs and triggers as a scheduler holds them.
//!
//! A million jobs tend to differ in little but their names, their data and their times. Each has
//! those for itself, and shares a [`Template`] for the rest.

use std::{ops::Deref, sync::Arc};

use smol_str::SmolStr;

use crate::{
    Cron, JobDataMap, JobSpec, Key, Name, RunCounts, Schedule, Source, Timestamp, TriggerSpec,
    WrittenTime,
};

/// Comparing with each is quick, and a manifest seldom takes turns between more.
const RECENT_TEMPLATES: usize = 32;

#[derive(Debug, PartialEq)]
pub struct Template<Spec> {
    pub source: Source,
    /// Its names and its data are blank, and so is a trigger's [`OwnTime`].
    pub settings: Spec,
}

/// The templates that were used last.
#[derive(Clone, Debug)]
pub struct Templates<Spec>(Vec<Arc<Template<Spec>>>);

impl<Spec: PartialEq> Templates<Spec> {
    fn share(&mut self, source: &Source, settings: Spec) -> Arc<Template<Spec>> {
        let wanted = Template { source: source.clone(), settings };
        let known = self.0.iter().position(|known| **known == wanted);
        let template = known.map_or_else(|| Arc::new(wanted), |index| self.0.remove(index));
        self.0.truncate(RECENT_TEMPLATES - 1);
        self.0.insert(0, template.clone());
        template
    }
}

impl<Spec> Default for Templates<Spec> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// A job's definition, which only applying a manifest changes. Its module is an uploaded one.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub key: Key,
    /// As it was declared.
    pub data: JobDataMap,
    pub template: Arc<Template<JobSpec>>,
}

impl Job {
    /// `spec` lists no triggers.
    pub fn new(source: &Source, mut spec: JobSpec, templates: &mut Templates<JobSpec>) -> Self {
        let (key, data) = (Key::new(&spec.group, &spec.name), std::mem::take(&mut spec.data));
        (spec.group, spec.name) = (Name::BLANK, Name::BLANK);
        Self { key, data, template: templates.share(source, spec) }
    }

    pub fn spec(&self) -> JobSpec {
        let (group, name) = self.key.parts();
        JobSpec { group, name, data: self.data.clone(), ..self.settings.clone() }
    }
}

impl Deref for Job {
    type Target = Template<JobSpec>;

    fn deref(&self) -> &Self::Target {
        &self.template
    }
}

/// What commands and runs change about a job, apart from its data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobState {
    pub paused: Option<Arc<Pause>>,
    pub runs: RunCounts,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Pause {
    pub since: Timestamp,
    /// As the audit trail names them.
    pub by: SmolStr,
}

/// A trigger's definition.
#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    pub key: Key,
    pub job: Key,
    pub data: JobDataMap,
    pub time: OwnTime,
    pub template: Arc<Template<TriggerSpec>>,
}

/// The first of these fields that a trigger's spec has.
#[derive(Clone, Debug, PartialEq)]
pub enum OwnTime {
    Cron(Cron),
    At(WrittenTime),
    Start(WrittenTime),
    None,
}

impl Trigger {
    /// `spec` is valid, and names no job.
    pub fn new(
        key: Key,
        job: Key,
        source: &Source,
        mut spec: TriggerSpec,
        templates: &mut Templates<TriggerSpec>,
    ) -> Self {
        let time = (spec.cron.take().map(OwnTime::Cron))
            .or_else(|| spec.at.take().map(OwnTime::At))
            .or_else(|| spec.start.take().map(OwnTime::Start))
            .unwrap_or(OwnTime::None);
        let data = std::mem::take(&mut spec.data);
        spec.name.iter_mut().chain(&mut spec.group).for_each(|name| *name = Name::BLANK);
        Self { key, job, data, time, template: templates.share(source, spec) }
    }

    pub fn spec(&self) -> TriggerSpec {
        let ((group, name), (cron, at, start)) = (self.key.parts(), self.times());
        TriggerSpec {
            name: self.settings.name.as_ref().map(|_| name),
            group: self.settings.group.as_ref().map(|_| group),
            data: self.data.clone(),
            cron: cron.cloned(),
            at,
            start,
            ..self.settings.clone()
        }
    }

    /// Without its calendar.
    pub fn schedule(&self) -> Schedule {
        self.settings.schedule_with(self.times()).expect("it has one kind of schedule").1
    }

    fn times(&self) -> (Option<&Cron>, Option<WrittenTime>, Option<WrittenTime>) {
        match &self.time {
            OwnTime::Cron(cron) => (Some(cron), None, self.settings.start),
            OwnTime::At(at) => (None, Some(*at), self.settings.start),
            OwnTime::Start(start) => (None, None, Some(*start)),
            OwnTime::None => (None, None, None),
        }
    }
}

impl Deref for Trigger {
    type Target = Template<TriggerSpec>;

    fn deref(&self) -> &Self::Target {
        &self.template
    }
}
