//! What a guest can call beyond plain WASI, a file for each.

mod admin;
mod context;
mod control;
mod data;
mod http;
mod report;
mod scheduler;

pub(crate) use self::http::{Http, MAX_FIELDS_SIZE, Reach, bound_requests};

impl<Task> crate::bindings::types::Host for crate::GuestState<Task> {}
