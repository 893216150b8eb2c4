//! Write a tickcell job in Rust: one function, in a `cdylib` crate that is built for
//! `wasm32-wasip2`.
//!
//! ```no_run
//! use tickcell_sdk::{Job, Result};
//!
//! #[tickcell_sdk::job]
//! fn count(job: &Job) -> Result<u64> {
//!     let count = job.data().get("count")?.unwrap_or(0) + 1;
//!     job.data().set("count", count)?;
//!     Ok(count)
//! }
//! ```
//!
//! What the function returns is the run's result. Its changes to [`JobDataMap`] are stored only if
//! it returns `Ok`. An [`Error`] fails the run, a panic traps it, and whatever it prints is its log.

mod context;
mod data;
mod error;
#[doc(hidden)]
pub mod glue;
mod job;
mod value;

pub use bindings::tickcell::job::report::Level;
pub use context::Context;
pub use data::JobDataMap;
pub use error::{Error, Result};
pub use job::Job;
pub use serde_json::{Value, json};
pub use tickcell_sdk_macros::job;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "job", pub_export_macro: true });
}
