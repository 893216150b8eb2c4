//! The engine in virtual time, a module for each property.
#![expect(clippy::unwrap_used, reason = "tests")]

mod a_firing_survives_a_crash;
mod alerts;
mod applying_a_manifest;
mod chains;
mod events;
mod job_data_commits_with_success;
mod jobs_that_are_not_durable;
mod known_faults;
mod lists;
mod modules;
mod moved_triggers;
mod nothing_sticks;
mod one_firing_per_scheduled_time;
mod overlap;
mod pausing;
mod quotas;
mod retries;
mod rig;
mod shards_and_pools;
mod tidying;
mod trigger_kinds;
mod why;
