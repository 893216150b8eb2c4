use tickcell_model::{DataError, Job, JobDataMap, Value};

use crate::entry::JobEntry;

/// A job's live data after a new declaration, if that changes it. Only keys whose declared value
/// has changed are touched, and a key that is no longer declared stays if runs have changed it.
pub(super) fn merged(old: Option<&JobEntry>, new: &Job) -> Result<Option<JobDataMap>, DataError> {
    let Some(JobEntry { job: old, data: live, .. }) = old else {
        return Ok(Some(new.data.clone()).filter(|data| !data.is_empty()));
    };
    let (was, is) = (&old.data, &new.data);
    if was == is {
        return Ok(None);
    }
    // Two sources that declare one job take it in turns, so a key that only one of them has is
    // neither new nor dropped.
    let is_same_source = old.source == new.source;
    let changed = is.iter().filter(|(key, value)| match was.get(key) {
        Some(before) => before != *value,
        None => is_same_source || live.get(key).is_none(),
    });
    let dropped = was.iter().filter(|(key, value)| {
        is_same_source && is.get(key).is_none() && live.get(key) == Some(value)
    });
    let edits = changed.chain(dropped.map(|(key, _)| (key, &Value::Null)));
    live.with(edits.map(|(key, value)| (key, value.clone()))).map(Some)
}
