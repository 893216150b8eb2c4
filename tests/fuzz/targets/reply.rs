//! A command's reply. One that is taken changes job data as it says, and that can be stored.

#![no_main]

use serde_json::{Map, Value, json};
use tickcell_fuzz::json_round_trip;
use tickcell_model::{JobDataMap, RunData, check_result, take_reply};

libfuzzer_sys::fuzz_target!(|stdout: &[u8]| {
    let map = |value| serde_json::from_value::<JobDataMap>(value).unwrap();
    let (stored, overlay) = (map(json!({"count": 1, "cursor": [9]})), map(json!({"cursor": 0})));
    let mut data = RunData::new(stored.clone(), overlay.clone());
    let Ok(result) = take_reply(stdout, &mut data) else { return };

    let said: Value = serde_json::from_slice(stdout).unwrap_or_default();
    assert_eq!(result, said["result"]);
    if check_result(&result).is_ok() {
        assert_eq!(json_round_trip(result.to_string().as_bytes()), Some(result));
    }

    let edits = said["data"].as_object().into_iter().flat_map(Map::clone);
    let expected = stored.with(edits.filter(|(key, _)| overlay.get(key).is_none())).unwrap();
    assert_eq!(stored.with_writes(&data.writes()).as_ref(), Ok(&expected));
    assert_eq!(json_round_trip(&serde_json::to_vec(&expected).unwrap()), Some(expected));
});
