//! What a WASI command with `stdout = "reply"` writes there.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{RunData, Size};

/// Room for all of a job's data and a result, with white space.
pub const MAX_JSON_TEXT: Size = Size::mib(2);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reply {
    data: Option<Map<String, Value>>,
    result: Value,
}

/// Makes a reply's changes to `data`, and returns its result. No output at all is an empty reply.
pub fn take_reply(stdout: &[u8], data: &mut RunData) -> Result<Value, String> {
    if stdout.len() > MAX_JSON_TEXT.bytes() {
        return Err(format!("a reply is limited to {MAX_JSON_TEXT}; write logs to stderr"));
    }
    if stdout.trim_ascii().is_empty() {
        return Ok(Value::Null);
    }
    let malformed = |why: String| {
        format!(
            "the reply is malformed ({why}); with stdout = \"reply\", stdout is one JSON object, \
             {{\"data\": {{...}}, \"result\": ...}}, and logs go to stderr"
        )
    };
    // Through a map, because serde would also take a struct from a list.
    let object: Map<String, Value> =
        serde_json::from_slice(stdout).map_err(|e| malformed(e.to_string()))?;
    let reply: Reply = crate::deserialize(object).map_err(|e| malformed(e.to_string()))?;
    for (key, value) in reply.data.unwrap_or_default() {
        data.set(key, value).map_err(|error| error.to_string())?;
    }
    Ok(reply.result)
}
