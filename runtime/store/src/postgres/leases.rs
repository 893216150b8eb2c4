//! Which node has which tenant. Each tenant has a row here, from before its first commit until
//! after its last.

use tickcell_model::{CodeHash, Name, api::NodeId};
use tokio_postgres::Row;

use super::Postgres;
use crate::{Fence, StoreError, record::parse};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub tenant: Name,
    pub fence: Fence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    /// There is no such tenant.
    Nowhere,
    Unowned,
    With(NodeId),
}

impl Postgres {
    /// For a new tenant. `None` if the name is taken.
    pub fn first_lease(&self, node: NodeId, tenant: &Name) -> Result<Option<Lease>, StoreError> {
        let sql = "INSERT INTO tickcell_leases VALUES ($1, $2) ON CONFLICT DO NOTHING
            RETURNING tenant, fence";
        self.write(sql, &[&tenant.as_str(), &node.0])?.first().map(lease).transpose()
    }

    /// Takes up to so many of the tenants that have no node.
    pub fn take_leases(&self, node: NodeId, count: usize) -> Result<Vec<Lease>, StoreError> {
        let sql = "WITH free AS MATERIALIZED (SELECT tenant FROM tickcell_leases WHERE node IS NULL
                LIMIT $2 FOR UPDATE SKIP LOCKED)
            UPDATE tickcell_leases SET node = $1, fence = DEFAULT
            WHERE tenant IN (SELECT tenant FROM free) RETURNING tenant, fence";
        self.write(sql, &[&node.0, &(count as i64)])?.iter().map(lease).collect()
    }

    pub fn leases_of(&self, node: NodeId) -> Result<Vec<Lease>, StoreError> {
        let sql = "SELECT tenant, fence FROM tickcell_leases WHERE node = $1";
        self.write(sql, &[&node.0])?.iter().map(lease).collect()
    }

    /// Frees them for other nodes.
    pub fn release(&self, fences: &[Fence]) -> Result<(), StoreError> {
        // In the order in which a commit locks them.
        let sql = "UPDATE tickcell_leases SET node = NULL, fence = DEFAULT WHERE tenant IN (
            SELECT tenant FROM tickcell_leases WHERE fence = ANY ($1) ORDER BY fence FOR UPDATE)";
        self.write(sql, &[&Vec::from_iter(fences.iter().map(|fence| fence.0))])?;
        self.stir()
    }

    /// For a tenant that has been deleted, or whose creation has failed.
    pub fn end_lease(&self, fence: Fence) -> Result<(), StoreError> {
        self.write("DELETE FROM tickcell_leases WHERE fence = $1", &[&fence.0]).map(drop)
    }

    pub fn whereabouts(&self, tenant: &Name) -> Result<Whereabouts, StoreError> {
        let sql = "SELECT node FROM tickcell_leases WHERE tenant = $1";
        Ok(match self.read(sql, &[&tenant.as_str()])?.first().map(|row| row.get(0)) {
            None => Whereabouts::Nowhere,
            Some(None) => Whereabouts::Unowned,
            Some(Some(node)) => Whereabouts::With(NodeId(node)),
        })
    }

    /// Every tenant that has a node, in the order of their names.
    pub fn owners(&self) -> Result<Vec<(Name, NodeId)>, StoreError> {
        let sql = "SELECT tenant, node FROM tickcell_leases WHERE node IS NOT NULL ORDER BY tenant";
        self.read(sql, &[])?.iter().map(|row| Ok((tenant(row)?, NodeId(row.get(1))))).collect()
    }

    /// A pool's token need not name its tenant, so this is how any node finds that.
    pub fn tenant_of_pool(&self, token: CodeHash) -> Result<Option<Name>, StoreError> {
        let sql = "SELECT tenant FROM tickcell_pool_tokens WHERE hash = $1";
        self.read(sql, &[&&token.0[..]])?.first().map(tenant).transpose()
    }

    /// Makes these all that the lease's tenant has, but for any that are another's.
    pub fn set_pool_tokens(&self, fence: Fence, tokens: &[CodeHash]) -> Result<(), StoreError> {
        let sql = "WITH own AS (SELECT tenant FROM tickcell_leases WHERE fence = $1 FOR SHARE),
            gone AS (DELETE FROM tickcell_pool_tokens
                WHERE tenant = (SELECT tenant FROM own) AND hash <> ALL ($2))
            INSERT INTO tickcell_pool_tokens SELECT unnest($2), tenant FROM own
            ON CONFLICT DO NOTHING";
        let hashes = Vec::from_iter(tokens.iter().map(|token| &token.0[..]));
        self.write(sql, &[&fence.0, &hashes]).map(drop)
    }
}

fn tenant(row: &Row) -> Result<Name, StoreError> {
    parse(row.get::<_, &str>(0).as_bytes())
}

fn lease(row: &Row) -> Result<Lease, StoreError> {
    Ok(Lease { tenant: tenant(row)?, fence: Fence(row.get(1)) })
}
