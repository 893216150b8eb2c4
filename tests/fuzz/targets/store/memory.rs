//! A backend that is quick to make, and takes any entries.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex},
};

use tickcell_store::{Backend, Entries, Snapshot, StoreError, Table, Write};

#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<[Map; 2]>>);

#[derive(Clone, Default)]
struct Map(Arc<BTreeMap<Vec<u8>, Vec<u8>>>);

impl Memory {
    pub fn write(&self, table: Table, Write { key, value, .. }: &Write) {
        let mut tables = self.0.lock().unwrap();
        let entries = Arc::make_mut(&mut tables[table as usize].0);
        match value {
            Some(value) => entries.insert(key.clone(), value.clone()),
            None => entries.remove(key),
        };
    }
}

impl Backend for Memory {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        writes.iter().for_each(|write| self.write(table, write));
        Ok(())
    }

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError> {
        Ok(Box::new(self.0.lock().unwrap()[table as usize].clone()))
    }

    fn reopen(&self, _: Table) -> Result<(), StoreError> {
        Ok(())
    }

    fn close(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Snapshot for Map {
    fn range(&self, keys: Range<&[u8]>) -> Result<Entries<'_>, StoreError> {
        // As in redb, a range that ends before it starts is empty.
        let entries = self.0.range(keys.start.to_vec()..keys.end.max(keys.start).to_vec());
        Ok(Box::new(entries.map(|(key, value)| Ok((key.clone(), value.clone())))))
    }
}
