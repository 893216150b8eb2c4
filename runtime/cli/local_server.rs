//! How a command finds a server that the same user has started on this machine.
//!
//! Each server leaves a card in the user's state folder, and holds a lock on it while it lives.
//! The token on the card is good for that process only, so a card that a crash leaves behind
//! opens nothing.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) url: String,
    pub(crate) token: String,
    /// Where the server was started.
    pub(crate) working_dir: PathBuf,
    pub(crate) data_dir: PathBuf,
    /// Its database, if it is one of several nodes.
    pub(crate) cluster: Option<String>,
}

/// Takes the card away when it is dropped.
pub(crate) struct Posted {
    path: PathBuf,
    _lock: File,
}

impl Card {
    pub(crate) fn post(&self) -> io::Result<Posted> {
        let folder = folder()?;
        fs::create_dir_all(&folder)?;
        // Clears away the cards of servers that were killed.
        Self::all();
        // A temporary file is for its owner's eyes only, and stays so under its final name.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.as_file().lock()?;
        serde_json::to_writer(&mut file, self)?;
        // Its random name keeps apart servers whose containers give them the same process id.
        let path = file.path().with_added_extension("json");
        Ok(Posted { _lock: file.persist(&path)?, path })
    }

    /// The cards of the servers that are alive.
    pub(crate) fn all() -> Vec<Self> {
        let entries = folder().and_then(fs::read_dir).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        let cards = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        cards.filter_map(|path| Self::read_if_alive(&path)).collect()
    }

    fn read_if_alive(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        if let Err(TryLockError::WouldBlock) = file.try_lock_shared() {
            return serde_json::from_reader(io::BufReader::new(file)).ok();
        }
        fs::remove_file(path).ok();
        None
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn folder() -> io::Result<PathBuf> {
    let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("tickcell").join("servers"))
}
