//! What a plain WASI command is given: JSON on standard input, and variables.

use serde_json::{Value, json};
use tickcell_model::{RunData, RunRequest, Timestamp};
use wasmtime_wasi::{WasiCtxBuilder, p2::pipe::MemoryInputPipe};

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
