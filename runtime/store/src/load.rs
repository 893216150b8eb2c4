//! From rows to changes.

use std::sync::Arc;

use itertools::Itertools;
use tickcell_model::{Change, CodeHash, FiringId, Name, Period, TenantDef};

use crate::{
    Store, StoreError, Table,
    keys::{self, *},
    ledger::{activities, last_usage},
    record::{
        damaged,
        definition::{self, Decoder},
        from_json, parse, state,
    },
};

impl Store {
    /// All of them, whichever node has them, in the order of their names.
    pub fn tenants(&self) -> Result<Vec<TenantDef>, StoreError> {
        self.tenants_after("", "", usize::MAX)
    }

    /// Up to `limit` of those whose names come after `cursor`, and contain `part`.
    pub fn tenants_after(
        &self,
        cursor: &str,
        part: &str,
        limit: usize,
    ) -> Result<Vec<TenantDef>, StoreError> {
        let journal = self.backend.snapshot(Table::Journal)?;
        let start = after([TENANTS, cursor.as_bytes()].concat());
        let listings = journal.range(&*start..&*[TENANTS, LAST].concat())?;
        let wanted = listings
            .filter_ok(|(key, _)| String::from_utf8_lossy(&key[TENANTS.len()..]).contains(part));
        wanted.take(limit).map(|entry| from_json(&entry?.1)).collect()
    }

    pub fn tenant(&self, name: &Name) -> Result<Option<TenantDef>, StoreError> {
        let journal = self.backend.snapshot(Table::Journal)?;
        let entry = journal.range(&*listing(name)..&*after(listing(name)))?.next();
        entry.map(|entry| from_json(&entry?.1)).transpose()
    }

    /// Hands `replay` the changes that rebuild a tenant's engine, but for its own listing. History
    /// is not among them.
    pub fn load(&self, tenant: &Name, mut replay: impl FnMut(Change)) -> Result<(), StoreError> {
        let (view, mut definitions) = (self.view(tenant)?, Decoder::default());
        for row in view.ascending(vec![0]..vec![NOT_LOADED])? {
            let row = row?;
            let change = decode(row.key(), row.value(), &mut definitions);
            replay(change.map_err(|error| match error {
                StoreError::Damaged(why) => {
                    damaged(format!("{} of {tenant}: {why}", row.key().escape_ascii()))
                }
                other => other,
            })?);
        }
        if let Some((number, usage)) = last_usage(&view)? {
            replay(Change::Usage(number, usage));
        }
        for period in Period::ALL {
            let latest = activities(&view, period)?.into_iter().max_by_key(|it| it.start);
            latest.into_iter().for_each(|activity| replay(Change::Activity(period, activity)));
        }
        Ok(())
    }

    /// `None` unless all of it is there.
    pub fn code(&self, tenant: &Name, hash: CodeHash) -> Result<Option<Vec<u8>>, StoreError> {
        let mut code = Vec::new();
        for row in self.view(tenant)?.ascending(chunk(hash, 0)..chunk(hash, u32::MAX))? {
            code.extend(row?.value());
        }
        Ok((CodeHash::of(&code) == hash).then_some(code))
    }
}

fn decode(key: &[u8], value: &[u8], definitions: &mut Decoder) -> Result<Change, StoreError> {
    Ok(match key {
        [MODULE, ..] => Change::Module(definition::decode_module(value)?),
        [CALENDAR, ..] => Change::Calendar(Arc::new(definition::decode_calendar(value)?)),
        [JOB, key @ ..] => Change::Job(definitions.job(parse(key)?, value)?),
        [JOB_STATE, key @ ..] => Change::JobState(parse(key)?, state::decode_job(value)?),
        [JOB_DATA, key @ ..] => Change::JobData(parse(key)?, from_json(value)?),
        [TRIGGER, key @ ..] => Change::Trigger(definitions.trigger(parse(key)?, value)?),
        [TRIGGER_STATE, key @ ..] => {
            let (progress, paused) = state::decode_trigger(value)?;
            Change::TriggerState { key: parse(key)?, progress, paused }
        }
        [FIRING, ..] => {
            Change::Firing(Arc::new(state::decode_firing(FiringId(keys::number_in(key)), value)?))
        }
        [TALLY] => Change::Tally(state::decode_tally(value)?),
        [RETIRED, key @ ..] => Change::Retired(parse(key)?, Some(from_json(value)?)),
        [CONTEXT] => Change::Context(from_json(value)?),
        [PAUSED_GROUPS] => Change::PausedGroups(from_json(value)?),
        [CODE, ..] => Change::Code(from_json(value)?),
        [TOKEN, hash @ ..] => Change::Token(parse(hash)?, Some(from_json(value)?)),
        [SECRET, name @ ..] => {
            let secret = definition::decode_secret(parse(name)?, value)?;
            Change::Secret(parse(name)?, Some(Arc::new(secret)))
        }
        [KEYED_FIRING, key @ ..] => {
            Change::KeyedFiring(parse::<String>(key)?.into(), Some(from_json(value)?))
        }
        [CHANNEL, name @ ..] => Change::Channel(parse(name)?, Some(from_json(value)?)),
        [ALERT, ..] => Change::Alert(parse(name_in(key))?, number_in(key), Some(from_json(value)?)),
        [POOL, name @ ..] => Change::Pool(parse(name)?, Some(from_json(value)?)),
        [HEALTH, key @ ..] => Change::Health(parse(key)?, Some(from_json(value)?)),
        _ => return Err(damaged("unknown kind of row")),
    })
}
