//! The real binary, with real Wasm and a real store: a module for each property.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "tests")]

mod a_firing_survives_a_crash;
mod api;
mod bad_input;
mod first_minute;
mod job_initializer;
mod kill_at_random;
mod offline_commands;
mod operating_jobs;
mod rig;
mod shutdown;
