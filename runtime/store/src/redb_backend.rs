use std::{
    fmt::Display,
    fs::{DirBuilder, File, TryLockError},
    ops::Range,
    path::Path,
};

use parking_lot::{FairMutex, Mutex, RwLock};
use redb::{
    Builder, Database, ReadOnlyTable, ReadableDatabase, ReadableTable, StorageBackend,
    TableDefinition, backends::InMemoryBackend,
};

use crate::{Backend, Entries, Snapshot, StoreError, Table, Write};

const LOCK_FILE: &str = "tickcell.lock";
/// For each table. The engine holds what is hot, and the system caches the files.
const CACHE_BYTES: usize = 8 << 20;
const ENTRIES: TableDefinition<&[u8], &[u8]> = TableDefinition::new("entries");

/// Opens a table's database again.
type Reopen = Box<dyn Fn(Table) -> Result<Database, StoreError> + Send>;

/// redb, in files or in memory. Each table is a database, because one has a single writer.
pub struct Redb {
    /// `None` while it is closed.
    databases: [RwLock<Option<Database>>; 2],
    /// redb's own lock lets a thread that commits again and again keep another out.
    turns: [FairMutex<()>; 2],
    /// `None` once it is closed, and in memory, where a database cannot be opened twice.
    reopen: Mutex<Option<Reopen>>,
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
        let folder = folder.to_owned();
        let reopen = move |table: Table| {
            // It keeps the folder's lock, since redb's own would lapse while a file is reopened.
            let _lock = &lock;
            builder().open(folder.join(table.file_name())).map_err(failed)
        };
        Self::new(databases, Some(Box::new(reopen)))
    }

    /// With something else in place of the files, such as a disk that a test can break. `storage`
    /// is asked again each time that a table is reopened.
    pub fn over<S: StorageBackend>(
        storage: impl Fn(Table) -> S + Send + 'static,
    ) -> Result<Self, StoreError> {
        let open = move |table| builder().create_with_backend(storage(table)).map_err(failed);
        Self::new(Table::ALL.map(&open), Some(Box::new(open)))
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
        reopen: Option<Reopen>,
    ) -> Result<Self, StoreError> {
        let databases = [journal?, pages?].map(|database| RwLock::new(Some(database)));
        let redb = Self { databases, turns: Default::default(), reopen: Mutex::new(reopen) };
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
        let Some(reopen) = &*self.reopen.lock() else { return self.snapshot(table).map(drop) };
        let mut database = self.databases[table as usize].write();
        *database = None;
        *database = Some(reopen(table)?);
        Ok(())
    }

    fn close(&self) -> Result<(), StoreError> {
        let _lock = self.reopen.lock().take();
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
    let open = || {
        if !path.try_exists()? {
            create_file(&path)?;
        }
        Ok(builder().create(&path)?)
    };
    open().map_err(|error: redb::Error| failed(format!("{}: {error}", path.display())))
}

/// redb refuses a file that it has not finished making, so this one only gets its name after that.
fn create_file(path: &Path) -> Result<(), redb::Error> {
    let unfinished = path.with_extension("new");
    File::create(&unfinished)?;
    builder().create(&unfinished)?.close()?;
    Ok(std::fs::rename(unfinished, path)?)
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

fn failed(error: impl Display) -> StoreError {
    StoreError::Backend(error.to_string())
}
