//! The properties that several targets check. A target that links this also gets its mutator.

mod mutator;

use std::path::Path;

use serde::{Serialize, de::DeserializeOwned};
use tickcell_model::printable;

/// Reads JSON, and checks that what it has read can be written, and read again with no change.
pub fn json_round_trip<T: Serialize + DeserializeOwned>(json: &[u8]) -> Option<T> {
    let value: T = serde_json::from_slice(json).ok()?;
    let written = serde_json::to_string(&value).unwrap();
    let again: T = serde_json::from_str(&written).expect(&written);
    assert_eq!(serde_json::to_string(&again).unwrap(), written);
    Some(value)
}

/// Each line of `message` is safe to print, and names the file and no line beyond its end.
pub fn assert_points_into(path: &Path, content: &[u8], message: &str) {
    let lines = 1 + content.iter().filter(|byte| b"\r\n".contains(byte)).count();
    for line in message.split('\n') {
        assert_eq!(printable(line), line);
        let rest = line.strip_prefix(&format!("{}:", path.display())).expect(message);
        let number = rest.split(':').next().and_then(|number| number.parse().ok());
        assert!(number.is_none_or(|number| (1..=lines).contains(&number)), "{message}");
    }
}
