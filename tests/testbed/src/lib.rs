//! What tests and the benchmark set up around tickcell, all on loopback: a [`Postgres`] of their
//! own, and a [`Cable`] that fails on cue.
#![cfg(unix)]

mod cable;
mod postgres;

pub use cable::{Cable, Way};
pub use postgres::Postgres;
