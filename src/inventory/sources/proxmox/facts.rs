//! A guest's variables, under the names and in the shapes that Ansible's plugin gives them.

use std::net::IpAddr;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::survey::Details;
use super::{Options, identifier};
use crate::clients::proxmox::{Guest, Interface, Properties, Record, is_slot, usable_addresses};
use crate::data::{Map, Value};

pub(super) fn of(guest: &Guest, details: &Details, options: &Options) -> Map {
    let addresses: Vec<_> = addresses(details).iter().map(IpAddr::to_string).collect();
    let mut facts = Map::new()
        .with("node", guest.node.as_str())
        .with("vmid", guest.id as i64)
        .with("vmtype", guest.kind())
        .with("name", guest.name.clone())
        .with("status", guest.status.as_str())
        .with("template", guest.is_template)
        .with("addresses", Value::from_iter(addresses.clone()));
    if !guest.tags.is_empty() {
        facts.set("tags", guest.tags.join(";"));
        facts.set("tags_parsed", Value::from_iter(guest.tags.clone()));
    }
    if options.wants_facts() {
        facts.update(&configuration(details));
    }
    let named = facts.into_iter().map(|(name, value)| (identifier(&options.facts_prefix, &name.to_text()), value));
    let host = addresses.into_iter().next().filter(|_| options.want_guests_ansible_host);
    named.chain(host.map(|address| ("ansible_host".into(), address.into()))).collect()
}

fn addresses(details: &Details) -> Vec<IpAddr> {
    let nics = details.config.as_object().into_iter().flatten().filter(|(key, _)| is_slot(key, "net"));
    let nics = nics.sorted_by_key(|(slot, _)| (slot.len(), *slot));
    let nics: Vec<_> = nics.map(|(slot, nic)| Properties::parse(slot, nic.as_str().unwrap_or_default())).collect();
    let macs = nics.iter().filter_map(|nic| nic.get("macaddr").or(nic.get("hwaddr")));
    let of_container = |row: &Json| {
        let address = |family| Some((row.text(family)?.split('/').next()?.parse().ok()?, 0));
        let addresses = ["inet", "inet6"].into_iter().filter_map(address).collect();
        Interface { name: String::new(), mac: row.text("hwaddr").unwrap_or_default(), addresses }
    };
    match details.container_interfaces.items() {
        [] => usable_addresses(&details.interfaces, macs),
        rows => usable_addresses(&rows.iter().map(of_container).collect_vec(), macs),
    }
}

fn configuration(details: &Details) -> Map {
    let config = details.config.as_object().into_iter().flatten();
    let mut facts: Map = config.map(|(key, value)| (key.as_str(), shaped(key, value))).collect();
    facts.extend(details.status.text("qmpstatus").map(|status| ("qmpstatus".into(), status.into())));
    let snapshots = details.snapshots.items().iter().filter_map(|it| it.text("name")).filter(|it| it != "current");
    facts.set("snapshots", snapshots.collect::<Value>());
    let interface = |it: &Interface| {
        let addresses = it.addresses.iter().map(|(address, prefix)| format!("{address}/{prefix}")).collect_vec();
        json!({"name": it.name, "mac-address": it.mac, "ip-addresses": addresses})
    };
    if !details.interfaces.is_empty() {
        facts.set("agent_interfaces", details.interfaces.iter().map(interface).collect::<Value>());
    }
    if !details.container_interfaces.items().is_empty() {
        facts.set("lxc_interfaces", details.container_interfaces.clone());
    }
    facts
}

/// Text that is all `name=value` pairs becomes a mapping, in which a volume is `disk_image`.
fn shaped(key: &str, value: &Json) -> Value {
    if key == "lxc" {
        let raw = value.items().iter().filter_map(|pair| Some((pair[0].as_str()?, pair[1].clone())));
        return raw.map(|(name, value)| (name.trim_start_matches("lxc."), value)).collect::<Map>().into();
    }
    let Some(text) = value.as_str().filter(|_| key != "description") else { return value.clone().into() };
    let is_drive = ["rootfs", "virtio", "sata", "ide", "scsi"].iter().any(|family| key.starts_with(family));
    let text = if is_drive { format!("disk_image={text}") } else { text.into() };
    let pairs: Option<Map> = text.split(',').map(|part| part.split_once('=')).collect();
    pairs.map_or(text.as_str().into(), Value::from)
}
