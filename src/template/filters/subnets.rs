//! Arithmetic on addresses and networks.

use itertools::Itertools;
use num_bigint::BigInt;

use super::Family;
use super::addresses::{Subject, usable_at};
use crate::template::network::{Block, COLLECTIONS, Mac};
use crate::template::python::number::parse_int;
use crate::template::runtime::{Args, Dict, Fault, Outcome, Val, fail, limits};

pub const FAMILY: Family = Family {
    collections: COLLECTIONS,
    members: &[
        ("ipmath", add),
        ("nthhost", nth_host),
        ("next_nth_usable", |val, args| nth_usable(&val, args.only("offset")?.expect_int()?)),
        ("previous_nth_usable", |val, args| nth_usable(&val, args.only("offset")?.expect_int()?.saturating_neg())),
        ("ipsubnet", subnet),
        ("cidr_merge", merge),
        ("network_in_network", |val, args| Ok(block(&val)?.contains(block(&args.only("test")?)?).into())),
        ("network_in_usable", in_usable),
        ("reduce_on_network", reduce),
        ("usable_range", every_address),
        ("slaac", slaac),
        ("ip4_hex", hexadecimal),
        ("ipcut", cut),
        ("ipv6form", v6_form),
    ],
};

fn block(val: &Val) -> Outcome<Block> {
    match Subject::read(val, None) {
        Some(subject) => Ok(subject.block),
        None => fail!("You must pass a valid IP address; {} is invalid", val.repr()?),
    }
}

fn whole_number(val: &Val) -> Option<BigInt> {
    val.as_big().or_else(|| parse_int(val.as_str()?, 10))
}

fn or_false(answer: Option<String>) -> Val {
    answer.map_or(false.into(), Val::from)
}

fn add(val: Val, args: Args) -> Outcome<Val> {
    let amount = args.only("amount")?;
    let moved = block(&val)?.moved(whole_number(&amount).ok_or_else(|| amount.mismatch("an integer"))?);
    moved.map(|moved| moved.ip().into()).ok_or_else(|| Fault::new("result outside valid IP address boundary!"))
}

fn nth_host(val: Val, args: Args) -> Outcome<Val> {
    let index = whole_number(&args.bind(["query"])?[0].or(""));
    Ok(or_false(block(&val).ok().zip(index).and_then(|(block, index)| block.nth(&index)).map(Block::ip)))
}

fn nth_usable(val: &Val, distance: i64) -> Outcome<Val> {
    Ok(block(val).map_or(false.into(), |block| usable_at(block, distance).map(Block::ip).into()))
}

fn subnet(val: Val, args: Args) -> Outcome<Val> {
    let [query, index] = args.bind(["query", "index"])?;
    let Ok(network) = block(&val).map(Block::network) else { return Ok(false.into()) };
    let (query, index) = (
        query.or(""),
        index.given().map(|index| whole_number(index).ok_or_else(|| index.mismatch("an integer"))).transpose()?,
    );
    let Some(prefix) = whole_number(&query) else {
        return if query.truth()? { position_in(network, block(&query)?) } else { Ok(network.to_string().into()) };
    };
    let Some(resized) = prefix.try_into().ok().and_then(|prefix| network.with_prefix(prefix)) else {
        return Ok(false.into());
    };
    let wrapped = |index: BigInt, count: BigInt| {
        Some(if index < BigInt::ZERO { index + &count } else { index })
            .filter(|index| (BigInt::ZERO..count).contains(index))
    };
    if network.host_bits() == 0 {
        // A single address gives the networks around it instead, from the largest down.
        let index =
            wrapped(index.unwrap_or_default(), resized.host_bits().into()).and_then(|index| u32::try_from(index).ok());
        return Ok(or_false(
            index
                .and_then(|index| resized.with_prefix(resized.prefix + index))
                .map(|around| around.network().to_string()),
        ));
    }
    let count = resized.prefix.checked_sub(network.prefix).map(|extra| BigInt::from(1) << extra);
    match (index, count) {
        (None, None) => fail!("Requested subnet size of {} is invalid", resized.prefix),
        (None, Some(count)) => Ok(count.to_string().into()),
        (Some(index), count) => {
            let part =
                wrapped(index, count.unwrap_or_default()).and_then(|index| resized.moved(index * resized.size()));
            Ok(or_false(part.map(|part| part.to_string())))
        }
    }
}

