use std::{collections::HashMap, sync::Arc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tickcell_model::{
    CalendarDef, Job, JobSpec, Key, ModuleVersion, Name, OwnTime, Secret, SecretInfo, Template,
    Trigger, TriggerSpec, WrittenTime,
};

use super::{Micros, damaged, from_json, pack, pack_json, parse, to_json, unpack, unpack_json};
use crate::StoreError;

/// Bounds the memory that loading takes where no two definitions are alike.
const MAX_TEMPLATES_KNOWN: usize = 1024;

pub(crate) fn encode_module(module: &ModuleVersion) -> Vec<u8> {
    to_json(&(&module.name, module.version, module.hash))
}

pub(crate) fn decode_module(bytes: &[u8]) -> Result<ModuleVersion, StoreError> {
    from_json(bytes).map(|(name, version, hash)| ModuleVersion { name, version, hash })
}

#[derive(Serialize, Deserialize)]
struct JobRecord<'a> {
    #[serde(with = "serde_bytes")]
    template: &'a [u8],
    #[serde(with = "serde_bytes")]
    data: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct TriggerRecord<'a> {
    #[serde(with = "serde_bytes")]
    template: &'a [u8],
    #[serde(with = "serde_bytes")]
    data: &'a [u8],
    job: &'a str,
    time: OwnTimeRecord<'a>,
}

#[derive(Serialize, Deserialize)]
enum OwnTimeRecord<'a> {
    None,
    Cron(&'a str),
    At(TimeRecord),
    Start(TimeRecord),
}

#[derive(Serialize, Deserialize)]
enum TimeRecord {
    Instant(Micros),
    Written(String),
}

impl From<WrittenTime> for TimeRecord {
    fn from(time: WrittenTime) -> Self {
        match time {
            WrittenTime::Instant(time) => Self::Instant(time.into()),
            _ => Self::Written(time.to_string()),
        }
    }
}

impl TimeRecord {
    fn decode(self) -> Result<WrittenTime, StoreError> {
        match self {
            Self::Instant(time) => Ok(WrittenTime::Instant(time.into())),
            Self::Written(text) => parse(text),
        }
    }
}

fn encode_template(Template { source, settings }: &Template<impl Serialize>) -> Vec<u8> {
    to_json(&(source, settings))
}

pub(crate) fn encode_job(job: &Job) -> Vec<u8> {
    pack(&JobRecord { template: &encode_template(&job.template), data: &pack_json(&job.data) })
}

pub(crate) fn encode_trigger(trigger: &Trigger) -> Vec<u8> {
    pack(&TriggerRecord {
        template: &encode_template(&trigger.template),
        data: &pack_json(&trigger.data),
        job: trigger.job.as_str(),
        time: match &trigger.time {
            OwnTime::None => OwnTimeRecord::None,
            OwnTime::Cron(cron) => OwnTimeRecord::Cron(cron.as_str()),
            OwnTime::At(time) => OwnTimeRecord::At((*time).into()),
            OwnTime::Start(time) => OwnTimeRecord::Start((*time).into()),
        },
    })
}

/// Reads jobs and triggers, so that those which are alike share a template again.
#[derive(Default)]
pub(crate) struct Decoder {
    jobs: Known<JobSpec>,
    /// A template is checked once, and suits only one of these two sorts of trigger.
    with_own_rule: Known<TriggerSpec>,
    without_own_rule: Known<TriggerSpec>,
}

impl Decoder {
    pub(crate) fn job(&mut self, key: Key, bytes: &[u8]) -> Result<Job, StoreError> {
        let JobRecord { template, data } = unpack(bytes)?;
        Ok(Job { key, data: unpack_json(data)?, template: self.jobs.decode(template)?.0 })
    }

    pub(crate) fn trigger(&mut self, key: Key, bytes: &[u8]) -> Result<Trigger, StoreError> {
        let TriggerRecord { template, data, job, time } = unpack(bytes)?;
        let time = match time {
            OwnTimeRecord::None => OwnTime::None,
            OwnTimeRecord::Cron(cron) => OwnTime::Cron(parse(cron)?),
            OwnTimeRecord::At(time) => OwnTime::At(time.decode()?),
            OwnTimeRecord::Start(time) => OwnTime::Start(time.decode()?),
        };
        let job = if job == key.as_str() { key.clone() } else { parse(job)? };
        let (template, is_new) = match time {
            OwnTime::Cron(_) | OwnTime::At(_) => self.with_own_rule.decode(template)?,
            OwnTime::Start(_) | OwnTime::None => self.without_own_rule.decode(template)?,
        };
        let trigger = Trigger { key, job, data: unpack_json(data)?, time, template };
        if is_new {
            trigger.spec().schedule().map_err(damaged)?;
        }
        Ok(trigger)
    }
}

/// Templates by their records.
struct Known<S> {
    all: HashMap<Vec<u8>, Arc<Template<S>>>,
    last: Option<(Vec<u8>, Arc<Template<S>>)>,
}

impl<S: DeserializeOwned> Known<S> {
    /// Also returns whether it is a new one.
    fn decode(&mut self, record: &[u8]) -> Result<(Arc<Template<S>>, bool), StoreError> {
        if let Some((_, template)) = self.last.as_ref().filter(|(last, _)| last == record) {
            return Ok((template.clone(), false));
        }
        if self.all.len() == MAX_TEMPLATES_KNOWN {
            self.all.clear();
        }
        self.all.extend(self.last.take());
        let known = self.all.remove(record);
        let is_new = known.is_none();
        let template = match known {
            Some(template) => template,
            None => from_json(record)
                .map(|(source, settings)| Arc::new(Template { source, settings }))?,
        };
        self.last = Some((record.into(), template.clone()));
        Ok((template, is_new))
    }
}

impl<S> Default for Known<S> {
    fn default() -> Self {
        Self { all: HashMap::new(), last: None }
    }
}

pub(crate) fn encode_calendar(calendar: &CalendarDef) -> Vec<u8> {
    to_json(&(&calendar.source, &calendar.spec))
}

pub(crate) fn decode_calendar(bytes: &[u8]) -> Result<CalendarDef, StoreError> {
    from_json(bytes).map(|(source, spec)| CalendarDef::new(source, spec))
}

pub(crate) fn encode_secret(Secret { info, sealed }: &Secret) -> Vec<u8> {
    pack(&(Micros::from(info.updated_at), sealed))
}

pub(crate) fn decode_secret(name: Name, bytes: &[u8]) -> Result<Secret, StoreError> {
    let (updated_at, sealed): (Micros, _) = unpack(bytes)?;
    Ok(Secret { info: SecretInfo { name, updated_at: updated_at.into() }, sealed })
}
