//! The real binary, with real Wasm and a real store: a module for each property.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "tests")]

mod a_firing_survives_a_crash;
mod alerts;
mod api;
mod backup;
mod bad_input;
mod cluster;
mod compiling;
mod console;
mod earlier_versions;
mod events_and_plugins;
mod every_route;
mod first_minute;
mod hostile_guests;
mod hosting;
mod job_and_plugin_examples;
mod job_initializer;
mod kill_at_random;
mod manual;
mod monitoring;
mod offline_commands;
mod operating_jobs;
mod operating_schedules;
mod quartz_files;
mod reaching_out;
mod rig;
mod schedule_examples;
mod schemathesis;
mod shutdown;
mod site;
mod slow_clients;
mod tls;
mod why;
mod workers;
mod xxl_job;
