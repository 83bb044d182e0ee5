//! `ipaddr` and its relatives, which check an address and answer a query about it.

use itertools::Itertools;
use num_bigint::BigInt;

use super::Family;
use crate::template::network::{Block, COLLECTIONS, Mac};
use crate::template::python::number::parse_int;
use crate::template::runtime::{Args, Outcome, Val, fail, fault, limits};

pub const FAMILY: Family = Family {
    collections: COLLECTIONS,
    members: &[
        ("ipaddr", any_version),
        ("ipv4", |val, args| ask(&val, &query_of(args)?, Some(4))),
        ("ipv6", |val, args| ask(&val, &query_of(args)?, Some(6))),
        ("ipwrap", wrap),
        ("hwaddr", hardware),
        ("macaddr", hardware),
    ],
};

/// An address as it was given.
pub struct Subject {
    pub block: Block,
    has_prefix: bool,
    /// What a query that only filters gives back.
    shown: Val,
}

impl Subject {
    pub fn read(val: &Val, version: Option<i64>) -> Option<Subject> {
        let text = val.to_text().ok().filter(|_| matches!(val, Val::Str(_) | Val::Int(1..) | Val::BigInt(_)))?;
        let (number, prefix) = text.split_once('/').map_or((&*text, None), |(number, prefix)| (number, Some(prefix)));
        let (block, shown) = match number.parse() {
            Ok(number) => {
                let prefix: Option<u32> = prefix.map(str::parse).transpose().ok()?;
                let block = Block::from_number(number, prefix.map_or(version == Some(6), |prefix| prefix > 32));
                let block = block.with_prefix(prefix.unwrap_or(block.bits))?;
                (block, block.to_string().into())
            }
            Err(_) => (Block::parse(&text)?, val.clone()),
        };
        let subject = Subject { block, has_prefix: prefix.is_some(), shown };
        version.is_none_or(|version| version == subject.version()).then_some(subject)
    }

    fn version(&self) -> i64 {
        if self.block.is_v6() { 6 } else { 4 }
    }

    /// Whether it names a whole network rather than one address in it.
    pub fn is_network(&self) -> bool {
        self.block.host_bits() > 0 && self.block == self.block.network()
    }

    fn answer(&self, query: &str) -> Outcome<Val> {
        if let Some(answer) = self.part(query).or_else(|| self.converted(query)) {
            return Ok(answer);
        }
        if let Some(passes) = self.belongs(query) {
            return Ok(passes.then(|| self.shown.clone()).into());
        }
        let block = self.block;
        match (parse_int(query, 10), query) {
            (Some(_), _) if block.host_bits() == 0 => self.answer(""),
            (Some(index), _) => Ok(block.nth(&index).map_or(false.into(), |host| host.to_string().into())),
            (None, "peer" | "first_usable" | "last_usable" | "next_usable" | "previous_usable" | "range_usable") => {
                if self.has_prefix {
                    self.neighbour(query).map(Val::from)
                } else {
                    fail!("Not a network address")
                }
            }
            _ => fail!("ipaddr: unknown filter type: {query}"),
        }
    }

