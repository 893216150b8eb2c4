//! Ids are text to users, so that their form can change and JavaScript never rounds them.

use std::{fmt, num::ParseIntError, str::FromStr};

use tickcell_schedule::serde_as_text;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }

        serde_as_text!($name, "an id in quotes");
    };
}

id! {
    /// Counts a tenant's runs from 1.
    RunId
}

id! {
    /// Jobs use this as an idempotency key in other systems, so it is drawn from the clock: a new
    /// or restored store does not repeat an earlier one.
    FiringId
}
