//! Compiled code on disk. A file is wasmtime's serialized form, and then a checksum.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Write},
    path::PathBuf,
};

use tickcell_model::CodeHash;
use wasmtime::Engine;

pub(crate) struct Cache {
    folder: PathBuf,
    /// Differs between versions of wasmtime, its settings and processors.
    compatibility: u64,
}

impl Cache {
    pub(crate) fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, compatibility: hasher.finish() }
    }

    /// Exactly what [`put`](Self::put) was given for this hash, or nothing.
    pub(crate) fn get(&self, hash: CodeHash) -> Option<Vec<u8>> {
        let mut compiled = fs::read(self.path(hash)).ok()?;
        let stored = compiled.split_off(compiled.len().checked_sub(size_of::<CodeHash>())?);
        (stored == checksum(hash, &compiled).0).then_some(compiled)
    }

    /// A cache that cannot be written only costs time.
    pub(crate) fn put(&self, hash: CodeHash, compiled: &[u8]) {
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(compiled)?;
            file.write_all(&checksum(hash, compiled).0)?;
            file.persist(self.path(hash))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!("compiled code cannot be kept in {}: {error}", self.folder.display());
        }
    }

    /// With what other versions of wasmtime have left for it.
    pub(crate) fn remove(&self, hash: CodeHash) {
        let (files, prefix) =
            (fs::read_dir(&self.folder).into_iter().flatten().flatten(), hash.to_string());
        for file in files.filter(|file| file.file_name().to_string_lossy().starts_with(&prefix)) {
            fs::remove_file(file.path()).ok();
        }
    }

    fn path(&self, hash: CodeHash) -> PathBuf {
        self.folder.join(format!("{hash}-{:016x}", self.compatibility))
    }
}

/// Covers the source's hash too, so that one module's code cannot pass for another's.
fn checksum(hash: CodeHash, compiled: &[u8]) -> CodeHash {
    CodeHash::of(&[hash.0, CodeHash::of(compiled).0].concat())
}
