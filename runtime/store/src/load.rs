//! From rows to changes.

use std::{ops::ControlFlow, sync::Arc};

use tickcell_model::{Change, CodeHash, FiringId, Name};

use crate::{
    Direction, Store, StoreError, Table,
    keys::{
        CALENDAR, CONTEXT, DATA_SUFFIX, FIRING, JOB, Keys, MODULE, PAUSED_GROUPS, RETIRED, TALLY,
        TRIGGER, id_in,
    },
    record::{damaged, definition, from_json, parse, state},
};

impl Store {
    /// Hands `replay` the changes that rebuild a tenant's engine. History is not among them.
    pub fn load(&self, tenant: &Name, mut replay: impl FnMut(Change)) -> Result<(), StoreError> {
        let all = Keys(tenant).all();
        for table in [Table::Definitions, Table::State] {
            self.backend.scan(
                table,
                &*all.start..&*all.end,
                Direction::Ascending,
                &mut |key, value| {
                    replay(decode(table, &key[all.start.len()..], value).map_err(|error| {
                        match error {
                            StoreError::Damaged(why) => {
                                damaged(format!("{}: {why}", key.escape_ascii()))
                            }
                            other => other,
                        }
                    })?);
                    Ok(ControlFlow::Continue(()))
                },
            )?;
        }
        Ok(())
    }

    pub fn code(&self, tenant: &Name, hash: CodeHash) -> Result<Option<Vec<u8>>, StoreError> {
        self.backend.get(Table::Code, &Keys(tenant).code(hash))
    }

    pub fn has_code(&self, tenant: &Name, hash: CodeHash) -> Result<bool, StoreError> {
        let key = Keys(tenant).code(hash);
        let mut found = false;
        let keys = &*key..&*[&*key, &[0]].concat();
        self.backend.scan(Table::Code, keys, Direction::Ascending, &mut |_, _| {
            found = true;
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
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
