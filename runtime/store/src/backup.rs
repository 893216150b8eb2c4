//! A whole store as one file: a head, each entry of both tables, and the SHA-256 of all that.
//!
//! An entry is its table's number, its key's and its value's length in four bytes each, its key,
//! and its value.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek},
    path::Path,
};

use tickcell_model::{CodeHash, CodeHasher};

use crate::{
    Backend, FORMAT_VERSION, Redb, Store, StoreError, Table, Write, keys,
    redb_backend::create_folder,
};

/// The format's version follows it.
const MAGIC: &[u8; 16] = b"tickcell backup\n";
const HEAD_SIZE: u64 = (MAGIC.len() + size_of::<u32>()) as u64;
const CHECKSUM_SIZE: u64 = size_of::<CodeHash>() as u64;
const RESTORED_PER_COMMIT: usize = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this is not a backup of tickcell's; make one with `tickcell backup`")]
    NotABackup,
    #[error(
        "this backup is damaged or cut short, as its checksum does not match; use another copy"
    )]
    Damaged,
    #[error("{0} holds a store already; restore into a new folder, or move that one away")]
    Occupied(String),
    #[error("{0} has been in use already; restore into a new database")]
    DatabaseInUse(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Store {
    /// Writes the store as one commit left it. Commits go on meanwhile.
    pub fn back_up(&self, mut output: impl io::Write) -> Result<(), BackupError> {
        let snapshots = {
            let _at_rest = self.folding.lock();
            self.backend.snapshots()?
        };
        let mut hasher = CodeHasher::default();
        let mut write = |parts: &[&[u8]]| {
            parts.iter().inspect(|part| hasher.add(part)).try_for_each(|it| output.write_all(it))
        };

        write(&[MAGIC, &FORMAT_VERSION.to_be_bytes()])?;
        for (table, snapshot) in Table::ALL.into_iter().zip(snapshots) {
            for entry in snapshot.range(&[][..]..keys::LAST)? {
                let (key, value) = entry?;
                let [key_size, value_size] =
                    [&key, &value].map(|it| (it.len() as u32).to_be_bytes());
                write(&[&[table as u8], &key_size, &value_size, &key, &value])?;
            }
        }
        output.write_all(&hasher.finish().0)?;
        Ok(output.flush()?)
    }
}

/// A backup that is whole, and of a format that this tickcell reads.
pub struct Backup {
    file: File,
    /// Without the checksum.
    size: u64,
}

impl Backup {
    /// Reads all of it.
    pub fn open(path: &Path) -> Result<Self, BackupError> {
        let file = File::open(path)?;
        let size = file.metadata()?.len().saturating_sub(CHECKSUM_SIZE);
        let mut reader = BufReader::with_capacity(1 << 20, &file);
        if !reader.fill_buf()?.starts_with(MAGIC) {
            return Err(BackupError::NotABackup);
        }

        let (mut hasher, mut content) = (CodeHasher::default(), reader.by_ref().take(size));
        while let part @ [_, ..] = content.fill_buf()? {
            hasher.add(part);
            let length = part.len();
            content.consume(length);
        }
        if size < HEAD_SIZE || array(&mut reader)? != hasher.finish().0 {
            return Err(BackupError::Damaged);
        }

        reader.seek(io::SeekFrom::Start(MAGIC.len() as u64))?;
        match u32::from_be_bytes(array(&mut reader)?) {
            FORMAT_VERSION => Ok(Self { file, size }),
            newer => Err(StoreError::NewerFormat(newer).into()),
        }
    }

    /// Makes a data folder's store of it. The files appear only once they are whole.
    pub fn restore(self, folder: &Path) -> Result<Store, BackupError> {
        if Table::ALL.iter().any(|table| folder.join(table.file_name()).exists()) {
            return Err(BackupError::Occupied(folder.display().to_string()));
        }
        create_folder(folder)?;
        let aside = tempfile::tempdir_in(folder)?;
        let backend = Redb::open(aside.path())?;
        self.copy_to(|table, writes| backend.commit(table, writes))?;
        backend.close()?;
        for name in Table::ALL.map(Table::file_name) {
            fs::rename(aside.path().join(name), folder.join(name))?;
        }
        Ok(Store::open(folder)?)
    }

    pub(crate) fn copy_to(
        mut self,
        mut commit: impl FnMut(Table, &[Write]) -> Result<(), StoreError>,
    ) -> Result<(), BackupError> {
        self.file.seek(io::SeekFrom::Start(HEAD_SIZE))?;
        let mut entries = BufReader::new(self.file).take(self.size - HEAD_SIZE);
        let (mut writes, mut size) = (Table::ALL.map(|_| Vec::new()), 0);
        while entries.limit() > 0 {
            let [table] = array(&mut entries)?;
            let sizes = [array(&mut entries)?, array(&mut entries)?].map(u32::from_be_bytes);
            let [key, value] = sizes.map(|size| bytes(&mut entries, size));
            let write = Write::put(key?, value?);
            size += sizes.iter().map(|&size| size as usize).sum::<usize>();
            writes.get_mut(usize::from(table)).ok_or(BackupError::Damaged)?.push(write);

            if size >= RESTORED_PER_COMMIT || entries.limit() == 0 {
                for (table, writes) in Table::ALL.into_iter().zip(&mut writes) {
                    commit(table, &std::mem::take(writes))?;
                }
                size = 0;
            }
        }
        Ok(())
    }
}

fn array<const N: usize>(input: &mut impl Read) -> Result<[u8; N], BackupError> {
    bytes(input, N as u32)?.try_into().map_err(|_| BackupError::Damaged)
}

fn bytes(input: &mut impl Read, size: u32) -> Result<Vec<u8>, BackupError> {
    let mut bytes = Vec::new();
    input.take(size.into()).read_to_end(&mut bytes)?;
    if bytes.len() == size as usize { Ok(bytes) } else { Err(BackupError::Damaged) }
}
