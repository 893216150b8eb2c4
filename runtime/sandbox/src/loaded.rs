//! The guests that are in memory. Any other is read from the disk again when it runs.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use quick_cache::{
    OptionsBuilder, Weighter,
    sync::{Cache, DefaultLifecycle},
};
use tickcell_model::{CodeHash, Size};

use crate::{Guest, Sandbox, blocking};

const MAX_SIZE: Size = Size::mib(2048);
/// Each takes a few of the process's 65,530 mappings.
const MAX_GUESTS: u64 = 4096;
/// Threads that instantiate one guest fight over its counts and its memory slots. So after this
/// many runs, each thread loads a copy of its own.
const HOT_RUNS: u32 = 2000;
/// A larger guest's runs are too slow for that to matter.
const MAX_COPIED_SIZE: Size = Size::mib(4);

pub(crate) struct Loaded {
    /// By their hash, and for a copy, its thread's number.
    guests: Cache<(CodeHash, Option<u32>), Entry, BySize>,
    sandbox: Arc<Sandbox>,
}

/// With its count of runs, until it is hot.
type Entry = (Guest, Option<Arc<AtomicU32>>);

#[derive(Clone)]
struct BySize {
    least: u64,
}

impl<K> Weighter<K, Entry> for BySize {
    fn weight(&self, _: &K, (guest, _): &Entry) -> u64 {
        (guest.size() as u64).max(self.least)
    }
}

impl Loaded {
    pub(crate) fn new(sandbox: Arc<Sandbox>) -> Self {
        // A shard has only its part of the room, and the largest guest must fit.
        let mut options = OptionsBuilder::new();
        options.shards(1).estimated_items_capacity(MAX_GUESTS as usize).weight_capacity(MAX_SIZE.0);
        let options = options.build().expect("all options are set");
        let by_size = BySize { least: MAX_SIZE.0 / max_guests() };
        let guests =
            Cache::with_options(options, by_size, Default::default(), DefaultLifecycle::default());
        Self { guests, sandbox }
    }

    pub(crate) fn get(&self, hash: CodeHash) -> Option<Guest> {
        self.guests.get(&(hash, None)).map(|(guest, _)| guest)
    }

    pub(crate) fn insert(&self, hash: CodeHash, guest: Guest) {
        self.guests.insert((hash, None), (guest, Some(Arc::default())));
    }

    pub(crate) fn remove(&self, hash: CodeHash) {
        self.guests.retain(|(other, _), _| *other != hash);
    }

    /// For a run on this thread.
    pub(crate) fn at_hand(&self, hash: CodeHash) -> Option<Guest> {
        let own = (hash, Some(thread_number()));
        let (guest, runs) = self.guests.get(&own).or_else(|| self.guests.get(&(hash, None)))?;
        if runs.is_some_and(|runs| runs.fetch_add(1, Relaxed) >= HOT_RUNS)
            && guest.size() <= MAX_COPIED_SIZE.bytes()
        {
            let copy = self.sandbox.load_cached(hash).unwrap_or(guest);
            self.guests.insert(own, (copy.clone(), None));
            return Some(copy);
        }
        Some(guest)
    }

    /// Many runs may ask at once, and one reads it.
    pub(crate) async fn read(&self, hash: CodeHash) -> Option<Guest> {
        let sandbox = self.sandbox.clone();
        let read = async {
            let guest = blocking(move || sandbox.load_cached(hash)).await.ok_or(())?;
            Ok::<_, ()>((guest, Some(Arc::default())))
        };
        self.guests.get_or_insert_async(&(hash, None), read).await.ok().map(|(guest, _)| guest)
    }
}

/// Each holds a file descriptor, of which a process may have as few as 1,024.
fn max_guests() -> u64 {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return (files / 2).clamp(1, MAX_GUESTS);
    }
    MAX_GUESTS
}

fn thread_number() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: u32 = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Keep, Setup};

    fn one_guest(setup: Setup) -> (Loaded, CodeHash, Guest) {
        let sandbox = Sandbox::new(setup).unwrap();
        let code = wat::parse_str("(module (func (export \"_start\")))").unwrap();
        let guest = sandbox.load(&code, Keep::Yes).unwrap();
        (Loaded::new(Arc::new(sandbox)), CodeHash::of(&code), guest)
    }

    #[test]
    fn only_so_many_guests_stay_loaded() {
        let (loaded, _, guest) = one_guest(Setup::new(1));
        for index in 0..2 * MAX_GUESTS {
            loaded.insert(CodeHash::of(&index.to_le_bytes()), guest.clone());
        }
        assert!((1..=max_guests()).contains(&(loaded.guests.len() as u64)));
    }

    #[test]
    fn a_hot_guest_is_copied_once_and_its_copies_go_with_it() {
        let folder = tempfile::tempdir().unwrap();
        let cache_folder = Some(folder.path().into());
        let (loaded, hash, guest) = one_guest(Setup { cache_folder, ..Setup::new(1) });
        loaded.insert(hash, guest);
        assert!((0..2 * HOT_RUNS).all(|_| loaded.at_hand(hash).is_some()));
        assert_eq!(loaded.guests.len(), 2);
        loaded.remove(hash);
        assert!(loaded.at_hand(hash).is_none());
    }
}
