//! Host patterns, which must behave as the operations on sets that they stand for.

use std::collections::HashSet;

use runbook::inventory::{HostId, Inventory};

const FLEET: &str = "solo\n192.0.2.1:22\n[2001:db8::1]:22\n[web]\nw[1:3]\n[db]\nd[a:b].example\nw3\n[empty]\n\
    [prod:children]\nweb\ndb\n";

thread_local! {
    static INVENTORY: Inventory = super::ini_inventory::load(FLEET).unwrap();
}

pub fn check(input: &[u8]) {
    let Ok(pattern) = str::from_utf8(input) else { return };
    let select = |patterns: &[&str]| INVENTORY.with(|inventory| inventory.matching(patterns));
    let Ok(hosts) = select(&[pattern]) else { return };
    assert_eq!(HashSet::<_>::from_iter(&hosts).len(), hosts.len());
    assert_eq!(select(&[pattern, pattern]).unwrap(), hosts);
    let web = select(&["web"]).unwrap();
    let (inside, outside): (Vec<HostId>, _) = hosts.iter().partition(|host| web.contains(host));
    assert_eq!(select(&[pattern, "&web"]).unwrap(), inside);
    assert_eq!(select(&["!web", pattern]).unwrap(), outside);
    let unlisted = select(&[pattern, "!all"]).unwrap();
    assert!(unlisted.iter().all(|&host| INVENTORY.with(|inventory| inventory.is_implicit(host))));
}
