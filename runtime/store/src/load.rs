//! From rows to changes.

use std::{ops::ControlFlow, sync::Arc};

use tickcell_model::{Change, CodeHash, FiringId, Name, TenantDef};

use crate::{
    Direction, Store, StoreError, Table,
    keys::{
        CALENDAR, CODE, CONTEXT, DATA_SUFFIX, FIRING, JOB, KEYED_FIRING, Keys, MODULE,
        PAUSED_GROUPS, RETIRED, SECRET, TALLY, TENANTS, TOKEN, TRIGGER, id_in,
    },
    record::{damaged, definition, from_json, parse, state},
};

impl Store {
    pub fn tenants(&self) -> Result<Vec<TenantDef>, StoreError> {
        let mut tenants = Vec::new();
        self.each(
            Table::Definitions,
            TENANTS.into()..[TENANTS, &[u8::MAX]].concat(),
            |_, value| from_json(value).map(|tenant| tenants.push(tenant)),
        )?;
        Ok(tenants)
    }

    /// Hands `replay` the changes that rebuild a tenant's engine, but for its own row. History is
    /// not among them.
    pub fn load(&self, tenant: &Name, mut replay: impl FnMut(Change)) -> Result<(), StoreError> {
        let keys = Keys(tenant);
        let prefix = keys.prefix().len();
        for table in [Table::Definitions, Table::State] {
            self.each(table, keys.all(), |key, value| {
                decode(table, &key[prefix..], value).map(&mut replay).map_err(|error| match error {
                    StoreError::Damaged(why) => damaged(format!("{}: {why}", key.escape_ascii())),
                    other => other,
                })
            })?;
        }
        self.last_usage(tenant)?
            .into_iter()
            .for_each(|(number, usage)| replay(Change::Usage(number, usage)));
        Ok(())
    }

    /// `None` unless all of it is there.
    pub fn code(&self, tenant: &Name, hash: CodeHash) -> Result<Option<Vec<u8>>, StoreError> {
        let (keys, mut code) = (Keys(tenant), Vec::new());
        self.each(Table::Code, keys.chunk(hash, 0)..keys.chunk(hash, u32::MAX), |_, chunk| {
            code.extend(chunk);
            Ok(())
        })?;
        Ok((CodeHash::of(&code) == hash).then_some(code))
    }

    /// Visits every row of a range, in order.
    pub(crate) fn each(
        &self,
        table: Table,
        keys: std::ops::Range<Vec<u8>>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut visit = |key: &[u8], value: &[u8]| visit(key, value).map(ControlFlow::Continue);
        self.backend.scan(table, &*keys.start..&*keys.end, Direction::Ascending, &mut visit)
    }
}

fn decode(table: Table, key: &[u8], value: &[u8]) -> Result<Change, StoreError> {
    Ok(match (table, key) {
        (Table::Definitions, [MODULE, ..]) => Change::Module(definition::decode_module(value)?),
        (Table::Definitions, [JOB, key @ ..]) => {
            Change::Job(Arc::new(definition::decode_job(parse(key)?, value)?))
        }
        (Table::Definitions, [TRIGGER, key @ ..]) => {
            Change::Trigger(Arc::new(definition::decode_trigger(parse(key)?, value)?))
        }
        (Table::Definitions, [CALENDAR, ..]) => {
            Change::Calendar(Arc::new(definition::decode_calendar(value)?))
        }
        (Table::Definitions, [RETIRED, key @ ..]) => {
            Change::Retired(parse(key)?, Some(from_json(value)?))
        }
        (Table::Definitions, [CODE, ..]) => Change::Code(from_json(value)?),
        (Table::Definitions, [TOKEN, hash @ ..]) => {
            Change::Token(parse(hash)?, Some(from_json(value)?))
        }
        (Table::Definitions, [SECRET, name @ ..]) => Change::Secret(
            parse(name)?,
            Some(Arc::new(definition::decode_secret(parse(name)?, value)?)),
        ),
        (Table::Definitions, [KEYED_FIRING, key @ ..]) => {
            Change::KeyedFiring(parse::<String>(key)?.into(), Some(from_json(value)?))
        }
        (Table::Definitions, [CONTEXT]) => Change::Context(from_json(value)?),
        (Table::Definitions, [PAUSED_GROUPS]) => Change::PausedGroups(from_json(value)?),
        (Table::State, [JOB, key @ ..]) => match key.strip_suffix(DATA_SUFFIX) {
            Some(key) => Change::JobData(parse(key)?, from_json(value)?),
            None => Change::JobState(parse(key)?, state::decode_job(value)?),
        },
        (Table::State, [TRIGGER, key @ ..]) => {
            let (progress, paused) = state::decode_trigger(value)?;
            Change::TriggerState { key: parse(key)?, progress, paused }
        }
        (Table::State, [FIRING, ..]) => {
            Change::Firing(Arc::new(state::decode_firing(FiringId(id_in(key)), value)?))
        }
        (Table::State, [TALLY]) => Change::Tally(state::decode_tally(value)?),
        _ => return Err(damaged("unknown kind of row")),
    })
}
