//! Delivers each channel's alerts, to a webhook or by e-mail, and sends a heartbeat.
//!
//! An alert is stored with the outcome that caused it, and leaves its channel's queue only once it
//! has arrived. So a crash loses none, and may repeat one.
//!
//! Make [`Alerts`] from its [`Config`], and add it to a scheduler as a plugin.

mod config;
mod courier;
mod email;
mod heartbeat;
mod message;
mod request;
mod webhook;

use std::sync::Arc;

pub use config::{Config, Heartbeat, Smtp, Tls};
use courier::Post;
use parking_lot::Mutex;
use tickcell_host::{Interests, Plugin, PluginError, Scheduler, async_trait};
use tokio::task::JoinSet;

pub struct Alerts {
    config: Config,
    tasks: Mutex<JoinSet<()>>,
}

impl Alerts {
    pub const NAME: &str = "alerts";

    pub fn new(config: Config) -> Self {
        Self { config, tasks: Mutex::default() }
    }
}

#[async_trait]
impl Plugin for Alerts {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn interests(&self) -> Interests {
        Interests::none()
    }

    async fn initialize(&self, _: &Scheduler) -> Result<(), PluginError> {
        self.config.check()
    }

    async fn start(&self, scheduler: &Scheduler) -> Result<(), PluginError> {
        let mailer = self.config.smtp.as_ref().map(email::Mailer::new).transpose()?;
        let post = Post { scheduler: scheduler.clone(), config: self.config.clone(), mailer };
        let mut tasks = self.tasks.lock();
        tasks.spawn(Arc::new(post).run());
        if let Some(heartbeat) = self.config.heartbeat.clone() {
            tasks.spawn(heartbeat.run(scheduler.clone()));
        }
        Ok(())
    }

    async fn shut_down(&self) -> Result<(), PluginError> {
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.shutdown().await;
        Ok(())
    }
}
