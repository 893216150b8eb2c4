use reqwest::{Method, Response};
use tickcell_model::{Event, EventFilter, api::EventQuery};

use crate::{Client, Result};

/// A live stream of events.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Client {
    /// Returns once the server is sending them.
    pub async fn events(&self, filter: &EventFilter) -> Result<Events> {
        let query = EventQuery { filter: Some(serde_json::to_string(filter)?) };
        let response = self.send(self.request(Method::GET, &["events"]).query(&query)).await?;
        Ok(Events { response, unread: Vec::new() })
    }
}

impl Events {
    /// Those that have come, and at least one. `None` once the server has shut down, or the
    /// token is no longer good.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>> {
        while let Some(chunk) = self.response.chunk().await? {
            self.unread.extend(chunk);
            let whole =
                self.unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            let lines = self.unread[..whole].split(|&byte| byte == b'\n');
            // The server writes each event as one line of data.
            let data = lines.filter_map(|line| line.strip_prefix(b"data:"));
            let events: Vec<Event> = data.map(serde_json::from_slice).collect::<Result<_, _>>()?;
            self.unread.drain(..whole);
            if !events.is_empty() {
                return Ok(Some(events));
            }
        }
        Ok(None)
    }
}
