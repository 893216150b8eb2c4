//! The contract with a plain WASI command: JSON on standard input, variables, and a reply.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tickcell_model::{RunData, RunRequest, Size, Timestamp};
use wasmtime_wasi::{WasiCtxBuilder, p2::pipe::MemoryInputPipe};

/// Room for all of a job's data and a result, with white space.
pub(crate) const MAX_JSON_TEXT: Size = Size::mib(2);

/// The context's fields that are also variables, in upper case after `TICKCELL_`.
const VARIABLES: [&str; 10] = [
    "job",
    "trigger",
    "firing_id",
    "run_id",
    "attempt",
    "recovering",
    "scheduled_at",
    "started_at",
    "shard_index",
    "shard_count",
];

pub(crate) fn give_input(
    wasi: &mut WasiCtxBuilder,
    request: &RunRequest,
    data: &RunData,
    started_at: Timestamp,
) {
    let (job, firing) = (&request.job, &request.firing);
    let context = json!({
        "job": job.key,
        "description": job.settings.description,
        "trigger": firing.trigger,
        "firing_id": firing.whole(),
        "run_id": request.id,
        "attempt": firing.attempt,
        "refire_count": firing.refires,
        "recovering": firing.recovering,
        "scheduled_at": firing.scheduled_at,
        "started_at": started_at,
        "previous_fire": firing.previous,
        "next_fire": firing.next,
        "shard_index": firing.part().index,
        "shard_count": firing.part().count,
        "parent": firing.parent,
        "tenant_context": request.context,
    });
    for field in VARIABLES {
        let name = format!("TICKCELL_{}", field.to_ascii_uppercase());
        match &context[field] {
            Value::Null => continue,
            Value::String(text) => wasi.env(name, text),
            other => wasi.env(name, other.to_string()),
        };
    }
    let input = format!("{}\n", json!({ "context": context, "data": data.entries() }));
    wasi.stdin(MemoryInputPipe::new(input));
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Reply {
    data: Option<Map<String, Value>>,
    result: Value,
}

/// Makes a reply's changes to `data`, and returns its result. No output at all is an empty reply.
pub(crate) fn take_reply(stdout: &[u8], data: &mut RunData) -> Result<Value, String> {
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
    let reply: Reply = tickcell_model::deserialize(object).map_err(|e| malformed(e.to_string()))?;
    for (key, value) in reply.data.unwrap_or_default() {
        data.set(key, value).map_err(|error| error.to_string())?;
    }
    Ok(reply.result)
}
