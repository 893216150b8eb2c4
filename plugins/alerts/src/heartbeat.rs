use http::Request;
use tickcell_host::{
    Scheduler,
    model::{HttpRule, TenantSettings},
};
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::{Heartbeat, courier::PATIENCE, request};

impl Heartbeat {
    pub(crate) async fn run(self, scheduler: Scheduler) {
        // The operator has written the URL, so it needs no grant.
        let granted = TenantSettings {
            allow_http: vec![HttpRule::Any],
            allow_networks: ["0.0.0.0/0", "::/0"].iter().flat_map(|all| all.parse()).collect(),
            ..scheduler.default_tenant().definition().settings.clone()
        };
        let mut beats = interval(self.every.duration());
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            beats.tick().await;
            // A cluster has one heartbeat.
            let own = scheduler.default_tenant();
            if !own.is_here() {
                continue;
            }
            let beat = async {
                // This is answered only by a scheduler whose store works.
                own.status().await.map_err(|refusal| refusal.to_string())?;
                request::send(&scheduler, &granted, Request::get(&self.url.url), String::new())
                    .await
            };
            if let Err(why) =
                timeout(PATIENCE, beat).await.unwrap_or_else(|late| Err(late.to_string()))
            {
                tracing::warn!("no heartbeat was sent to {}: {why}", self.url.origin);
            }
        }
    }
}
