//! The `community.proxmox.proxmox` plugin: a cluster's nodes and guests as hosts.

mod facts;
mod survey;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use super::constructed::{self, Constructor};
use crate::clients::proxmox::{Guest, LoginArgs};
use crate::data::{Diagnostic, Map, Result, Value, json, warn};
use crate::inventory::Inventory;
use crate::inventory::definition::Definition;
use crate::modules::framework::{Arguments, Environment, Given, parameters};
use crate::template::{Scope, Templar};
use survey::{Details, Node};

pub const NAMES: [&str; 3] = ["community.proxmox.proxmox", "community.general.proxmox", "proxmox"];

/// The plugin's names for the parameters of a login.
const LOGIN_OPTIONS: [(&str, &str); 9] = [
    ("url", "api_host"),
    ("user", "api_user"),
    ("password", "api_password"),
    ("token_id", "api_token_id"),
    ("token_secret", "api_token_secret"),
    ("api_timeout", "api_timeout"),
    ("validate_certs", "validate_certs"),
    ("ca_path", "ca_path"),
    ("fingerprint", "fingerprint"),
];

parameters! {
    struct Options {
        /// What each group's name starts with.
        group_prefix: String = "proxmox_",
        /// What each variable's name starts with.
        facts_prefix: String = "proxmox_",
        /// Whether a guest's configuration becomes variables.
        want_facts: bool = "false",
        /// The same, for Ansible only after the filters.
        want_post_filter_facts: bool = "false",
        /// Whether paused VMs have groups of their own.
        qemu_extended_statuses: bool = "false",
        /// Whether a node's address becomes `ansible_host`.
        want_proxmox_nodes_ansible_host: bool = "false",
        /// Whether a guest's first address does.
        want_guests_ansible_host: bool = "false",
        /// Whether nodes are left out.
        exclude_nodes: bool = "false",
        /// Whether guests are.
        exclude_vms: bool = "false",
    }
}

pub fn read(config: &Value, inventory: &Inventory, templar: &Templar) -> Result<Vec<Definition>> {
    refuse_unknown_options(config)?;
    let options: Options = arguments(Options::PARAMETERS.iter().map(|it| (it.name, it.name)), config, templar)?;
    let login: LoginArgs = arguments(LOGIN_OPTIONS.into_iter(), config, templar)?;
    // `PROXMOX_URL` is this plugin's variable, so here it comes first.
    let variable = |name: &str| std::env::var(if name == "PROXMOX_HOST" { "PROXMOX_URL" } else { name }).ok();
    let login = login.resolve(&|name| variable(name).or_else(|| std::env::var(name).ok()))?;
    let (nodes, guests) = survey::take(login, &options)?;
    let constructor = Constructor::new(config, inventory, templar)?;
    let filters = config.get("filters").map_or(&[][..], Value::as_items);
    let mut builder = Builder { options, constructor, filters, names: HashSet::new(), definitions: Vec::new() };
    builder.fixed_groups();
    nodes.iter().try_for_each(|node| builder.node(node))?;
    guests.iter().try_for_each(|(guest, details)| builder.guest(guest, details))?;
    Ok(builder.definitions)
}

/// The cluster is always read afresh and concurrently, so the options for caching and concurrency change nothing.
fn refuse_unknown_options(config: &Value) -> Result<()> {
    let own = Options::PARAMETERS.iter().map(|it| it.name).chain(["filters", "facts_concurrency"]);
    let known: Vec<_> = own.chain(LOGIN_OPTIONS.map(|it| it.0)).chain(constructed::OPTIONS).collect();
    let is_unknown = |key: &&Value| !known.contains(&&*key.to_text()) && !key.to_text().starts_with("cache");
    match config.as_map().into_iter().flat_map(|map| map.keys()).find(is_unknown) {
        Some(key) => Err(key.error(format!("the option '{key}' is not supported")).suggest(&key.to_text(), known)),
        None => Ok(()),
    }
}

