//! Two files in memory, each with what is synced kept apart from what is only written.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use redb::{BackendError, Builder, StorageBackend};
use tickcell_store::{Redb, Store, StoreError, Table};

/// What a disk writes whole or not at all.
const SECTOR: usize = 512;

#[derive(Clone, Debug)]
pub(crate) struct Disk(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    files: [File; 2],
    /// For how many more writes, growths and syncs. `None` is no limit.
    room: Option<usize>,
    /// `Some` while they are wanted.
    moments: Option<Vec<Moment>>,
}

#[derive(Clone, Debug, Default)]
struct File {
    written: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<Edit>,
}

#[derive(Clone, Debug)]
enum Edit {
    Write(usize, Vec<u8>),
    Resize(usize),
}

/// Both files, at an instant when the power might fail.
#[derive(Debug)]
pub(crate) struct Moment([(Vec<u8>, Vec<Edit>); 2]);

/// Which of the edits that are not synced reach the disk.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Survivors {
    None,
    /// As when only the process dies.
    All,
    /// The worst order for a commit: its header, with nothing that this points to.
    Headers,
    /// Writes are torn. Each sector is lost with a chance of one in so many.
    AllSectorsButOneIn(u8),
}

#[derive(Debug)]
struct OpenFile(Disk, Table);

impl Disk {
    /// With files that redb has just made. Real ones only get their names once they are that far.
    pub(crate) fn new() -> Self {
        let disk = Self(Arc::default());
        for table in Table::ALL {
            Builder::new().create_with_backend(OpenFile(disk.clone(), table)).unwrap();
        }
        disk
    }

    pub(crate) fn open(&self) -> Result<Store, StoreError> {
        let disk = self.clone();
        Store::new(Redb::over(move |table| OpenFile(disk.clone(), table))?)
    }

    /// Also returns the moment before each sync that `work` makes.
    pub(crate) fn watch<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Moment>) {
        self.0.lock().moments = Some(Vec::new());
        let result = work();
        (result, self.0.lock().moments.take().unwrap())
    }

    /// A copy with only what is synced.
    pub(crate) fn after_power_cut(&self) -> Self {
        self.0.lock().moment().cut_power(Survivors::None, 0)
    }

    pub(crate) fn fill_up_after(&self, demands: usize) {
        self.0.lock().room = Some(demands);
    }

    pub(crate) fn free_space(&self) {
        self.0.lock().room = None;
    }
}

impl State {
    fn moment(&self) -> Moment {
        Moment(self.files.each_ref().map(|file| (file.synced.clone(), file.unsynced.clone())))
    }

    fn demand_space(&mut self) -> Result<(), BackendError> {
        if let Some(room) = &mut self.room {
            *room = room.checked_sub(1).ok_or(io::Error::from(io::ErrorKind::StorageFull))?;
        }
        Ok(())
    }

    fn edit(&mut self, table: Table, edit: Edit) {
        let file = &mut self.files[table as usize];
        edit.apply(&mut file.written);
        file.unsynced.push(edit);
    }
}

impl Edit {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Resize(length) => resize(bytes, *length),
            Self::Write(offset, data) => {
                resize(bytes, bytes.len().max(offset + data.len()));
                bytes[*offset..][..data.len()].copy_from_slice(data);
            }
        }
    }

    fn by_sector(&self) -> Vec<Self> {
        let Self::Write(offset, data) = self else { return vec![self.clone()] };
        assert_eq!(offset % SECTOR, 0);
        let sectors = (*offset..).step_by(SECTOR).zip(data.chunks(SECTOR));
        sectors.map(|(offset, sector)| Self::Write(offset, sector.into())).collect()
    }
}

impl Moment {
    /// The disk as it is when the power comes back.
    pub(crate) fn cut_power(&self, survivors: Survivors, seed: u64) -> Disk {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut survives = |edit: &Edit| match survivors {
            Survivors::None => false,
            Survivors::All => true,
            Survivors::Headers => matches!(edit, Edit::Write(0, _)),
            Survivors::AllSectorsButOneIn(count) => random.u8(..count) > 0,
        };
        let files = self.0.each_ref().map(|(synced, unsynced)| {
            let mut bytes = synced.clone();
            let edits = unsynced.iter().flat_map(Edit::by_sector);
            edits.filter(&mut survives).for_each(|edit| edit.apply(&mut bytes));
            File { written: bytes.clone(), synced: bytes, unsynced: Vec::new() }
        });
        Disk(Arc::new(Mutex::new(State { files, ..State::default() })))
    }
}

impl StorageBackend for OpenFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.0.lock().files[self.1 as usize].written.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (state, start) = (self.0.0.lock(), offset as usize);
        let bytes = state.files[self.1 as usize].written.get(start..start + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        if length > self.len()? {
            self.0.0.lock().demand_space()?;
        }
        self.0.0.lock().edit(self.1, Edit::Resize(length as usize));
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut state = self.0.0.lock();
        let space = state.demand_space();
        // A write that fails may have come some way.
        let length = if space.is_ok() { data.len() } else { data.len() / SECTOR / 2 * SECTOR };
        state.edit(self.1, Edit::Write(offset as usize, data[..length].into()));
        space
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let mut state = self.0.0.lock();
        let moment = state.moments.is_some().then(|| state.moment());
        state.moments.iter_mut().zip(moment).for_each(|(moments, moment)| moments.push(moment));
        // Some file systems only find out now.
        state.demand_space()?;
        let File { synced, unsynced, .. } = &mut state.files[self.1 as usize];
        unsynced.drain(..).for_each(|edit| edit.apply(synced));
        Ok(())
    }
}

/// `Vec::resize` goes byte by byte in the dev profile.
fn resize(bytes: &mut Vec<u8>, length: usize) {
    bytes.truncate(length);
    bytes.extend_from_slice(&vec![0; length - bytes.len()]);
}
