//! Which node has to answer for a tenant.

use std::time::Duration;

use tickcell_model::{CodeHash, Name, Refusal, api::NodeId};
use tickcell_store::{Notice, Whereabouts};
use tokio::sync::watch;

use super::Cluster;
use crate::{Scheduler, Visit, mailbox::unavailable};

pub enum Location {
    /// Or nowhere, which this scheduler can say as well as any.
    Here(Visit),
    At(Peer),
    /// It is between two nodes. Ask again soon.
    Moving,
}

/// Another node of the cluster.
#[derive(Clone)]
pub struct Peer {
    pub id: NodeId,
    pub name: String,
    /// Empty if it has no API.
    pub url: String,
    pub certificate: Option<CodeHash>,
}

/// While it lasts, a shutdown waits, within its grace time.
pub struct Passage {
    _receiver: Option<watch::Receiver<()>>,
}

impl Cluster {
    /// Resolves when the requests that are on their way now have been answered.
    pub(crate) async fn let_requests_pass(&self) {
        let (passing, mut is_hurried) =
            (std::mem::take(&mut *self.passing.lock()), self.is_hurried.subscribe());
        tokio::select! {
            () = passing.closed() => {}
            _ = is_hurried.wait_for(|is_hurried| *is_hurried) => {}
        }
    }

    pub(crate) fn hurry(&self) {
        self.is_hurried.send_replace(true);
    }

    fn check_in_touch(&self) -> Result<(), Refusal> {
        let is_in_touch = self.standing.borrow().is_in_touch;
        let why = "this node cannot reach its database; nothing was done, so try again";
        if is_in_touch && self.holds_lease() { Ok(()) } else { Err(unavailable(why)) }
    }
}

impl Scheduler {
    /// Fails while it is one of a cluster, and cannot reach the database.
    pub fn check_in_touch(&self) -> Result<(), Refusal> {
        self.0.shared.cluster.as_ref().map_or(Ok(()), Cluster::check_in_touch)
    }

    /// For a request that may have to be passed on.
    pub fn passage(&self) -> Passage {
        Passage {
            _receiver: self.0.shared.cluster.as_ref().map(|it| it.passing.lock().subscribe()),
        }
    }

    pub async fn locate(&self, tenant: &Name) -> Result<Location, Refusal> {
        let Some(cluster) = &self.0.shared.cluster else {
            return Ok(Location::Here(Visit::default()));
        };
        cluster.check_in_touch()?;
        if let Some(resident) = self.0.shared.residents.read().get(tenant) {
            return Ok(resident.door.enter().map_or(Location::Moving, Location::Here));
        }
        let tenant = tenant.clone();
        let whereabouts = cluster.ask(move |postgres| postgres.whereabouts(&tenant));
        Ok(match whereabouts.await.map_err(unavailable)? {
            Whereabouts::Nowhere => Location::Here(Visit::default()),
            Whereabouts::Unowned => Location::Moving,
            Whereabouts::With(node) => {
                let peer = self.peers().into_iter().find(|peer| peer.id == node);
                peer.map_or(Location::Moving, Location::At)
            }
        })
    }

    /// As of the last beat.
    pub fn peers(&self) -> Vec<Peer> {
        let Some(cluster) = &self.0.shared.cluster else { return Vec::new() };
        let roll = cluster.roll();
        let others = roll.members.iter().filter(|member| member.id != cluster.node());
        Vec::from_iter(others.map(|member| Peer {
            id: member.id,
            name: member.profile.name.clone(),
            url: member.profile.url.clone(),
            certificate: member.profile.certificate,
        }))
    }

    /// Resolves when that node is no longer one of the cluster.
    pub async fn peer_gone(&self, node: NodeId) {
        if let Some(mut roll) = self.0.shared.cluster.as_ref().map(|it| it.roll.subscribe()) {
            roll.wait_for(|roll| roll.members.iter().all(|member| member.id != node)).await.ok();
        }
    }

    /// The tenant that has a pool with this token, on whichever node.
    pub async fn tenant_of_pool(&self, token: &str) -> Result<Option<Name>, Refusal> {
        let own = self.0.shared.pools.with_token(token).first().map(|it| it.owner.name.clone());
        let Some(cluster) = self.0.shared.cluster.as_ref().filter(|_| own.is_none()) else {
            return Ok(own);
        };
        let hash = CodeHash::of(token.as_bytes());
        cluster.ask(move |postgres| postgres.tenant_of_pool(hash)).await.map_err(unavailable)
    }

    /// Tells the other nodes that something [sealed](Self::seal) counts no more, for that long.
    pub async fn revoke_everywhere(&self, id: &str, life: Duration) -> Result<(), Refusal> {
        let (Some(cluster), id) = (&self.0.shared.cluster, id.to_owned()) else { return Ok(()) };
        cluster.ask(move |it| it.post(Notice::Revoked, &id, life)).await.map_err(unavailable)
    }

    pub async fn is_revoked_anywhere(&self, id: &str) -> Result<bool, Refusal> {
        let (Some(cluster), id) = (&self.0.shared.cluster, id.to_owned()) else { return Ok(false) };
        cluster.ask(move |it| it.is_posted(Notice::Revoked, &id)).await.map_err(unavailable)
    }
}
