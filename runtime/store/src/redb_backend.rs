use std::{
    fmt::Display,
    fs::{DirBuilder, File, TryLockError},
    ops::Range,
    path::{Path, PathBuf},
};

use parking_lot::{Mutex, RwLock};
use redb::{
    Builder, Database, ReadOnlyTable, ReadableDatabase, ReadableTable, TableDefinition,
    backends::InMemoryBackend,
};

use crate::{Backend, Direction, StoreError, Table, Visit, Write};

const DATABASE_FILE: &str = "tickcell.redb";
const LOCK_FILE: &str = "tickcell.lock";
/// The engine holds what is hot, so this only has to cover the pages that commits rewrite.
const CACHE_BYTES: usize = 64 << 20;

type Rows = ReadOnlyTable<&'static [u8], &'static [u8]>;

/// redb, in a file or in memory.
pub struct Redb {
    /// `None` while it is closed.
    database: RwLock<Option<Database>>,
    path: Option<PathBuf>,
    /// redb's own lock would lapse while the file is reopened.
    lock: Mutex<Option<File>>,
}

impl Redb {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let in_folder = |error: std::io::Error| failed(format!("{}: {error}", folder.display()));
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).map_err(in_folder)?;

        let lock = File::create(folder.join(LOCK_FILE)).map_err(in_folder)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse(folder.into()),
            TryLockError::Error(error) => in_folder(error),
        })?;
        let path = folder.join(DATABASE_FILE);
        let database = Builder::new().set_cache_size(CACHE_BYTES).create(&path);
        let database = database.map_err(|error| failed(format!("{}: {error}", path.display())))?;
        // A new file only survives a power cut once the folders that lead to it are synced.
        #[cfg(unix)]
        for folder in [folder, &folder.join("..")] {
            File::open(folder).and_then(|folder| folder.sync_all()).ok();
        }
        Self::with_tables(database, Some(path), Some(lock))
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        let database = Builder::new().set_cache_size(0).create_with_backend(InMemoryBackend::new());
        Self::with_tables(database.map_err(failed)?, None, None)
    }

    fn with_tables(
        database: Database,
        path: Option<PathBuf>,
        lock: Option<File>,
    ) -> Result<Self, StoreError> {
        let redb = Self { database: RwLock::new(Some(database)), path, lock: Mutex::new(lock) };
        redb.write(|transaction| {
            Table::ALL.into_iter().try_for_each(|table| {
                transaction.open_table(definition(table)).map(drop).map_err(Into::into)
            })
        })?;
        Ok(redb)
    }

    fn using<T>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, redb::Error>,
    ) -> Result<T, StoreError> {
        work(self.database.read().as_ref().ok_or_else(|| failed("it is closed"))?).map_err(failed)
    }

    fn write(
        &self,
        work: impl FnOnce(&redb::WriteTransaction) -> Result<(), redb::Error>,
    ) -> Result<(), StoreError> {
        self.using(|database| {
            let mut transaction = database.begin_write()?;
            // Otherwise opening after a crash reads the whole file.
            transaction.set_quick_repair(true);
            work(&transaction)?;
            Ok(transaction.commit()?)
        })
    }

    fn rows(&self, table: Table) -> Result<Rows, StoreError> {
        self.using(|database| Ok(database.begin_read()?.open_table(definition(table))?))
    }
}

impl Backend for Redb {
    fn commit(&self, writes: &[Write]) -> Result<(), StoreError> {
        self.write(|transaction| {
            for writes in writes.chunk_by(|a, b| a.table == b.table) {
                let mut table = transaction.open_table(definition(writes[0].table))?;
                for Write { key, value, .. } in writes {
                    match value {
                        Some(value) => table.insert(&**key, &**value)?,
                        None => table.remove(&**key)?,
                    };
                }
            }
            Ok(())
        })
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.rows(table)?.get(key).map_err(failed)?.map(|value| value.value().to_vec()))
    }

    fn scan(
        &self,
        table: Table,
        keys: Range<&[u8]>,
        direction: Direction,
        visit: &mut Visit,
    ) -> Result<(), StoreError> {
        let table = self.rows(table)?;
        let mut rows = table.range(keys).map_err(failed)?;
        while let Some(row) = match direction {
            Direction::Ascending => rows.next(),
            Direction::Descending => rows.next_back(),
        } {
            let (key, value) = row.map_err(failed)?;
            if visit(key.value(), value.value())?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn reopen(&self) -> Result<(), StoreError> {
        let Some(path) = &self.path else { return Ok(()) };
        let mut database = self.database.write();
        *database = None;
        *database = Some(Builder::new().set_cache_size(CACHE_BYTES).open(path).map_err(failed)?);
        Ok(())
    }

    fn close(&self) -> Result<(), StoreError> {
        let closed = self.database.write().take().map_or(Ok(()), Database::close);
        *self.lock.lock() = None;
        closed.map_err(failed)
    }
}

fn definition(table: Table) -> TableDefinition<'static, &'static [u8], &'static [u8]> {
    TableDefinition::new(table.name())
}

fn failed(error: impl Display) -> StoreError {
    StoreError::Backend(error.to_string())
}
