//! The embedded scheduler on a manual clock, over a store that can be held up or made to fail.
#![expect(clippy::unwrap_used, reason = "tests")]

mod acknowledged_means_stored;
mod life_cycle;
mod nothing_sticks;
mod rig;
