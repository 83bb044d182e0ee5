//! An IP address with a prefix length. It is a number underneath, because most filters calculate.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use num_bigint::BigInt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    /// 32 or 128.
    pub bits: u32,
    pub address: u128,
    pub prefix: u32,
}

/// IANA's special-purpose ranges that are not globally reachable, and the holes in them.
const UNREACHABLE: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
const REACHABLE: &str =
    "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";

impl Block {
    pub fn parse_address(text: &str) -> Option<Block> {
        Some(match text.parse().ok()? {
            IpAddr::V4(address) => Block { bits: 32, address: address.to_bits().into(), prefix: 32 },
            IpAddr::V6(address) => Block { bits: 128, address: address.to_bits(), prefix: 128 },
        })
    }

    /// An address, perhaps with a prefix length, a netmask or a hostmask after a slash.
    pub fn parse(text: &str) -> Option<Block> {
        let Some((address, suffix)) = text.split_once('/') else { return Block::parse_address(text) };
        let block = Block::parse_address(address)?;
        let mask = || Block::parse_address(suffix).filter(|mask| mask.bits == block.bits);
        let from_mask = || mask()?.as_netmask().or(mask()?.as_hostmask());
        block.with_prefix(suffix.parse().ok().or_else(from_mask)?)
    }

    /// An IPv4 address if the number is small enough for one and IPv6 is not asked for.
    pub fn from_number(address: u128, is_v6: bool) -> Block {
        let bits = if is_v6 || address > u32::MAX.into() { 128 } else { 32 };
        Block { bits, address, prefix: bits }
    }

    pub fn with_prefix(self, prefix: u32) -> Option<Block> {
        (prefix <= self.bits).then_some(Block { prefix, ..self })
    }

    /// Another address with the same prefix length.
    pub fn at(self, address: u128) -> Block {
        Block { address, ..self }
    }

    /// Nothing if the result leaves the address space.
    pub fn moved(self, distance: impl Into<BigInt>) -> Option<Block> {
        let address = u128::try_from(distance.into() + self.address).ok()?;
        (address <= self.all_ones()).then_some(self.at(address))
    }

    /// An address of the network by its number, which may count from the end.
    pub fn nth(self, index: &BigInt) -> Option<Block> {
        let from_start = if *index < BigInt::ZERO { index + self.size() } else { index.clone() };
        self.network().moved(from_start).filter(|host| self.contains(*host))
    }

    pub fn is_v6(self) -> bool {
        self.bits == 128
    }

    fn all_ones(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    pub fn host_bits(self) -> u32 {
        self.bits - self.prefix
    }

    pub fn size(self) -> BigInt {
        BigInt::from(1) << self.host_bits()
    }

    pub fn hostmask(self) -> Block {
        self.at(self.all_ones().checked_shr(self.prefix).unwrap_or(0))
    }

    pub fn netmask(self) -> Block {
        self.at(self.all_ones() ^ self.hostmask().address)
    }

    /// The prefix length that this address stands for as a hostmask.
    pub fn as_hostmask(self) -> Option<u32> {
        (self.address.count_ones() == self.address.trailing_ones()).then(|| self.bits - self.address.count_ones())
    }

    pub fn as_netmask(self) -> Option<u32> {
        self.at(self.address ^ self.all_ones()).as_hostmask()
    }

    pub fn network(self) -> Block {
        self.at(self.address & self.netmask().address)
    }

    pub fn last(self) -> Block {
        self.at(self.address | self.hostmask().address)
    }

    /// The first and the last address that a host can have. A single address has none.
    pub fn usable(self) -> Option<(Block, Block)> {
        let margin = self.host_bits().checked_sub(1)?.min(1);
        self.network().moved(margin).zip(self.last().moved(-i64::from(margin)))
    }

    pub fn contains(self, other: Block) -> bool {
        self.bits == other.bits && self.prefix <= other.prefix && self.at(other.address).network() == self.network()
    }

    /// Whether the address is in one of some networks, which are separated by spaces.
    pub fn is_in(self, networks: &str) -> bool {
        let address = Block { prefix: self.bits, ..self };
        networks.split(' ').filter_map(Block::parse).any(|network| network.contains(address))
    }

    pub fn is_global(self) -> bool {
        !self.is_in(UNREACHABLE) || self.is_in(REACHABLE)
    }

    pub fn is_loopback(self) -> bool {
        self.is_in("127.0.0.0/8 ::1")
    }

    pub fn is_multicast(self) -> bool {
        self.is_in("224.0.0.0/4 ff00::/8")
    }

    /// The address in groups of `width` bits, the highest first.
    pub fn groups(self, width: u32) -> impl DoubleEndedIterator<Item = u128> {
        (0..self.bits / width).rev().map(move |place| self.address >> (place * width) & ((1 << width) - 1))
    }

    /// The address without its prefix length.
    pub fn ip(self) -> String {
        match self.is_v6() {
            // As `inet_ntop` writes an IPv4-compatible address.
            true if (1 << 16..1 << 32).contains(&self.address) => {
                format!("::{}", Ipv4Addr::from_bits(self.address as u32))
            }
            true => Ipv6Addr::from_bits(self.address).to_string(),
            false => Ipv4Addr::from_bits(self.address as u32).to_string(),
        }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.ip(), self.prefix)
    }
}
