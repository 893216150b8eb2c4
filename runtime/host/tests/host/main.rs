//! The embedded scheduler on a manual clock, over a store that can be held up or made to fail.
#![expect(clippy::unwrap_used, reason = "tests")]

mod accounts;
mod acknowledged_means_stored;
mod events;
mod fair_slots;
mod guest_calls;
mod life_cycle;
mod nothing_sticks;
mod retention;
mod rig;
mod scripted_plugin;
mod standby;
mod tenants;
mod veto;
mod wasm_plugins;
