use std::{
    fs,
    io::{self, Write},
    path::Path,
    str::FromStr,
};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305, XNonce,
    aead::{Aead, Payload},
};
use tickcell_model::{Name, Secret};

use crate::Scheduler;

/// What secrets are encrypted with. It is kept outside the store, and is read from 64 hex digits.
#[derive(Clone)]
pub struct SecretsKey(XChaCha20Poly1305);

impl SecretsKey {
    pub fn generate() -> io::Result<Self> {
        Ok(Self(XChaCha20Poly1305::new(&random::<32>()?.into())))
    }

    pub(crate) fn seal_secret(
        &self,
        tenant: &Name,
        name: &Name,
        value: &str,
    ) -> io::Result<Vec<u8>> {
        self.seal(&format!("{tenant}/{name}"), value)
    }

    pub(crate) fn open(&self, tenant: &Name, secret: &Secret) -> Option<String> {
        self.unseal(&format!("{tenant}/{}", secret.info.name), &secret.sealed)
    }

    /// `place` is sealed in with the value, so that one which is copied elsewhere does not open.
    pub(crate) fn seal(&self, place: &str, value: &str) -> io::Result<Vec<u8>> {
        let nonce = XNonce::from(random()?);
        let sealed =
            self.0.encrypt(&nonce, Payload { msg: value.as_bytes(), aad: place.as_bytes() });
        Ok([&nonce[..], &sealed.map_err(|error| io::Error::other(error.to_string()))?].concat())
    }

    pub(crate) fn unseal(&self, place: &str, sealed: &[u8]) -> Option<String> {
        let (nonce, msg) = sealed.split_first_chunk()?;
        let payload = Payload { msg, aad: place.as_bytes() };
        String::from_utf8(self.0.decrypt(&XNonce::from(*nonce), payload).ok()?).ok()
    }
}

impl Scheduler {
    /// Encrypts text that someone else is to keep, such as a cookie, with the key for secrets.
    pub fn seal(&self, purpose: &Name, text: &str) -> io::Result<Vec<u8>> {
        // A name has no slash, so this is no secret's place.
        self.0.shared.secrets_key.seal(purpose.as_str(), text)
    }

    /// `None` unless this was sealed here, and for that purpose.
    pub fn unseal(&self, purpose: &Name, sealed: &[u8]) -> Option<String> {
        self.0.shared.secrets_key.unseal(purpose.as_str(), sealed)
    }
}

impl FromStr for SecretsKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key: [u8; 32] = hex::FromHex::from_hex(text.trim())
            .map_err(|_| "the key is 64 hex digits, as `openssl rand -hex 32` prints")?;
        Ok(Self(XChaCha20Poly1305::new(&key.into())))
    }
}

pub(crate) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes)
}

/// The key or token in a file. If there is none, 64 random hex digits are first written there,
/// for its owner's eyes only.
pub fn read_or_make_key_file<T: FromStr<Err = &'static str>>(path: &Path) -> io::Result<T> {
    let folder = path.parent().unwrap_or(path);
    if !path.try_exists()? {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", hex::encode(random::<32>()?))?;
        file.as_file().sync_all()?;
        // Nodes that share a folder may start together.
        match file.persist_noclobber(path) {
            Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => {}
            persisted => drop(persisted?),
        }
        // What is sealed with it must not outlast it in a power cut.
        #[cfg(unix)]
        fs::File::open(folder.join("."))?.sync_all()?;
    }
    fs::read_to_string(path)?.parse().map_err(io::Error::other)
}
