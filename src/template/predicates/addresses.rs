//! The address tests of `ansible.utils`. They are stricter than its filters: a network may have no host bits set.

use std::net::ToSocketAddrs;

use super::{Family, plain};
use crate::compat::regex::Regex;
use crate::template::network::{Block, COLLECTIONS};
use crate::template::runtime::{Args, Outcome, Val};

pub const FAMILY: Family = Family {
    collections: COLLECTIONS,
    members: &[
        ("ip", |val, args| plain(args, network(val).is_some())),
        ("ipv4", |val, args| plain(args, network(val).is_some_and(|network| !network.is_v6()))),
        ("ipv6", |val, args| plain(args, network(val).is_some_and(Block::is_v6))),
        ("ip_address", |val, args| address(val, args, |_| true)),
        ("ipv4_address", |val, args| address(val, args, |ip| !ip.is_v6())),
        ("ipv6_address", |val, args| address(val, args, Block::is_v6)),
        ("ipv4_netmask", |val, args| address(val, args, |ip| !ip.is_v6() && ip.as_netmask().is_some())),
        ("ipv4_hostmask", |val, args| address(val, args, |ip| !ip.is_v6() && ip.as_hostmask().is_some())),
        ("ipv6_ipv4_mapped", |val, args| address(val, args, |ip| ip.is_in("::ffff:0:0/96"))),
        ("ipv6_sixtofour", |val, args| address(val, args, |ip| ip.is_in("2002::/16"))),
        ("ipv6_teredo", |val, args| address(val, args, |ip| ip.is_in("2001::/32"))),
        ("loopback", |val, args| address(val, args, Block::is_loopback)),
        ("multicast", |val, args| address(val, args, Block::is_multicast)),
        ("private", |val, args| address(val, args, |ip| !ip.is_global() && !ip.is_in("100.64.0.0/10"))),
        ("public", |val, args| address(val, args, Block::is_global)),
        ("reserved", |val, args| address(val, args, is_reserved)),
        ("unspecified", |val, args| address(val, args, |ip| ip.address == 0)),
        ("in_network", |val, args| Ok(is_within(val, &args.only("network")?))),
        ("subnet_of", |val, args| Ok(is_within(val, &args.only("network_b")?))),
        ("supernet_of", |val, args| Ok(is_within(&args.only("network_b")?, val))),
        ("in_any_network", |val, args| Ok(networks_around(val, args)? > 0)),
        ("in_one_network", |val, args| Ok(networks_around(val, args)? == 1)),
        ("mac", mac),
        ("resolvable", |val, args| plain(args, (val.expect_str()?, 0).to_socket_addrs().is_ok())),
    ],
};

fn network(val: &Val) -> Option<Block> {
    Block::parse(val.as_str()?).filter(|block| *block == block.network())
}

fn address(val: &Val, args: Args, test: fn(Block) -> bool) -> Outcome<bool> {
    plain(args, val.as_str().and_then(Block::parse_address).is_some_and(test))
}

fn is_reserved(ip: Block) -> bool {
    if ip.is_v6() { !ip.is_in("2000::/3 fc00::/7 fe80::/9 ff00::/8") } else { ip.is_in("240.0.0.0/4") }
}

fn is_within(inner: &Val, outer: &Val) -> bool {
    network(outer).zip(network(inner)).is_some_and(|(outer, inner)| outer.contains(inner))
}

fn networks_around(val: &Val, args: Args) -> Outcome<usize> {
    Ok(args.only("networks")?.items()?.iter().filter(|outer| is_within(val, outer)).count())
}

fn mac(val: &Val, args: Args) -> Outcome<bool> {
    let forms = Regex::new(r"(?i:([0-9a-f]{2}[:-]){5}[0-9a-f]{2}|([0-9a-f]{4}\.){2}[0-9a-f]{4}|[0-9a-f]{12})")?;
    plain(args, forms.match_whole(&val.to_text()?)?.is_some())
}
