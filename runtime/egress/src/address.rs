//! Which addresses are on the public internet, by IANA's registries of special-purpose addresses.

use std::{net::IpAddr, sync::LazyLock};

use tickcell_model::IpNet;

/// All else in IPv6 is loopback, local, multicast, unassigned, or has an IPv4 address in it.
const GLOBAL_UNICAST: &str = "2000::/3";

const SPECIAL: [&str; 20] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    // Azure's metadata service, which is in no special range.
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/4",
    "240.0.0.0/4",
    // With Teredo, which tunnels to IPv4, as 6to4 below does.
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

pub fn is_public(address: IpAddr) -> bool {
    static NETWORKS: LazyLock<(IpNet, [IpNet; SPECIAL.len()])> = LazyLock::new(|| {
        let parse = |text: &str| text.parse().expect("a valid network");
        (parse(GLOBAL_UNICAST), SPECIAL.map(parse))
    });
    let ((global, special), address) = (&*NETWORKS, address.to_canonical());
    (address.is_ipv4() || global.contains(&address))
        && !special.iter().any(|net| net.contains(&address))
}
