//! The store over real redb, over a disk that loses power or fills up.
#![expect(clippy::unwrap_used, reason = "tests")]

mod contents;
mod disk;
mod full_disk;
mod power_loss;
mod workload;
