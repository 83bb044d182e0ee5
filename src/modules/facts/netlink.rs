//! Asking the kernel for addresses and routes, as `ip` does. Nothing is sent on any network.

use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use rustix::net::{RecvFlags, SendFlags, recv, send};

const HEADER: usize = 16;
/// The lengths of `ifaddrmsg` and `rtmsg`, which come before a message's attributes.
const ADDRESS_HEADER: usize = 8;
const ROUTE_HEADER: usize = 12;

// The kernel's numbers. `libc` has them only when it is compiled for Linux, and this file is compiled for macOS too.
const NLM_F_REQUEST: i32 = 0x1;
const NLM_F_DUMP: i32 = 0x300;
const NLMSG_ERROR: i32 = 2;
const NLMSG_DONE: i32 = 3;
const RTM_GETADDR: u16 = 22;
const RTM_GETROUTE: u16 = 26;
const RTA_DST: u16 = 1;
const RTA_OIF: u16 = 4;
const RTA_GATEWAY: u16 = 5;
const RTA_PREFSRC: u16 = 7;
const IFA_ADDRESS: u16 = 1;
const IFA_LOCAL: u16 = 2;
const IFA_LABEL: u16 = 3;
const IFA_BROADCAST: u16 = 4;
const IFA_F_SECONDARY: u32 = 0x1;
pub const RT_SCOPE_SITE: u8 = 200;
pub const RT_SCOPE_LINK: u8 = 253;
pub const RT_SCOPE_HOST: u8 = 254;

#[derive(Debug)]
pub struct Address {
    pub interface: u32,
    pub ip: IpAddr,
    pub prefix: u8,
    pub scope: u8,
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`. Only IPv4 has them.
    pub label: Option<String>,
    pub secondary: bool,
}

#[derive(Debug)]
pub struct Route {
    pub interface: Option<u32>,
    pub source: Option<IpAddr>,
    pub gateway: Option<IpAddr>,
}

pub struct Netlink(OwnedFd);

impl Netlink {
    pub fn open() -> io::Result<Netlink> {
        crate::os::routing_socket().map(Netlink)
    }

    pub fn addresses(&self) -> io::Result<Vec<Address>> {
        let messages = self.ask(RTM_GETADDR, NLM_F_DUMP, &[0; ADDRESS_HEADER])?;
        Ok(messages.iter().filter_map(|message| parse_address(message)).collect())
    }

    /// The route that a packet to `destination` would take.
    pub fn route_to(&self, destination: IpAddr) -> Option<Route> {
        let (family, octets) = match destination {
            IpAddr::V4(ip) => (libc::AF_INET, ip.octets().to_vec()),
            IpAddr::V6(ip) => (libc::AF_INET6, ip.octets().to_vec()),
        };
        let mut request = vec![0; ROUTE_HEADER];
        request[..2].copy_from_slice(&[family as u8, octets.len() as u8 * 8]);
        request.extend([octets.len() as u16 + 4, RTA_DST].into_iter().flat_map(u16::to_ne_bytes).chain(octets));
        let reply = self.ask(RTM_GETROUTE, 0, &request).ok()?.pop()?;
        let find = |kind| attribute(reply.get(ROUTE_HEADER..)?, kind);
        Some(Route {
            interface: find(RTA_OIF).and_then(|bytes| bytes.try_into().ok()).map(u32::from_ne_bytes),
            source: find(RTA_PREFSRC).and_then(ip),
            gateway: find(RTA_GATEWAY).and_then(ip),
        })
    }

    /// The bodies of the replies. A refusal gives none.
    fn ask(&self, kind: u16, flags: i32, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        let length = ((HEADER + body.len()) as u32).to_ne_bytes();
        let request_flags = ((NLM_F_REQUEST | flags) as u16).to_ne_bytes();
        send(&self.0, &[&length[..], &kind.to_ne_bytes(), &request_flags, &[0; 8], body].concat(), SendFlags::empty())?;
        let (mut replies, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
        loop {
            let (received, _) = rustix::io::retry_on_intr(|| recv(&self.0, &mut buffer[..], RecvFlags::empty()))?;
            for message in
                records(&buffer[..received], |start| Some(u32::from_ne_bytes(*start.first_chunk()?) as usize))
            {
                match message.get(4..).and_then(short).map(i32::from) {
                    Some(NLMSG_DONE | NLMSG_ERROR) | None => return Ok(replies),
                    Some(_) => replies.extend(message.get(HEADER..).map(Vec::from)),
                }
            }
            if flags & NLM_F_DUMP == 0 {
                return Ok(replies);
            }
        }
    }
}

fn parse_address(message: &[u8]) -> Option<Address> {
    let (&[_, prefix, flags, scope, a, b, c, d], attributes) = message.split_first_chunk::<ADDRESS_HEADER>()?;
    let find = |kind| attribute(attributes, kind);
    Some(Address {
        interface: u32::from_ne_bytes([a, b, c, d]),
        // On a point-to-point link the second of these is the other end's.
        ip: find(IFA_LOCAL).or(find(IFA_ADDRESS)).and_then(ip)?,
        prefix,
        scope,
        broadcast: find(IFA_BROADCAST).and_then(ip),
        label: find(IFA_LABEL).map(|label| String::from_utf8_lossy(label).trim_end_matches('\0').into()),
        secondary: u32::from(flags) & IFA_F_SECONDARY != 0,
    })
}

/// Messages and attributes each begin with their length, and are padded to four bytes.
fn records(mut bytes: &[u8], length_of: impl Fn(&[u8]) -> Option<usize>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let record = bytes.get(..length_of(bytes).filter(|&length| length >= 4)?)?;
        bytes = bytes.get(record.len().next_multiple_of(4)..).unwrap_or_default();
        Some(record)
    })
}

fn attribute(attributes: &[u8], kind: u16) -> Option<&[u8]> {
    records(attributes, |start| short(start).map(usize::from))
        .find(|it| short(&it[2..]) == Some(kind))
        .map(|it| &it[4..])
}

fn short(bytes: &[u8]) -> Option<u16> {
    bytes.first_chunk().copied().map(u16::from_ne_bytes)
}

fn ip(bytes: &[u8]) -> Option<IpAddr> {
    <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[test]
    fn finds_the_loopback_address_and_its_route() {
        let (netlink, localhost) = (Netlink::open().unwrap(), IpAddr::from(Ipv4Addr::LOCALHOST));
        let address = netlink.addresses().unwrap().into_iter().find(|address| address.ip == localhost).unwrap();
        assert_eq!((address.prefix, address.label.as_deref()), (8, Some("lo")));
        let route = netlink.route_to(localhost).unwrap();
        assert_eq!((route.interface, route.source, route.gateway), (Some(address.interface), Some(localhost), None));
    }
}
