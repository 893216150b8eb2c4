use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tickcell_model::{
    CalendarDef, Job, JobSpec, Key, ModuleVersion, Name, Secret, SecretInfo, Source, Trigger,
    TriggerSpec,
};

use super::{Micros, damaged, from_json, pack, to_json, unpack};
use crate::StoreError;

pub(crate) fn encode_module(module: &ModuleVersion) -> Vec<u8> {
    to_json(&(&module.name, module.version, module.hash))
}

pub(crate) fn decode_module(bytes: &[u8]) -> Result<ModuleVersion, StoreError> {
    from_json(bytes).map(|(name, version, hash)| ModuleVersion { name, version, hash })
}

#[derive(Serialize, Deserialize)]
struct JobRecord<'a> {
    source: Source,
    spec: Cow<'a, JobSpec>,
}

pub(crate) fn encode_job(job: &Job) -> Vec<u8> {
    to_json(&JobRecord { source: job.source.clone(), spec: Cow::Borrowed(&job.spec) })
}

pub(crate) fn decode_job(key: Key, bytes: &[u8]) -> Result<Job, StoreError> {
    let JobRecord { source, spec } = from_json(bytes)?;
    Ok(Job { key, source, spec: spec.into_owned() })
}

#[derive(Serialize, Deserialize)]
struct TriggerRecord<'a> {
    job: Key,
    source: Source,
    spec: Cow<'a, TriggerSpec>,
}

pub(crate) fn encode_trigger(Trigger { job, source, spec, .. }: &Trigger) -> Vec<u8> {
    to_json(&TriggerRecord { job: job.clone(), source: source.clone(), spec: Cow::Borrowed(spec) })
}

pub(crate) fn decode_trigger(key: Key, bytes: &[u8]) -> Result<Trigger, StoreError> {
    let TriggerRecord { job, source, spec } = from_json(bytes)?;
    let schedule = spec.schedule().map_err(damaged)?;
    Ok(Trigger { key, job, source, spec: spec.into_owned(), schedule })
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
