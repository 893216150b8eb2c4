//! What a run changed in job data, short enough to keep with every run.

use std::{
    fmt::{self, Write},
    sync::Arc,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, SmolStrBuilder};

use crate::DataWrite;

const MAX_TEXT_BYTES: usize = 200;

/// The key, and each value as JSON, is cut after 200 bytes. An absent value is `null`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DataChange {
    #[schemars(with = "String")]
    pub key: SmolStr,
    #[schemars(with = "String")]
    pub from: SmolStr,
    #[schemars(with = "String")]
    pub to: SmolStr,
}

/// The first twenty keys that a run has changed. Clones share them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DataChanges(pub Arc<[DataChange]>);

impl DataChanges {
    pub const MAX: usize = 20;

    pub fn after(earlier: Option<&Self>, writes: &[DataWrite]) -> Self {
        let mut changes = earlier.map(|earlier| earlier.0.to_vec()).unwrap_or_default();
        for DataWrite { key, seen, value } in writes {
            let key = cut(key);
            match changes.iter().position(|change| change.key == key) {
                Some(index) => changes[index].to = cut(value),
                None if changes.len() < Self::MAX => {
                    changes.push(DataChange { key, from: cut(seen), to: cut(value) });
                }
                None => {}
            }
        }
        Self(changes.into())
    }
}

/// It stops writing at the limit, as a value may be a megabyte long.
fn cut(value: &impl fmt::Display) -> SmolStr {
    struct Limited(SmolStrBuilder, usize);

    impl Write for Limited {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(&text[..text.floor_char_boundary(self.1)]);
            self.1 = self.1.checked_sub(text.len()).ok_or(fmt::Error)?;
            Ok(())
        }
    }

    let mut text = Limited(SmolStrBuilder::new(), MAX_TEXT_BYTES);
    if write!(text, "{value}").is_err() {
        text.0.push('…');
    }
    text.0.finish()
}
