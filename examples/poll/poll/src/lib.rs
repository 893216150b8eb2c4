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
    let key = job.secret("API_KEY")?;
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

#[test]
fn a_page_that_fails_leaves_the_cursor_after_the_one_before() {
    use tickcell_sdk::{http::Response, json, testing::TestHost};

    let mut host = TestHost::with_data(json!({ "url": "https://api.example.com", "cursor": 0 }));
    host.secrets.insert("API_KEY".into(), "key".into());
    host.on_http(|request| {
        assert_eq!(request.headers()[header::AUTHORIZATION], "Bearer key");
        let is_first = request.uri().query() == Some("after=0");
        Response::new(if is_first { r#"[{"id": 7, "title": "a"}]"# } else { "oops" }.into())
    });
    assert!(host.run(poll).is_err());
    assert_eq!(host.data["cursor"], 7);
}
