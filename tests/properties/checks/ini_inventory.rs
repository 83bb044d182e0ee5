//! INI inventories: either a consistent set of hosts and groups, or a mistake with its place.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use runbook::data::{Result, Value, vault};
use runbook::inventory::{Inventory, Listing};
use runbook::settings::Settings;
use runbook::template::{Options, Templar};

use super::{saved_on_windows, scratch_file};

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if vault::is_encrypted(input) || text.lines().any(has_a_wide_range) {
        return;
    }
    let loaded = load(text);
    match &loaded {
        Ok(inventory) => is_consistent(inventory),
        Err(error) => assert!(error.origin.is_some(), "{error}"),
    }
    if let Some(other) = saved_on_windows(text) {
        let describe = |loaded: Result<Inventory>| loaded.map(|it| contents(&it)).map_err(|error| error.message);
        assert_eq!(describe(load(&other)), describe(loaded));
    }
}

/// Reads the text as INI and nothing else, so that no script or plugin runs and no other file is read.
pub fn load(text: &str) -> Result<Inventory> {
    thread_local! {
        static SETTINGS: Settings = {
            let mut settings = Settings::default();
            settings.inventory_plugins_enabled = vec!["ini".into()];
            settings.vars_plugins_enabled.clear();
            settings.vars_plugins.clear();
            settings.any_unparsed_is_failed = true;
            settings
        };
    }
    let sources = [scratch_file("hosts.ini", text).display().to_string()];
    let templar = Templar::new(Rc::default(), Options::default());
    SETTINGS.with(|settings| Inventory::load(&sources, Arc::default(), &templar, settings))
}

/// Slow to expand, and yet not so wide that it is refused.
fn has_a_wide_range(line: &str) -> bool {
    let width = |range: &str| {
        let mut numbers = range.split(']').next()?.split(':').skip(1).map(str::parse::<f64>);
        let end = numbers.next()?.unwrap_or(26.0);
        Some((end / numbers.next().and_then(Result::ok).unwrap_or(1.0)).max(1.0))
    };
    let line = line.replace(['\'', '"', '\\'], "");
    line.split('[').skip(1).filter_map(width).filter(|&width| width < 1e9).product::<f64>() > 1000.0
}

fn is_consistent(inventory: &Inventory) {
    let groups = inventory.groups();
    let members = |group: &str| groups.get(group).unwrap().as_items().iter().map(Value::to_text).collect::<Vec<_>>();
    let hosts: HashSet<_> = inventory.hosts().map(|host| inventory.name(host).clone()).collect();
    assert_eq!(hosts.len(), inventory.hosts().len());
    assert!(!hosts.contains(""));
    assert_eq!(HashSet::from_iter(members("all")), hosts);
    for group in groups.as_map().unwrap().keys() {
        let members = members(&group.to_text());
        assert!(members.iter().all(|member| hosts.contains(member)));
        assert_eq!(HashSet::<_>::from_iter(&members).len(), members.len());
    }
    for host in inventory.hosts() {
        assert_eq!(inventory.host(inventory.name(host)), Some(host));
    }
}

fn contents(inventory: &Inventory) -> String {
    let listing = Listing { inventory, loader: &Default::default(), playbook_dirs: &[], export: false };
    let variables = inventory.hosts().map(|host| listing.host_variables(host).unwrap());
    format!("{} {}", inventory.groups(), variables.collect::<Value>())
}
