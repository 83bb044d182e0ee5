//! TCP ports: connecting to one, and seeing who is still connected to one.

use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use super::Deadline;
use crate::compat::regex::Regex;
use crate::modules::framework::{Explain, Failure, Result};

/// In the kernel's order, which numbers them from 1.
const STATES: [&str; 6] = ["ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT"];

/// The most of a server's greeting that is searched.
const GREETING_LIMIT: usize = 1 << 20;

pub fn connect(host: &str, port: u16, patience: Duration) -> Option<TcpStream> {
    (host, port).to_socket_addrs().ok()?.find_map(|address| TcpStream::connect_timeout(&address, patience).ok())
}

/// Listens until the pattern comes, the server hangs up or the time is over.
pub fn hears(mut stream: TcpStream, pattern: &Regex, deadline: &Deadline) -> Result<bool> {
    let (mut heard, mut chunk) = (Vec::new(), vec![0; 64 << 10]);
    stream.set_read_timeout(Some(Duration::from_millis(250))).could_not("read", "the port")?;
    while heard.len() < GREETING_LIMIT {
        match stream.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => break,
            Ok(length) => {
                heard.extend(&chunk[..length]);
                if pattern.is_found(&String::from_utf8_lossy(&heard))? {
                    return Ok(true);
                }
            }
        }
        if deadline.left().is_zero() {
            break;
        }
    }
    Ok(false)
}

pub fn state_numbers(names: &[String]) -> Result<Vec<usize>> {
    let number = |name: &String| {
        let unknown = || Failure::new(format!("unknown active_connection_state ({name}) defined"));
        STATES.iter().position(|state| state == name).map(|index| index + 1).ok_or_else(unknown)
    };
    names.iter().map(number).collect()
}

pub fn addresses<'a>(hosts: impl IntoIterator<Item = &'a String>) -> Result<Vec<IpAddr>> {
    let mut addresses = Vec::new();
    for host in hosts {
        addresses.extend((&**host, 0).to_socket_addrs().could_not("resolve", host)?.map(|it| it.ip().to_canonical()));
    }
    Ok(addresses)
}

/// The connections that keep a port from being drained.
pub struct Clients {
    pub local: Vec<IpAddr>,
    pub port: u16,
    pub excluded: Vec<IpAddr>,
    pub states: Vec<usize>,
}

impl Clients {
    /// The table is `/proc/net/tcp` or `/proc/net/tcp6`.
    pub fn appear_in(&self, table: &str) -> bool {
        table.lines().filter_map(parse_connection).any(|(local, remote, state)| {
            let covers = |ip: &IpAddr| *ip == local.ip() || ip.is_unspecified() && (ip.is_ipv6() || local.is_ipv4());
            local.port() == self.port
                && self.states.contains(&state)
                && self.local.iter().any(covers)
                && !self.excluded.contains(&remote.ip())
        })
    }
}

fn parse_connection(line: &str) -> Option<(SocketAddr, SocketAddr, usize)> {
    let mut columns = line.split_whitespace().skip(1);
    let (local, remote) = (parse_address(columns.next()?)?, parse_address(columns.next()?)?);
    Some((local, remote, usize::from_str_radix(columns.next()?, 16).ok()?))
}

/// The kernel prints an address as 32-bit numbers in the machine's byte order.
fn parse_address(text: &str) -> Option<SocketAddr> {
    let (digits, port) = text.split_once(':')?;
    let printed = hex::decode(digits).ok()?;
    let bytes: Vec<_> = printed.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()).collect();
    let ip = match <[u8; 4]>::try_from(&*bytes) {
        Ok(four) => Ipv4Addr::from(four).into(),
        Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
    };
    Some(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?))
}
