//! What a guest can call beyond plain WASI, a file for each.

mod context;
mod control;
mod data;
mod http;
mod report;
mod scheduler;

pub(crate) use self::http::Http;

impl crate::bindings::types::Host for crate::state::GuestState {}
