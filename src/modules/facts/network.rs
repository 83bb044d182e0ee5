//! Interfaces, addresses, default routes and name servers.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Value as Json, json};

use super::netlink::{self, Address, Netlink, Route};
use super::{Survey, known};
use crate::modules::host::root::Root;
use crate::wire::Fields;

/// Ansible calls the routes to these the default ones. They are only looked up in the kernel's tables.
const FAR_AWAY: [(&str, IpAddr); 2] = [
    ("default_ipv4", IpAddr::V4(Ipv4Addr::new(8, 8, 8, 8))),
    ("default_ipv6", IpAddr::V6(Ipv6Addr::new(0x2404, 0x6800, 0x400a, 0x800, 0, 0, 0, 0x1012))),
];

/// The interfaces and their aliases by name, and the name of each index.
#[derive(Default)]
struct Interfaces {
    facts: BTreeMap<String, Fields>,
    names: BTreeMap<u32, String>,
}

pub(super) fn gather(survey: &mut Survey) {
    let (netlink, addresses) = match Netlink::open().and_then(|netlink| netlink.addresses().map(|all| (netlink, all))) {
        Ok(found) => found,
        Err(error) => return survey.context.warn(format!("Could not read the network's addresses: {error}")),
    };
    let mut interfaces = Interfaces::read(survey.root);
    addresses.iter().for_each(|address| interfaces.add(address));
    for (name, destination) in FAR_AWAY {
        let route = netlink.route_to(destination);
        survey.set(name, route.map(|route| interfaces.describe_route(&route, &addresses)).unwrap_or_default());
    }
    let mut reachable = Fields::new();
    for (family, is_v4) in [("ipv4", true), ("ipv6", false)] {
        let own = addresses.iter().filter(|address| address.ip.is_ipv4() == is_v4);
        let outward = own.clone().filter(|address| !address.ip.is_loopback()).map(|address| address.ip.to_string());
        survey.set(&format!("all_{family}_addresses"), outward.collect::<Vec<_>>());
        let mut all: Vec<_> =
            own.map(|address| address.ip.to_string()).chain(is_v4.then(|| "127.0.0.0/8".into())).collect();
        all.sort();
        reachable.insert(family.into(), all.into());
    }
    survey.set("locally_reachable_ips", reachable);
    survey.set("interfaces", interfaces.facts.keys().map(|name| name.replace(':', "_")).collect::<Vec<_>>());
    interfaces.facts.into_iter().for_each(|(name, facts)| survey.set(&name, facts));
}

impl Interfaces {
    fn read(root: &Root) -> Interfaces {
        let mut interfaces = Interfaces::default();
        for name in root.list("/sys/class/net") {
            let Some(index) = root.number(&format!("/sys/class/net/{name}/ifindex")) else { continue };
            interfaces.facts.insert(name.clone(), link(root, &name));
            interfaces.names.insert(index as u32, name);
        }
        interfaces
    }

    /// The first IPv4 address of each name is its `ipv4`. An alias's secondary address counts for its device too.
    fn add(&mut self, address: &Address) {
        let Some(device) = self.names.get(&address.interface) else { return };
        let name = address.label.as_ref().unwrap_or(device);
        let is_first = !address.secondary && !self.facts.get(name).is_some_and(|facts| facts.contains_key("ipv4"));
        let mut append = |name: &String, list: &str| {
            let list = self.facts.entry(name.clone()).or_default().entry(list).or_insert(json!([]));
            list.as_array_mut().into_iter().for_each(|list| list.push(describe(address).into()));
        };
        if address.ip.is_ipv6() {
            append(device, "ipv6");
        } else if is_first {
            self.facts.entry(name.clone()).or_default().insert("ipv4".into(), describe(address).into());
        } else {
            append(name, "ipv4_secondaries");
            if name != device && address.secondary {
                append(device, "ipv4_secondaries");
            }
        }
    }

    fn describe_route(&self, route: &Route, addresses: &[Address]) -> Fields {
        let text = |ip: Option<IpAddr>| ip.map(|ip| ip.to_string().into());
        let interface = route.interface.and_then(|index| self.names.get(&index)).map(|name| name.as_str().into());
        let mut facts =
            known([("gateway", text(route.gateway)), ("interface", interface), ("address", text(route.source))]);
        if let Some(address) = addresses.iter().find(|address| Some(address.ip) == route.source) {
            let link = self.names.get(&address.interface).and_then(|name| self.facts.get(name));
            facts.extend(describe(address));
            facts.extend(
                ["macaddress", "mtu", "type"].map(|name| {
                    (name.into(), link.and_then(|link| link.get(name)).cloned().unwrap_or_else(|| "".into()))
                }),
            );
            facts.extend(known([("alias", address.label.as_deref().map(Json::from))]));
        }
        facts
    }
}