/// Takes each option's name in the file, and in `A`.
fn arguments<A: Arguments>(
    names: impl Iterator<Item = (&'static str, &'static str)>,
    config: &Value,
    templar: &Templar,
) -> Result<A> {
    let (mut given, scope): (_, Scope) = (Map::new(), Rc::new(Map::new()));
    for (value, name) in names.filter_map(|(option, name)| Some((config.get(option)?, name))) {
        given.extend(templar.render(value, &scope)?.map(|value| (name.into(), value)));
    }
    let given = Given { fields: &json::to_fields(&given), environment: &Environment::default() };
    A::read(&given).map_err(|failure| config.error(failure.to_string()))
}

/// The name of a group or a variable.
fn identifier(prefix: &str, name: &str) -> Arc<str> {
    let name = format!("{prefix}{}", name.to_lowercase()).replace(' ', "");
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_").into()
}

struct Builder<'a> {
    options: Options,
    constructor: Constructor<'a>,
    filters: &'a [Value],
    names: HashSet<Arc<str>>,
    definitions: Vec<Definition>,
}

impl Builder<'_> {
    fn group(&mut self, name: &str) -> Arc<str> {
        let group = identifier(&self.options.group_prefix, name);
        self.definitions.push(Definition::group(&group));
        group
    }

    fn fixed_groups(&mut self) {
        let extended = if self.options.qemu_extended_statuses { &["prelaunch", "paused"][..] } else { &[] };
        for name in ["lxc", "qemu", "running", "stopped", "templates"].iter().chain(extended) {
            self.group(&format!("all_{name}"));
        }
    }

    fn host(&mut self, name: &Arc<str>, variables: Arc<Map>, groups: &[String]) {
        self.definitions.push(Definition::host_variables(name, variables));
        for group in groups {
            let group = self.group(group);
            self.definitions.push(Definition::member(&group, name));
        }
    }

    fn node(&mut self, node: &Node) -> Result<()> {
        for kind in ["lxc", "qemu"].iter().filter(|_| node.is_online) {
            self.group(&format!("{}_{kind}", node.name));
        }
        if self.options.exclude_nodes {
            return Ok(());
        }
        let variables: Arc<Map> = Arc::new(node.address.iter().map(|it| ("ansible_host", it.as_str())).collect());
        let name = node.name.as_str().into();
        self.host(&name, variables.clone(), &["nodes".into()]);
        if node.is_online {
            self.constructor.compose(&name, &[variables], &mut self.definitions)?;
        }
        Ok(())
    }

    fn guest(&mut self, guest: &Guest, details: &Details) -> Result<()> {
        let Some(name) = guest.name.as_deref().map(Arc::<str>::from) else { return Ok(()) };
        let variables = Arc::new(facts::of(guest, details, &self.options));
        if !self.constructor.all_hold(self.filters, &variables)? {
            return Ok(());
        }
        if !self.names.insert(name.clone()) {
            warn(Diagnostic::new(format!("guest {} is left out, since an earlier one is also named {name}", guest.id)));
            return Ok(());
        }
        self.host(&name, variables.clone(), &self.groups_of(guest, details));
        let added = self.constructor.construct(&name, vec![variables], &mut self.definitions);
        added.map_err(|error| error.context(format!("host {name}")))
    }

    fn groups_of(&self, guest: &Guest, details: &Details) -> Vec<String> {
        let mut groups: Vec<_> = guest.pool.iter().map(|pool| format!("pool_{pool}")).collect();
        if guest.is_template {
            groups.push("all_templates".into());
            return groups;
        }
        let finer = details.status["qmpstatus"].as_str().filter(|_| self.options.qemu_extended_statuses);
        let (kind, status) = (guest.kind(), finer.unwrap_or(&guest.status));
        groups.extend([format!("all_{kind}"), format!("{}_{kind}", guest.node), format!("all_{status}")]);
        groups.extend(guest.tags.iter().map(|tag| format!("tag_{tag}")));
        groups
    }
}
