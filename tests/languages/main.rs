//! Each language, from `tickcell new` to a server, with its real toolchain.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "tests")]

mod c;
mod go;
mod javascript;
mod plain_wasi;
mod project;
mod python;
#[expect(dead_code, reason = "these tests need only part of it")]
#[path = "../e2e/rig.rs"]
mod rig;
mod rust;
mod scenario;