fn describe(address: &Address) -> Fields {
    let mut facts = vec![("address", address.ip.to_string())];
    match address.ip {
        IpAddr::V4(ip) => {
            let mask = Ipv4Addr::from(!u32::MAX.checked_shr(address.prefix.into()).unwrap_or(0));
            let broadcast = address.broadcast.map(|ip| ip.to_string()).unwrap_or_default();
            facts.extend([
                ("broadcast", broadcast),
                ("netmask", mask.to_string()),
                ("network", (ip & mask).to_string()),
            ]);
            facts.push(("prefix", address.prefix.to_string()));
        }
        IpAddr::V6(_) => {
            let scope = match address.scope {
                netlink::RT_SCOPE_HOST => "host",
                netlink::RT_SCOPE_LINK => "link",
                netlink::RT_SCOPE_SITE => "site",
                _ => "global",
            };
            facts.extend([("prefix", address.prefix.to_string()), ("scope", scope.into())]);
        }
    }
    facts.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// What `/sys` says about an interface.
fn link(root: &Root, name: &str) -> Fields {
    let path = |file: &str| format!("/sys/class/net/{name}/{file}");
    let read = |file| root.read(&path(file));
    let kind = match root.number(&path("type")) {
        _ if root.has(&path("bridge")) => "bridge",
        _ if root.has(&path("bonding")) => "bonding",
        Some(1) => "ether",
        Some(32) => "infiniband",
        Some(512) => "ppp",
        Some(772) => "loopback",
        Some(65534) => "tunnel",
        _ => "unknown",
    };
    let flags = read("flags").and_then(|flags| i32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
    let mut facts = known([
        ("device", Some(name.into())),
        ("macaddress", read("address").filter(|address| address != "00:00:00:00:00:00").map(Json::from)),
        ("mtu", root.number(&path("mtu")).map(Json::from)),
        ("active", read("operstate").map(|state| (state != "down").into())),
        ("module", root.link_name(&path("device/driver/module")).map(Json::from)),
        ("type", Some(kind.into())),
        ("perm_macaddress", read("bonding_slave/perm_hwaddr").map(Json::from)),
        ("pciid", root.link_name(&path("device")).map(Json::from)),
        ("speed", root.number(&path("speed")).map(Json::from)),
        ("promisc", flags.map(|flags| (flags & libc::IFF_PROMISC != 0).into())),
    ]);
    let first_word = |file| read(file).and_then(|text| text.split(' ').next().map(Json::from));
    facts.extend(match kind {
        "bridge" => known([
            ("interfaces", Some(root.list(&path("brif")).into())),
            ("id", first_word("bridge/bridge_id")),
            ("stp", read("bridge/stp_state").map(|state| (state == "1").into())),
        ]),
        "bonding" => known([
            ("slaves", Some(root.text(&path("bonding/slaves")).split_whitespace().collect())),
            ("mode", first_word("bonding/mode")),
            ("miimon", first_word("bonding/miimon")),
            ("lacp_rate", first_word("bonding/lacp_rate")),
            ("primary", first_word("bonding/primary")),
        ]),
        _ => Fields::new(),
    });
    facts
}

pub(super) fn resolver(survey: &mut Survey) {
    survey.set("dns", parse_resolver(&survey.root.text("/etc/resolv.conf")));
}

fn parse_resolver(text: &str) -> Fields {
    let (mut facts, mut servers) = (Fields::new(), Vec::new());
    let option =
        |word: &&str| word.split_once(':').map_or((word.to_string(), Json::Bool(true)), |(k, v)| (k.into(), v.into()));
    for line in text.lines() {
        let (name, value) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["nameserver", server, ..] => {
                servers.push(server);
                ("nameservers", servers.clone().into())
            }
            ["domain", domain, ..] => ("domain", domain.into()),
            [name @ ("search" | "sortlist"), ref words @ ..] => (name, words.into()),
            ["options", ref words @ ..] => ("options", words.iter().map(option).collect()),
            _ => continue,
        };
        facts.insert(name.into(), value);
    }
    facts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_go_to_their_interfaces_and_aliases() {
        let (root, _folder) =
            Root::with_files(&[("/sys/class/net/eth0/ifindex", "2"), ("/sys/class/net/eth0/mtu", "1500")]);
        let address = |ip: &str, label: &str, secondary| {
            let (ip, label) = (ip.parse().unwrap(), Some(label.into()));
            Address { interface: 2, ip, prefix: 25, scope: 0, broadcast: None, label, secondary }
        };
        let addresses = [address("192.0.2.130", "eth0", false), address("192.0.2.131", "eth0:1", true)];
        let mut interfaces = Interfaces::read(&root);
        addresses.iter().for_each(|address| interfaces.add(address));
        for name in ["eth0", "eth0:1"] {
            assert_eq!(interfaces.facts[name]["ipv4_secondaries"][0]["address"], "192.0.2.131");
        }
        let route = Route { interface: Some(2), source: Some(addresses[0].ip), gateway: None };
        let expected = json!({
            "interface": "eth0", "address": "192.0.2.130", "broadcast": "", "netmask": "255.255.255.128",
            "network": "192.0.2.128", "prefix": "25", "macaddress": "", "mtu": 1500, "type": "unknown", "alias": "eth0",
        });
        assert_eq!(Json::from(interfaces.describe_route(&route, &addresses)), expected);
    }

    #[test]
    fn reads_the_resolver_settings() {
        let text = "# note\nnameserver 192.0.2.1\nnameserver ::1\nsearch a.example b.example\noptions ndots:2 rotate";
        let expected = json!({
            "nameservers": ["192.0.2.1", "::1"], "search": ["a.example", "b.example"], "options": {"ndots": "2", "rotate": true},
        });
        assert_eq!(Json::from(parse_resolver(text)), expected);
    }
}
