//! Getting a session, and another whenever it ends. A shared pool of a cluster takes one with each node.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream::FuturesUnordered};
use tickcell_client::ClientError;
use tickcell_model::{Refusal, api::NodeId, root_cause};
use tickcell_sandbox::Sandbox;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::{Mode, Worker, link::Link, session::Session, shop::Shop};

const REJOIN_PAUSE: Duration = Duration::from_millis(500);
const JOIN_PATIENCE: Duration = Duration::from_secs(10);
/// A node that joins gets its first tenants no sooner than twice this.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);

impl Worker {
    /// Ends once it has drained, or when the server refuses it for good.
    pub async fn run(
        self,
        sandbox: Sandbox,
        mut mode: watch::Receiver<Mode>,
        on_join: impl Fn(),
    ) -> Result<(), Refusal> {
        let shop = Arc::new(Shop::new(self, sandbox));
        let (listed, mut posts) = (watch::Sender::new(Vec::new()), FuturesUnordered::new());
        let (mut complaints, mut manned) = (Complaints::default(), HashSet::new());
        let mut next_look = pin!(shop.look_after(Duration::ZERO));
        while *mode.borrow() == Mode::Working {
            tokio::select! {
                nodes = &mut next_look => {
                    // Only a shared pool of a cluster has nodes, and one that has none never will.
                    let is_settled = nodes.as_ref().is_ok_and(Vec::is_empty);
                    next_look.set(shop.look_after(if is_settled { Duration::MAX } else { LOOK_INTERVAL }));
                    let Some(nodes) = complaints.hear(nodes)? else { continue };
                    let plain = is_settled.then_some(None);
                    listed.send_replace(nodes.into_iter().map(Some).chain(plain).collect());
                    for &node in listed.borrow().iter().filter(|node| manned.insert(**node)) {
                        let post = shop.keep_joined(node, listed.subscribe(), mode.clone(), &on_join);
                        posts.push(post.map(move |ended| ended.map(|()| node)));
                    }
                }
                Some(node) = posts.next() => drop(manned.remove(&node?)),
                _ = mode.changed() => {}
            }
        }
        posts.try_for_each(async |_| Ok(())).await
    }
}

impl Shop {
    async fn look_after(&self, pause: Duration) -> Result<Vec<NodeId>, Trouble> {
        sleep(pause).await;
        in_time(self.worker.client.nodes_for(&self.worker.join)).await
    }

    /// With one node of a cluster, for as long as that is listed, or else with whichever answers.
    async fn keep_joined(
        self: &Arc<Self>,
        node: Option<NodeId>,
        listed: watch::Receiver<Vec<Option<NodeId>>>,
        mut mode: watch::Receiver<Mode>,
        on_join: &impl Fn(),
    ) -> Result<(), Refusal> {
        let (client, mut complaints) =
            (self.worker.client.clone().via(node), Complaints::default());
        while *mode.borrow() == Mode::Working && listed.borrow().contains(&node) {
            let asked_at = Instant::now();
            let joined = tokio::select! {
                joined = in_time(client.join(&self.worker.join)) => joined,
                _ = mode.changed() => continue,
            };
            // That node may not have heard of the pool yet. The next look tells whether it is gone.
            let joined = joined.map_err(|trouble| match trouble {
                Trouble::Refused(refusal) if node.is_some() => {
                    Trouble::Passing(refusal.to_string())
                }
                trouble => trouble,
            });
            match complaints.hear(joined)? {
                Some(joined) => {
                    on_join();
                    let link = Link::new(client.clone(), joined, asked_at);
                    Session::new(self, link).serve(mode.clone()).await;
                }
                None => sleep(REJOIN_PAUSE).await,
            }
        }
        Ok(())
    }
}

enum Trouble {
    Refused(Refusal),
    Passing(String),
}

async fn in_time<T>(request: impl Future<Output = Result<T, ClientError>>) -> Result<T, Trouble> {
    match timeout(JOIN_PATIENCE, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(ClientError::Refused(refusal @ Refusal::Denied(_)))) => {
            Err(Trouble::Refused(refusal))
        }
        Ok(Err(error)) => Err(Trouble::Passing(root_cause(&error))),
        Err(_) => Err(Trouble::Passing("the server does not answer".into())),
    }
}

/// The last one, so that each is logged once.
#[derive(Default)]
struct Complaints(Option<String>);

impl Complaints {
    /// `None` if it is worth trying again.
    fn hear<T>(&mut self, answer: Result<T, Trouble>) -> Result<Option<T>, Refusal> {
        match answer {
            Ok(answer) => {
                self.0 = None;
                Ok(Some(answer))
            }
            Err(Trouble::Refused(refusal)) => Err(refusal),
            Err(Trouble::Passing(why)) => {
                if self.0.replace(why.clone()).as_ref() != Some(&why) {
                    tracing::warn!("cannot join the pool, and will go on trying: {why}");
                }
                Ok(None)
            }
        }
    }
}
