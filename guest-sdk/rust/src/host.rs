//! A job's calls go to tickcell in Wasm, and anywhere else to the test host.

#[cfg(target_family = "wasm")]
pub(crate) use crate::bindings::tickcell::job::{context, control, data, report, scheduler};
#[cfg(not(target_family = "wasm"))]
pub(crate) use crate::testing::calls::{context, control, data, report, scheduler};
