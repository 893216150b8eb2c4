use std::net::SocketAddr;

use tickcell_model::{HttpOrigin, HttpRule, IpNet, TenantSettings};

use crate::{Failure, is_public};

/// A request must pass the job's list, which its author writes, and the tenant's, which the
/// operator does.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub job: &'a [HttpRule],
    pub tenant: &'a TenantSettings,
    /// Unless it is empty, no other address passes, not even a public one.
    pub within: &'a [IpNet],
}

impl Policy<'_> {
    pub(crate) fn check(self, origin: &HttpOrigin) -> Result<(), Failure> {
        let allows = |rules: &[HttpRule]| rules.iter().any(|rule| rule.allows(origin));
        let remedy = match (allows(self.job), allows(&self.tenant.allow_http)) {
            (true, true) => return Ok(()),
            (false, true) => {
                format!("the job's allow_http does not list it; add \"{origin}\" there")
            }
            (true, false) => {
                format!(
                    "the tenant's allow_http does not list it; have the operator add \"{origin}\" there"
                )
            }
            (false, false) => format!(
                "neither the job's allow_http nor the tenant's lists it; add \"{origin}\" to the \
                 job's, and have the operator add it to the tenant's"
            ),
        };
        Err(Failure::Denied(remedy))
    }

    /// The message leaves the addresses out, as they would map the operator's network.
    pub(crate) fn sift(self, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Failure> {
        if !self.within.is_empty() {
            addresses.retain(|address| {
                self.within.iter().any(|net| net.contains(&address.ip().to_canonical()))
            });
            if addresses.is_empty() {
                return Err(Failure::Denied(
                    "it is outside the networks that its pool allows".into(),
                ));
            }
        }
        addresses.retain(|address| {
            let address = address.ip().to_canonical();
            is_public(address)
                || self.tenant.allow_networks.iter().any(|net| net.contains(&address))
        });
        if addresses.is_empty() {
            let why = "it has no public address; have the operator add its network to the tenant's allow_networks";
            return Err(Failure::Denied(why.into()));
        }
        Ok(addresses)
    }
}
