//! How many tenants each node is to have. All work it out from the same roll, and so agree.

use std::cmp::Reverse;

use tickcell_model::api::{NodeId, SchedulerState};
use tickcell_store::{Member, Roll};

/// One that stands by of its own accord is a spare, and gets tenants only if no other is started.
pub(super) fn takers(roll: &Roll) -> Vec<&Member> {
    let is_in = |member: &Member, state| member.profile.state == state;
    let mut takers: Vec<_> = roll.members.iter().collect();
    takers.retain(|it| !it.is_silent && !is_in(it, SchedulerState::ShuttingDown));
    if roll.starts_at.is_none() && takers.iter().any(|it| is_in(it, SchedulerState::Started)) {
        takers.retain(|it| is_in(it, SchedulerState::Started));
    }
    takers
}

pub(super) fn share_of(node: NodeId, roll: &Roll) -> usize {
    let mut takers = takers(roll);
    // A silent node's tenants cannot be had yet.
    let heard = roll.members.iter().filter(|member| !member.is_silent);
    let total = roll.unowned + heard.map(|member| member.tenants).sum::<usize>();
    // The odd ones stay with those that have most, so that no tenant moves for nothing.
    takers.sort_by_key(|member| (Reverse(member.tenants), member.id));
    let rank = takers.iter().position(|member| member.id == node);
    rank.map_or(0, |rank| total / takers.len() + usize::from(rank < total % takers.len()))
}

#[cfg(test)]
mod tests {
    use tickcell_model::Timestamp;
    use tickcell_store::Profile;

    use super::{SchedulerState::*, *};

    /// Each node is its state and its number of tenants.
    fn roll(nodes: &[(SchedulerState, usize)], unowned: usize) -> Roll {
        let members = nodes.iter().zip(0..).map(|(&(state, tenants), id)| {
            let (name, url, certificate, token_check, version) = Default::default();
            let up_since = Timestamp::MIN;
            let profile = Profile { name, url, certificate, token_check, version, state, up_since };
            let (is_silent, has_expired) = (false, false);
            Member { id: NodeId(id), profile, seen_at: up_since, is_silent, has_expired, tenants }
        });
        Roll { members: members.collect(), unowned, ..Roll::default() }
    }

    fn shares(roll: &Roll) -> Vec<usize> {
        roll.members.iter().map(|member| share_of(member.id, roll)).collect()
    }

    #[test]
    fn tenants_spread_evenly_and_as_few_as_possible_move() {
        assert_eq!(shares(&roll(&[(Started, 10), (Started, 0), (Started, 0)], 0)), [4, 3, 3]);
        assert_eq!(shares(&roll(&[(Started, 3), (Started, 3), (Started, 4)], 0)), [3, 3, 4]);
        assert_eq!(shares(&roll(&[(Started, 0), (Started, 1)], 0)), [0, 1]);
        assert_eq!(shares(&roll(&[(Started, 0), (Started, 0)], 5)), [3, 2]);
    }

    #[test]
    fn a_node_that_shuts_down_or_is_a_spare_gets_none() {
        assert_eq!(shares(&roll(&[(ShuttingDown, 4), (Started, 0), (Standby, 2)], 0)), [0, 6, 0]);
        assert_eq!(shares(&roll(&[(ShuttingDown, 4), (Standby, 0)], 0)), [0, 4]);
    }

    #[test]
    fn no_tenant_moves_while_the_nodes_follow_an_order_one_by_one() {
        let roll = roll(&[(Started, 2), (Standby, 2)], 0);
        assert_eq!(shares(&Roll { starts_at: Some(Timestamp::MAX), ..roll }), [2, 2]);
    }

    #[test]
    fn a_silent_node_is_left_out_with_its_tenants() {
        let mut roll = roll(&[(Started, 9), (Started, 1), (Started, 1)], 2);
        roll.members[0].is_silent = true;
        assert_eq!(shares(&roll), [0, 2, 2]);
    }
}
