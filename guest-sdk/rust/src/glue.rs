//! What `#[job]` expands to calls this.

use serde::Serialize;

pub use crate::bindings::exports::tickcell::job::handler::Guest;
use crate::{
    Error, Job,
    bindings::{
        exports::tickcell::job::handler::Failure,
        tickcell::job::{report, types::Value},
    },
    value,
};

pub type Ending = Result<Option<Value>, Failure>;

pub fn run<T: Serialize, E: Into<Error>>(job: impl FnOnce(&Job) -> Result<T, E>) -> Ending {
    std::panic::set_hook(Box::new(|panic| report::explain_trap(&panic.to_string())));
    let result = job(&Job(())).map_err(Into::into).and_then(value::encode);
    // No `main` returns, so nothing else would write out a last line that has no line break.
    std::io::Write::flush(&mut std::io::stdout()).ok();
    result.map_err(Error::into_failure)
}
