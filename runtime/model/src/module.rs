use std::{fmt, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tickcell_schedule::serde_as_text;

use crate::{Name, Size, Timestamp};

/// The SHA-256 of a Wasm binary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CodeHash(pub [u8; 32]);

impl CodeHash {
    pub fn of(code: &[u8]) -> Self {
        Self(Sha256::digest(code).into())
    }
}

/// Makes a [`CodeHash`] from parts.
#[derive(Default)]
pub struct CodeHasher(Sha256);

impl CodeHasher {
    pub fn add(&mut self, part: &[u8]) {
        self.0.update(part);
    }

    pub fn finish(self) -> CodeHash {
        CodeHash(self.0.finalize().into())
    }
}

/// A stored Wasm binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub hash: CodeHash,
    pub size: u64,
    pub uploaded_at: Timestamp,
    /// Whether all of its chunks are stored. Until then nothing can use it.
    pub is_whole: bool,
}

impl Code {
    /// Each is a commit of its own, so that a large upload holds up nobody.
    pub const CHUNK_SIZE: Size = Size::mib(1);

    pub fn chunks(&self) -> std::ops::Range<u32> {
        0..self.size.div_ceil(Self::CHUNK_SIZE.0) as u32
    }
}

impl fmt::Display for CodeHash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for CodeHash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl FromStr for CodeHash {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

serde_as_text!(CodeHash, "a SHA-256 as 64 hex digits");

/// How a job names its module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModuleRef {
    /// A path ending in `.wasm`. It is uploaded as a version of the module `name`.
    File { path: String, name: Name },
    /// An uploaded module: one version of it, or whichever is newest.
    Uploaded { name: Name, version: Option<u32> },
}

impl ModuleRef {
    /// A module's name must not read as a path or as a version.
    pub fn check_name(name: &str) -> Result<Name, String> {
        match name.parse()? {
            Self::Uploaded { name, version: None } => Ok(name),
            _ => Err(format!("{name:?} cannot be a module's name; leave out the @ or the .wasm")),
        }
    }

    pub fn name(&self) -> &Name {
        let (Self::File { name, .. } | Self::Uploaded { name, .. }) = self;
        name
    }

    /// Makes a file's path, which starts from `folder`, one that holds from anywhere.
    pub fn anchor(&mut self, folder: &Path) {
        if let Self::File { path, .. } = self {
            let joined = folder.join(&*path);
            *path = std::path::absolute(&joined).unwrap_or(joined).to_string_lossy().into();
        }
    }

    pub fn version(&self) -> Option<u32> {
        match self {
            Self::File { .. } => None,
            Self::Uploaded { version, .. } => *version,
        }
    }
}

impl FromStr for ModuleRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || {
            format!(
                "{text:?} names no module; write a path that ends in .wasm, \
                 or an uploaded module such as \"counter\" or \"counter@3\""
            )
        };
        let file_name = text.rsplit(['/', '\\']).next().unwrap_or(text);
        if let Some((stem, extension)) = file_name.rsplit_once('.')
            && extension.eq_ignore_ascii_case("wasm")
        {
            // What is left of the file's name must read back as an uploaded module.
            let name = stem.trim().replace('@', "-").replace(".wasm", "-wasm");
            return Ok(Self::File {
                path: text.into(),
                name: name.parse().map_err(|_| malformed())?,
            });
        }
        let (name, version) = match text.split_once('@') {
            Some((name, version)) => (name, Some(version.parse().map_err(|_| malformed())?)),
            None => (text, None),
        };
        Ok(Self::Uploaded { name: name.parse().map_err(|_| malformed())?, version })
    }
}

impl fmt::Display for ModuleRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File { path, .. } => f.write_str(path),
            Self::Uploaded { name, version: Some(version) } => write!(f, "{name}@{version}"),
            Self::Uploaded { name, version: None } => write!(f, "{name}"),
        }
    }
}

serde_as_text!(ModuleRef, "a module such as \"counter.wasm\"");

/// One version of a module. Versions count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleVersion {
    pub name: Name,
    pub version: u32,
    pub hash: CodeHash,
}

impl ModuleVersion {
    pub fn to_ref(&self) -> ModuleRef {
        ModuleRef::Uploaded { name: self.name.clone(), version: Some(self.version) }
    }
}
