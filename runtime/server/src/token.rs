use std::{
    fs,
    io::{self, Write},
    path::Path,
    str::FromStr,
    sync::Arc,
};

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;

use crate::problem::HttpError;

/// A bearer token. It has no `Debug` or `Display`, so that it cannot slip into a log.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub fn generate() -> io::Result<Self> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(hex::encode(random)))
    }

    /// The token in a file, which is first written, for its owner's eyes only, if there is none.
    pub fn in_file(path: &Path) -> io::Result<Self> {
        if !path.try_exists()? {
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            writeln!(file, "{}", Self::generate()?.0)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
        }
        fs::read_to_string(path)?.parse().map_err(io::Error::other)
    }

    pub fn expose(&self) -> &str {
        &self.0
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

pub(crate) async fn require(
    State(tokens): State<Arc<[Token]>>,
    request: Request,
    next: Next,
) -> Response {
    let credentials = request.headers().get(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().as_bytes())
    });
    let why = match credentials {
        Some(given) if tokens.iter().any(|token| token.0.as_bytes().ct_eq(given).into()) => {
            return next.run(request).await;
        }
        Some(_) => {
            "the token is not valid; the operator's is in operator.token, in the data folder"
        }
        None => "this needs a token; send the header \"Authorization: Bearer TOKEN\"",
    };
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    (challenge, HttpError::new(StatusCode::UNAUTHORIZED, why)).into_response()
}
