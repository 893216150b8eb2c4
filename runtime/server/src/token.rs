use std::{io, str::FromStr};

use subtle::ConstantTimeEq;

/// One of the operator's tokens. It has no `Debug` or `Display`, so that it cannot slip into a log.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn generate() -> io::Result<Self> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(hex::encode(random)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub(crate) fn is(&self, given: &str) -> bool {
        self.0.as_bytes().ct_eq(given.as_bytes()).into()
    }
}

impl FromStr for Token {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("a token is printable ASCII with no spaces, and is not empty");
        }
        Ok(Self(text.into()))
    }
}
