use std::{fmt, panic::Location, time::Duration};

use crate::bindings::{
    exports::tickcell::job::handler::{Failure, Instruction},
    tickcell::job::types,
};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a run failed. `?` makes one from any standard error, with the chain of its causes.
#[derive(Debug)]
pub struct Error {
    message: String,
    instruction: Option<Instruction>,
    /// Wasm cannot walk its own stack, so this is all of it that an error has.
    origin: &'static Location<'static>,
}

impl Error {
    #[track_caller]
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: format!("{message:#}"), instruction: None, origin: Location::caller() }
    }

    /// Asks to run again at once. That uses no attempt, and is granted 100 times for one firing.
    pub fn refire_now(self) -> Self {
        self.asking(Instruction::RefireNow)
    }

    /// Asks for another attempt after `delay`, in place of the job's back-off.
    pub fn retry_after(self, delay: Duration) -> Self {
        self.asking(Instruction::RetryAfter(delay.as_millis().try_into().unwrap_or(u64::MAX)))
    }

    pub fn no_retry(self) -> Self {
        self.asking(Instruction::NoRetry)
    }

    /// Asks that the trigger which fired never fires again.
    pub fn unschedule_trigger(self) -> Self {
        self.asking(Instruction::UnscheduleTrigger)
    }

    /// Asks that none of the job's triggers fires again.
    pub fn unschedule_all(self) -> Self {
        self.asking(Instruction::UnscheduleAll)
    }

    /// What it asks for, if anything.
    pub fn instruction(&self) -> Option<Instruction> {
        self.instruction
    }

    fn asking(self, instruction: Instruction) -> Self {
        Self { instruction: Some(instruction), ..self }
    }

    /// The contract's errors print as their `Debug` form, which is not for people.
    pub(crate) fn from_host(error: types::Error) -> Self {
        use types::Error::{Conflict, Denied, Invalid, NotFound, Unavailable};
        let (Invalid(why) | NotFound(why) | Conflict(why) | Denied(why) | Unavailable(why)) = error;
        Self::new(why)
    }

    pub(crate) fn into_failure(self) -> Failure {
        let libraries = [file!().trim_end_matches("error.rs"), "/rustc/"];
        let is_the_jobs = !libraries.iter().any(|folder| self.origin.file().starts_with(folder));
        let stack = is_the_jobs.then(|| format!("    at {}", self.origin));
        Failure { message: self.message, stack, instruction: self.instruction }
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    #[track_caller]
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