    fn part(&self, query: &str) -> Option<Val> {
        let (block, host_bits) = (self.block, self.block.host_bits());
        let when = |condition: bool, text: String| Val::from(condition.then_some(text));
        let is_host = !self.is_network() || host_bits == 1;
        Some(match query {
            "" => if self.has_prefix { block.to_string() } else { block.ip() }.into(),
            "bool" => true.into(),
            "type" => if self.is_network() { "network" } else { "address" }.into(),
            "version" => self.version().into(),
            "address" | "ip" => when(is_host || block.is_v6(), block.ip()),
            "cidr" => block.to_string().into(),
            "host" => when(is_host, block.to_string()),
            "ip/prefix" => when(is_host && host_bits > 0, block.to_string()),
            "ip_netmask" => when(is_host && host_bits > 0, format!("{} {}", block.ip(), block.netmask().ip())),
            "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
                if is_host && (host_bits < 2 || block != block.last()) {
                    block.to_string().into()
                } else {
                    false.into()
                }
            }
            "net" => when(self.is_network(), block.to_string()),
            "subnet" | "network/prefix" => block.network().to_string().into(),
            "network" | "network_id" => block.network().ip().into(),
            "broadcast" => when(host_bits > 1, block.last().ip()),
            "prefix" => i64::from(block.prefix).into(),
            "netmask" => block.netmask().ip().into(),
            "hostmask" | "wildcard" => block.hostmask().ip().into(),
            "network_netmask" => format!("{} {}", block.network().ip(), block.netmask().ip()).into(),
            "network_wildcard" => format!("{} {}", block.network().ip(), block.hostmask().ip()).into(),
            "size" => block.size().into(),
            "size_usable" => block
                .usable()
                .map_or(0i64.into(), |(first, last)| BigInt::from(last.address - first.address + 1).into()),
            _ => return None,
        })
    }

    fn converted(&self, query: &str) -> Option<Val> {
        let block = self.block;
        let suffix = if self.has_prefix { format!("/{}", block.prefix) } else { String::new() };
        Some(match (query, block.is_v6()) {
            ("int", _) if self.has_prefix => format!("{}{suffix}", block.address).into(),
            ("int", _) => BigInt::from(block.address).into(),
            ("wrap", true) => format!("[{}]{suffix}", block.ip()).into(),
            ("wrap" | "ipv4" | "v4", false) | ("ipv6" | "v6", true) => self.shown.clone(),
            ("ipv6" | "v6", false) => {
                Block { bits: 128, address: 0xffff << 32 | block.address, prefix: block.prefix + 96 }.to_string().into()
            }
            ("ipv4" | "v4", true) if block.prefix >= 96 && block.is_in("::/96 ::ffff:0:0/96") => {
                Block { bits: 32, address: block.address & 0xffff_ffff, prefix: block.prefix - 96 }.to_string().into()
            }
            ("6to4", false) if !self.is_network() => {
                format!("2002:{:04x}:{:04x}::1/48", block.address >> 16, block.address & 0xffff).into()
            }
            ("6to4", true) if block.is_in("2002::/16") && !self.is_network() => self.shown.clone(),
            ("6to4" | "ipv4" | "v4", _) => false.into(),
            ("revdns", false) => format!("{}.in-addr.arpa.", block.groups(8).rev().join(".")).into(),
            ("revdns", true) => format!("{:x}.ip6.arpa.", block.groups(4).rev().format(".")).into(),
            _ => return None,
        })
    }

    fn belongs(&self, query: &str) -> Option<bool> {
        let block = self.block;
        let is_mask = || block.as_netmask().or(block.as_hostmask()).is_some();
        Some(match query {
            "private" => !block.is_global(),
            "public" => block.is_global() && !block.is_multicast() && !is_mask(),
            "loopback" | "lo" => block.is_loopback(),
            "link-local" => block.is_in("169.254.0.0/16 fe80::/10"),
            "multicast" => block.is_multicast(),
            "unicast" => !block.is_multicast(),
            _ => Block::parse(query)?.contains(block),
        })
    }

    fn neighbour(&self, query: &str) -> Outcome<Option<String>> {
        let block = self.block;
        let found = match (query, block.usable()) {
            ("peer", Some((first, last))) if block.host_bits() <= 2 && (block == first || block == last) => {
                Some(if block == first { last } else { first })
            }
            ("peer", _) => fail!("Not a host of a point-to-point network"),
            (_, None) => None,
            ("range_usable", Some((first, last))) => return Ok(Some(format!("{}-{}", first.ip(), last.ip()))),
            ("first_usable", Some((first, _))) => Some(first),
            ("last_usable", Some((_, last))) => Some(last),
            _ => usable_at(block, if query == "next_usable" { 1 } else { -1 }),
        };
        Ok(found.map(Block::ip))
    }
}

/// The address some steps away, if a host of the same network can have it.
pub fn usable_at(block: Block, distance: i64) -> Option<Block> {
    let (first, last) = block.usable()?;
    block.moved(distance).filter(|moved| (first..=last).contains(moved))
}

fn query_of(args: Args) -> Outcome<String> {
    Ok(args.bind(["query"])?[0].or("").to_text()?.to_string())
}

fn any_version(val: Val, args: Args) -> Outcome<Val> {
    let [query, version, _] = args.bind(["query", "version", "alias"])?;
    ask(&val, &query.or("").to_text()?, version.optional_int()?.filter(|&version| version != 0))
}

/// False for what is no address. A list keeps only the answers that are true.
fn ask(val: &Val, query: &str, version: Option<i64>) -> Outcome<Val> {
    if !val.is_sequence() {
        return Subject::read(val, version).map_or(Ok(false.into()), |subject| subject.answer(query));
    }
    let _level = limits::descend()?;
    let answers = val.items()?.into_iter().map(|item| ask(&item, query, version));
    answers.filter_ok(|answer| answer.truth().unwrap_or(true)).collect()
}

fn wrap(val: Val, args: Args) -> Outcome<Val> {
    let query = query_of(args)?;
    let wrapped = |item: &Val, keeps_answer: bool| match ask(item, &query, None) {
        Ok(answer) if answer.truth()? => ask(if keeps_answer { &answer } else { item }, "wrap", None),
        _ => Ok(item.clone()),
    };
    if val.is_sequence() { val.items()?.iter().map(|item| wrapped(item, false)).collect() } else { wrapped(&val, true) }
}

fn hardware(val: Val, args: Args) -> Outcome<Val> {
    let [query, _] = args.bind(["query", "alias"])?;
    let mac = val.as_str().and_then(Mac::parse);
    let query = match query.text_or("")? {
        "" => return Ok(mac.map(|_| val).into()),
        "bool" => return Ok(mac.map(|_| true).into()),
        query => query,
    };
    let mac = mac.map_or_else(|| Err(fault!("hwaddr: not a hardware address: {}", val.repr()?)), Ok)?;
    Ok(Val::from(match query {
        "int" => return Ok((mac.0 as i64).into()),
        "bare" => mac.spelled(12, 12, "").to_uppercase(),
        "cisco" => mac.spelled(4, 4, "."),
        "eui48" | "win" => mac.spelled(2, 2, "-").to_uppercase(),
        "linux" => mac.spelled(2, 2, ":"),
        "unix" => mac.spelled(2, 1, ":"),
        "pgsql" | "postgresql" | "psql" => mac.spelled(6, 6, ":"),
        _ => fail!("hwaddr: unknown filter type: {query}"),
    }))
}
