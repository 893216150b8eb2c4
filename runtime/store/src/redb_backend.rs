use std::{
    fmt::Display,
    fs::{DirBuilder, File, TryLockError},
    ops::Range,
    path::{Path, PathBuf},
};

use parking_lot::{FairMutex, Mutex, RwLock};
use redb::{
    Builder, Database, ReadOnlyTable, ReadableDatabase, ReadableTable, TableDefinition,
    backends::InMemoryBackend,
};

use crate::{Backend, Entries, Snapshot, StoreError, Table, Write};

const LOCK_FILE: &str = "tickcell.lock";
/// For each table. The engine holds what is hot, and the system caches the files.
const CACHE_BYTES: usize = 8 << 20;
const ENTRIES: TableDefinition<&[u8], &[u8]> = TableDefinition::new("entries");

/// redb, in files or in memory. Each table is a database, because one has a single writer.
pub struct Redb {
    /// `None` while it is closed.
    databases: [RwLock<Option<Database>>; 2],
    /// redb's own lock lets a thread that commits again and again keep another out.
    turns: [FairMutex<()>; 2],
    /// With a lock on it, since redb's own would lapse while a file is reopened.
    folder: Mutex<Option<(PathBuf, File)>>,
}

impl Redb {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let in_folder = |error: std::io::Error| failed(format!("{}: {error}", folder.display()));
        create_folder(folder).map_err(in_folder)?;
        let lock = File::create(folder.join(LOCK_FILE)).map_err(in_folder)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse(folder.into()),
            TryLockError::Error(error) => in_folder(error),
        })?;
        let databases = Table::ALL.map(|table| open_file(folder, table));
        // A new file only survives a power cut once the folders that lead to it are synced.
        #[cfg(unix)]
        for folder in [folder, &folder.join("..")] {
            File::open(folder).and_then(|folder| folder.sync_all()).ok();
        }
        Self::new(databases, Some((folder.into(), lock)))
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        let create = |_| {
            let mut builder = Builder::new();
            builder.set_cache_size(0).create_with_backend(InMemoryBackend::new()).map_err(failed)
        };
        Self::new(Table::ALL.map(create), None)
    }

    fn new(
        [journal, pages]: [Result<Database, StoreError>; 2],
        folder: Option<(PathBuf, File)>,
    ) -> Result<Self, StoreError> {
        let databases = [journal?, pages?].map(|database| RwLock::new(Some(database)));
        let redb = Self { databases, turns: Default::default(), folder: Mutex::new(folder) };
        for table in Table::ALL {
            // The first commit makes redb's table.
            redb.snapshot(table).map(drop).or_else(|_| redb.commit(table, &[]))?;
        }
        Ok(redb)
    }

    fn using<T>(
        &self,
        table: Table,
        work: impl FnOnce(&Database) -> Result<T, redb::Error>,
    ) -> Result<T, StoreError> {
        let result = self.databases[table as usize].read().as_ref().map(work);
        result.ok_or(StoreError::Closed)?.map_err(failed)
    }
}

impl Backend for Redb {
    fn commit(&self, table: Table, writes: &[Write]) -> Result<(), StoreError> {
        let _turn = self.turns[table as usize].lock();
        self.using(table, |database| {
            let mut transaction = database.begin_write()?;
            // For a second sync, this spares reading the whole file after a crash.
            transaction.set_quick_repair(table == Table::Pages);
            let mut entries = transaction.open_table(ENTRIES)?;
            for Write { key, value, .. } in writes {
                match value {
                    Some(value) => entries.insert(&**key, &**value)?,
                    None => entries.remove(&**key)?,
                };
            }
            drop(entries);
            Ok(transaction.commit()?)
        })
    }

    fn snapshot(&self, table: Table) -> Result<Box<dyn Snapshot>, StoreError> {
        let entries =
            self.using(table, |database| Ok(database.begin_read()?.open_table(ENTRIES)?));
        Ok(Box::new(entries?))
    }

    fn reopen(&self, table: Table) -> Result<(), StoreError> {
        let Some((folder, _)) = &*self.folder.lock() else { return self.snapshot(table).map(drop) };
        let mut database = self.databases[table as usize].write();
        *database = None;
        let path = folder.join(table.file_name());
        *database = Some(Builder::new().set_cache_size(CACHE_BYTES).open(path).map_err(failed)?);
        Ok(())
    }

    fn close(&self) -> Result<(), StoreError> {
        let _lock = self.folder.lock().take();
        let close = |database: &RwLock<Option<Database>>| {
            database.write().take().map_or(Ok(()), Database::close)
        };
        self.databases.iter().map(close).fold(Ok(()), Result::and).map_err(failed)
    }
}

impl Snapshot for ReadOnlyTable<&'static [u8], &'static [u8]> {
    fn range(&self, keys: Range<&[u8]>) -> Result<Entries<'_>, StoreError> {
        Ok(Box::new(ReadableTable::range(self, keys).map_err(failed)?.map(|entry| {
            let (key, value) = entry.map_err(failed)?;
            Ok((key.value().to_vec(), value.value().to_vec()))
        })))
    }
}

/// For its owner's eyes only.
pub(crate) fn create_folder(folder: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn open_file(folder: &Path, table: Table) -> Result<Database, StoreError> {
    let path = folder.join(table.file_name());
    let database = Builder::new().set_cache_size(CACHE_BYTES).create(&path);
    database.map_err(|error| failed(format!("{}: {error}", path.display())))
}

fn failed(error: impl Display) -> StoreError {
    StoreError::Backend(error.to_string())
}
