//! What the QEMU guest agent says about a VM's network.

use std::net::IpAddr;

use serde_json::Value as Json;

use super::{Client, Error, Record, Result};

pub struct Interface {
    pub name: String,
    pub mac: String,
    /// Each with the length of its prefix.
    pub addresses: Vec<(IpAddr, u64)>,
}

impl Client {
    /// `vm` is the VM's path.
    pub async fn interfaces(&self, vm: &str) -> Result<Vec<Interface>> {
        let reply = self.get(format!("{vm}/agent/network-get-interfaces")).await?;
        if let Some(reason) = reply["result"]["error"].text("desc") {
            return Err(Error::new(reason));
        }
        let address = |it: &Json| Some((it.text("ip-address")?.parse().ok()?, it.number("prefix").unwrap_or_default()));
        let interface = |row: &Json| Interface {
            name: row.text("name").unwrap_or_default(),
            mac: row.text("hardware-address").unwrap_or_default(),
            addresses: row["ip-addresses"].items().iter().filter_map(address).collect(),
        };
        Ok(reply["result"].items().iter().map(interface).collect())
    }
}

/// The addresses on the VM's own NICs, in their order and IPv4 first. Container networks are left out that way.
pub fn usable_addresses<'a>(interfaces: &[Interface], macs: impl IntoIterator<Item = &'a str>) -> Vec<IpAddr> {
    let is_usable = |address: &IpAddr| match address {
        IpAddr::V4(address) => !address.is_loopback() && !address.is_link_local(),
        IpAddr::V6(address) => !address.is_loopback() && !address.is_unicast_link_local(),
    };
    let own = macs.into_iter().flat_map(|mac| interfaces.iter().filter(|it| it.mac.eq_ignore_ascii_case(mac)));
    let mut addresses: Vec<_> = own.flat_map(|it| &it.addresses).map(|it| it.0).filter(is_usable).collect();
    addresses.sort_by_key(IpAddr::is_ipv6);
    addresses
}