/// Which of the equal parts of `outer` the network is, counting from 1.
fn position_in(network: Block, outer: Block) -> Outcome<Val> {
    if !outer.contains(network) {
        fail!("{network} is not in the subnet {}", outer.network());
    }
    Ok((BigInt::from(network.address - outer.network().address) / network.size() + 1u8).to_string().into())
}

fn merge(val: Val, args: Args) -> Outcome<Val> {
    let action = args.bind(["action"])?[0].choice(&["merge", "span"])?;
    let blocks = val.items()?.iter().map(block).collect::<Outcome<Vec<_>>>()?;
    match &blocks[..] {
        _ if action == "merge" => Ok(merged(&blocks).iter().map(Block::to_string).collect()),
        [] => Ok(Val::None),
        [only] => Ok(only.to_string().into()),
        [first, ..] => {
            let mut around = (0..=first.prefix).rev().filter_map(|prefix| first.with_prefix(prefix));
            let span = around.find(|span| blocks.iter().all(|block| span.contains(*block)));
            span.map(|span| span.network().to_string().into())
                .ok_or_else(|| Fault::new("IPv4 and IPv6 cannot be mixed"))
        }
    }
}

fn merged(blocks: &[Block]) -> Vec<Block> {
    let mut kept: Vec<Block> = Vec::new();
    for mut block in blocks.iter().map(|block| block.network()).sorted() {
        if kept.last().is_some_and(|last| last.contains(block)) {
            continue;
        }
        while let Some(parent) = block.prefix.checked_sub(1).and_then(|prefix| block.with_prefix(prefix))
            && kept.pop_if(|last| last.prefix == block.prefix && parent.contains(*last)).is_some()
        {
            block = parent.network();
        }
        kept.push(block);
    }
    kept
}

fn in_usable(val: Val, args: Args) -> Outcome<Val> {
    let (outer, inner) = (block(&val)?, block(&args.only("test")?)?);
    let (first, last) = outer.usable().unwrap_or((outer, outer));
    Ok((outer.contains(inner) && first.address <= inner.network().address && inner.last().address <= last.address)
        .into())
}

fn reduce(val: Val, args: Args) -> Outcome<Val> {
    let network = block(&args.only("network")?)?;
    Ok(val.items()?.into_iter().filter(|item| block(item).is_ok_and(|block| network.contains(block))).collect())
}

fn every_address(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let network = block(&val)?;
    if network != network.network() {
        fail!("'{network}' has host bits set");
    }
    limits::check_items(network.size().try_into().unwrap_or(usize::MAX))?;
    let addresses = (network.address..=network.last().address).map(|address| network.at(address).ip());
    Ok(Dict::named([("usable_ips", addresses.collect()), ("number_of_ips", network.size().into())]).into())
}

fn slaac(val: Val, args: Args) -> Outcome<Val> {
    let mac = Mac::parse(args.bind(["query"])?[0].text_or("")?);
    let network = block(&val).ok().filter(|block| block.is_v6()).map(Block::network);
    Ok(or_false(network.zip(mac).and_then(|(network, mac)| network.moved(mac.interface_identifier())).map(Block::ip)))
}

fn hexadecimal(val: Val, args: Args) -> Outcome<Val> {
    let ([delimiter], address) = (args.bind(["delimiter"])?, block(&val)?);
    if address.is_v6() {
        fail!("You must pass an IPv4 address");
    }
    Ok(format!("{:02x}", address.groups(8).format(delimiter.text_or("")?)).into())
}

/// The first bits of an address, or the last for a negative amount.
fn cut(val: Val, args: Args) -> Outcome<Val> {
    let (address, amount) = (block(&val)?, args.only("amount")?.expect_int()?);
    let (bits, count): (Vec<_>, _) =
        (address.groups(1).collect(), amount.unsigned_abs().min(address.bits.into()) as usize);
    let kept = if amount < 0 { &bits[bits.len() - count..] } else { &bits[..count] };
    let mut groups = kept
        .chunks(if address.is_v6() { 16 } else { 8 })
        .map(|bits| bits.iter().fold(0, |number, bit| number << 1 | bit));
    Ok(if address.is_v6() { format!("{:x}", groups.format(":")) } else { groups.join(".") }.into())
}

fn v6_form(val: Val, args: Args) -> Outcome<Val> {
    let address = block(&val)?;
    Ok(Val::from(match args.bind(["format"])?[0].choice(&["compress", "expand", "x509"])? {
        "expand" if address.is_v6() => format!("{:04x}", address.groups(16).format(":")),
        "x509" => format!("{:x}", address.groups(16).format(":")),
        _ => address.ip(),
    }))
}
