//! Reads an API's new events, a page at a time, and goes on from there in the next run.

use serde::Deserialize;
use tickcell_sdk::{
    Job, Result,
    http::{self, Request, header},
};

#[derive(Deserialize)]
struct Event {
    id: u64,
    title: String,
}

#[tickcell_sdk::job]
fn poll(job: &Job) -> Result<usize> {
    let data = job.data();
    let (url, mut cursor): (String, u64) = (data.require("url")?, data.require("cursor")?);
    let key = std::env::var("API_KEY").map_err(|_| "give this job the secret API_KEY")?;
    let mut count = 0;
    while !job.stop_requested() {
        let request = Request::get(format!("{url}?after={cursor}"))
            .header(header::AUTHORIZATION, format!("Bearer {key}"));
        let events: Vec<Event> = http::json(request.body("")?)?;
        let Some(last) = events.last() else { break };
        for event in &events {
            println!("event {}: {}", event.id, event.title);
        }
        (cursor, count) = (last.id, count + events.len());
        data.set("cursor", cursor)?;
        // If a later page fails, this one is not read again.
        data.checkpoint()?;
    }
    Ok(count)
}
