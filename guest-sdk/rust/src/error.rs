use std::fmt;

use crate::bindings::{exports::tickcell::job::handler::Failure, tickcell::job::types};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a run failed. `?` makes one from any standard error, with the chain of its causes.
#[derive(Debug)]
pub struct Error {
    message: String,
}

impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: format!("{message:#}") }
    }

    /// The contract's errors print as their `Debug` form, which is not for people.
    pub(crate) fn from_host(error: types::Error) -> Self {
        use types::Error::{Conflict, Denied, Invalid, NotFound, Unavailable};
        let (Invalid(why) | NotFound(why) | Conflict(why) | Denied(why) | Unavailable(why)) = error;
        Self::new(why)
    }

    pub(crate) fn into_failure(self) -> Failure {
        Failure { message: self.message, stack: None, instruction: None }
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let chain = std::iter::successors(Some(&*error), |error| error.source());
        Self::new(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}
