//! The embedded scheduler on a manual clock, over a store that can be held up or made to fail.
#![expect(clippy::unwrap_used, reason = "tests")]

mod acknowledged_means_stored;
mod events;
mod guest_calls;
mod life_cycle;
mod nothing_sticks;
mod rig;
mod scripted_plugin;
mod standby;
mod veto;
mod wasm_plugins;
