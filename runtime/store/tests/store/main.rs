//! One suite for both backends, and what is particular to each.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "tests")]

/// Makes two tests of each function, which takes a [`rig::Disk`].
macro_rules! on_each_backend {
    ($($test:ident),* $(,)?) => {
        mod redb {
            $(#[test]
            fn $test() {
                super::$test(&crate::rig::Disk::redb());
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(&crate::rig::Disk::postgres());
            })*
        }
    };
}

mod fencing;
mod folding;
mod retention;
mod rig;
mod rows;
mod tls;
