//! What Wasm workers and their server say to each other, and what xxl-job's executors say. Each
//! kind of message gets every input.

#![no_main]

use tickcell_fuzz::json_round_trip;
use tickcell_model::{
    DataChanges, DataWrite, JobDataMap,
    worker::{Call, Join, Joined, News, Orders, Poll, Request, RunStatus},
    xxl_job::{Answer, Callback, Registration, normal_address},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    json_round_trip::<Join>(bytes);
    json_round_trip::<Joined>(bytes);
    json_round_trip::<Poll>(bytes);
    json_round_trip::<Orders>(bytes);
    if let Some(Call { request: Request::Checkpoint(writes), .. }) = json_round_trip(bytes) {
        check_writes(&writes);
    }
    for run in json_round_trip::<News>(bytes).into_iter().flat_map(|news| news.runs) {
        if let RunStatus::Ended(report) = run.status {
            check_writes(&report.writes);
        }
    }

    serde_json::from_slice::<Vec<Callback>>(bytes).ok();
    if let Ok(Registration { registry_value, .. }) = serde_json::from_slice(bytes) {
        normal_address(&registry_value).iter().for_each(|address| check_address(address));
    }
    if let Ok(answer) = serde_json::from_slice(bytes) {
        check_log(&answer);
    }
});

/// What a worker's writes leave is stored, so it has to read back.
fn check_writes(writes: &[DataWrite]) {
    assert!(DataChanges::after(None, writes).0.len() <= DataChanges::MAX);
    if let Ok(data) = JobDataMap::default().with_writes(writes) {
        assert_eq!(json_round_trip(&serde_json::to_vec(&data).unwrap()), Some(data));
    }
}

/// The address is checked once, so a path that is added to it must not lead elsewhere.
fn check_address(address: &str) {
    assert_eq!(normal_address(address).ok().as_deref(), Some(address));
    if let Ok(checked) = address.parse::<http::Uri>() {
        let used: http::Uri = format!("{address}run").parse().unwrap();
        assert_eq!((used.scheme(), used.authority()), (checked.scheme(), checked.authority()));
        assert!(used.path().ends_with("/run"), "{used}");
    }
}

fn check_log(answer: &Answer) {
    let Some(page) = answer.log_page(1) else { return };
    assert!(page.lines.iter().all(|line| !line.contains('\n')), "{page:?}");
    assert!(answer.log_page(page.next_line).is_none(), "{page:?} would be copied twice");
}
