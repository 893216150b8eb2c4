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
//! it returns `Ok`. An [`Error`] fails the run, a panic traps it, and whatever it prints or gives
//! to the `log` crate is its log. `testing::TestHost` runs it in a unit test.
//!
//! The same kind of crate can hold a [`Plugin`] in place of a job.

mod admin;
mod context;
mod data;
mod error;
mod event;
#[doc(hidden)]
pub mod glue;
mod host;
pub mod http;
mod job;
mod logger;
mod plugin;
mod scheduler;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod value;

pub use admin::Admin;
pub use bindings::{
    exports::tickcell::job::handler::Instruction,
    tickcell::job::{report::Level, types::Outcome},
};
pub use context::{Context, Parent};
pub use data::JobDataMap;
pub use error::{Error, Result};
pub use event::{Event, Run};
pub use job::Job;
pub use plugin::{Host, Plugin};
pub use scheduler::{LiveRun, Scheduler};
pub use serde_json::{Value, json};
pub use tickcell_sdk_macros::{job, plugin};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "job", pub_export_macro: true });
}

#[doc(hidden)]
pub mod plugin_bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "plugin",
        pub_export_macro: true,
        export_macro_name: "export_plugin",
        with: {
            "tickcell:job/types@0.1.0": crate::bindings::tickcell::job::types,
            "tickcell:job/report@0.1.0": crate::bindings::tickcell::job::report,
            "tickcell:job/scheduler@0.1.0": crate::bindings::tickcell::job::scheduler,
        },
    });
}
