//! The inventory as `ansible-inventory` shows it. Variables appear as they were written, not rendered.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

use super::graph::{ALL, GroupId, UNGROUPED};
use super::variable_files::Subject;
use super::{HostId, Inventory};
use crate::data::{Diagnostic, Kind, Loader, Map, Result, Value};

/// The nested forms are built by recursion.
const MAX_DEPTH: usize = 200;
/// Set for every run, so that they say nothing about the inventory.
const MAGIC_VARIABLES: [&str; 9] = [
    "group_names",
    "groups",
    "hostvars",
    "inventory_dir",
    "inventory_file",
    "inventory_hostname",
    "inventory_hostname_short",
    "playbook_dir",
    "ansible_facts",
];

pub struct Listing<'a> {
    pub inventory: &'a Inventory,
    pub loader: &'a Loader,
    pub playbook_dirs: &'a [PathBuf],
    /// Show variables where they are defined, instead of on every host that gets them.
    pub export: bool,
}

/// Each host's variables and each group's content are shown only the first time.
struct Progress {
    allowed: IndexSet<HostId>,
    shown_hosts: HashSet<HostId>,
    shown_groups: HashSet<GroupId>,
}

impl Listing<'_> {
    pub fn host_variables(&self, host: HostId) -> Result<Map> {
        let inventory = self.inventory;
        if self.export {
            return self.own_variables(Subject::Host, inventory.name(host), &inventory.graph.host(host).variables);
        }
        let mut layers = inventory.layers(host, self.playbook_dirs, self.loader)?;
        layers.push(inventory.extra_variables.clone());
        Ok(self.flatten(&layers))
    }

    /// The form that inventory scripts print.
    pub fn as_script_output(&self) -> Result<Value> {
        let (graph, progress) = (&self.inventory.graph, self.start()?);
        let mut listing = Map::new();
        for id in graph.group_ids() {
            let hosts = self.hosts(id, &progress).into_iter().map(|host| graph.host_name(host).clone());
            let variables = mark_untrusted(&self.exported_variables(id)?);
            let content =
                sections([("hosts", hosts.collect()), ("children", self.child_names(id)), ("vars", variables)]);
            listing.extend(content.map(|content| (graph.group(id).name.clone().into(), content)));
        }
        let mut host_variables = Map::new();
        for &host in &progress.allowed {
            let variables = Value::from(self.host_variables(host)?);
            if variables.is_truthy() {
                host_variables.set(graph.host_name(host).clone(), mark_untrusted(&variables));
            }
        }
        Ok(listing
            .with("_meta", Map::new().with("hostvars", host_variables).with("profile", "inventory_legacy"))
            .into())
    }

    /// The form of a YAML inventory.
    pub fn as_tree(&self) -> Result<Value> {
        let all = self.subtree(ALL, &mut self.start()?)?;
        Ok(Map::from_iter(all.map(|all| ("all", all))).into())
    }

    /// The form of a TOML inventory.
    pub fn as_tables(&self) -> Result<Value> {
        let mut tables = Map::new();
        self.add_tables(ALL, &mut self.start()?, &mut tables)?;
        Ok(tables.into())
    }

    /// A drawing of a group and all below it, whatever the limit. None if there is no such group.
    pub fn as_graph(&self, group: &str, with_variables: bool) -> Result<Option<String>> {
        self.start()?;
        let Some(top) = self.inventory.graph.group_named(group) else { return Ok(None) };
        let mut drawing = String::new();
        self.draw(top, 0, with_variables, &mut drawing)?;
        drawing.pop();
        Ok(Some(drawing))
    }

    fn start(&self) -> Result<Progress> {
        let graph = &self.inventory.graph;
        if graph.group_ids().any(|id| graph.depth(id) > MAX_DEPTH) {
            return Err(Diagnostic::new(format!("groups that are nested more than {MAX_DEPTH} deep cannot be shown")));
        }
        let hosts = self.inventory.select(&["all"])?;
        self.inventory.expect_layers(&hosts, self.playbook_dirs, self.loader);
        let allowed = hosts.into_iter().collect();
        Ok(Progress { allowed, shown_hosts: HashSet::new(), shown_groups: HashSet::new() })
    }

    fn subtree(&self, id: GroupId, progress: &mut Progress) -> Result<Option<Value>> {
        let graph = &self.inventory.graph;
        let mut children = Map::new();
        for child in graph.children(id) {
            let is_new = progress.shown_groups.insert(child);
            let content = if is_new { self.subtree(child, progress)? } else { Some(Map::new().into()) };
            children.extend(content.map(|content| (graph.group(child).name.clone().into(), content)));
        }
        self.group_content(id, children.into(), progress)
    }

    fn add_tables(&self, id: GroupId, progress: &mut Progress, tables: &mut Map) -> Result<()> {
        let graph = &self.inventory.graph;
        for child in graph.children(id) {
            if progress.shown_groups.insert(child) && (child != UNGROUPED || !graph.own_hosts(child).is_empty()) {
                self.add_tables(child, progress, tables)?;
            }
        }
        let children = if id == ALL { Value::NULL } else { self.child_names(id) };
        let content = self.group_content(id, children, progress)?;
        tables.extend(content.map(|content| (graph.group(id).name.clone().into(), content)));
        Ok(())
    }

    fn group_content(&self, id: GroupId, children: Value, progress: &mut Progress) -> Result<Option<Value>> {
        let mut hosts = Map::new();
        for host in self.hosts(id, progress) {
            let variables = if progress.shown_hosts.insert(host) { self.host_variables(host)? } else { Map::new() };
            hosts.set(self.inventory.name(host).clone(), variables);
        }
        Ok(sections([("children", children), ("hosts", hosts.into()), ("vars", self.exported_variables(id)?)]))
    }

    fn draw(&self, id: GroupId, depth: usize, with_variables: bool, drawing: &mut String) -> Result<()> {
        let graph = &self.inventory.graph;
        draw_line(drawing, depth, format_args!("@{}:", graph.group(id).name));
        for child in graph.children(id) {
            self.draw(child, depth + 1, with_variables, drawing)?;
        }
        for host in graph.own_hosts(id).into_iter().filter(|_| id != ALL) {
            draw_line(drawing, depth + 1, format_args!("{}", graph.host_name(host)));
            if with_variables {
                draw_variables(drawing, depth + 2, self.host_variables(host)?)?;
            }
        }
        if with_variables { draw_variables(drawing, depth + 1, self.group_variables(id)?) } else { Ok(()) }
    }

    fn hosts(&self, id: GroupId, progress: &Progress) -> Vec<HostId> {
        let mut hosts = self.inventory.graph.own_hosts(id);
        hosts.retain(|host| id != ALL && progress.allowed.contains(host));
        hosts
    }

    fn child_names(&self, id: GroupId) -> Value {
        let graph = &self.inventory.graph;
        graph.children(id).into_iter().map(|child| graph.group(child).name.clone()).collect()
    }

    fn exported_variables(&self, id: GroupId) -> Result<Value> {
        Ok(self.export.then(|| self.group_variables(id)).transpose()?.into())
    }

    fn group_variables(&self, id: GroupId) -> Result<Map> {
        let group = self.inventory.graph.group(id);
        let variables = self.own_variables(Subject::Group, &group.name, &group.variables)?;
        Ok(if group.priority == 1 { variables } else { variables.with("ansible_group_priority", group.priority) })
    }

    fn own_variables(&self, subject: Subject, name: &Arc<str>, inline: &Arc<Map>) -> Result<Map> {
        let mut layers = vec![inline.clone()];
        for folder in self.inventory.source_dirs.iter().chain(self.playbook_dirs) {
            layers.extend(self.inventory.files.load(folder, subject, name, self.loader)?);
        }
        Ok(self.flatten(&layers))
    }

    fn flatten(&self, layers: &[Arc<Map>]) -> Map {
        let mut variables = self.inventory.flatten(layers);
        variables.retain(|name, _| !name.as_str().is_some_and(|name| MAGIC_VARIABLES.contains(&name)));
        variables
    }
}

/// Those that are not empty, if there are any.
fn sections(sections: [(&str, Value); 3]) -> Option<Value> {
    let content: Map = sections.into_iter().filter(|(_, section)| section.is_truthy()).collect();
    (!content.is_empty()).then(|| content.into())
}

/// Keeps a string that is no template from becoming one when the listing is read back.
fn mark_untrusted(value: &Value) -> Value {
    match &value.kind {
        Kind::Str(_) if !value.is_trusted() => Map::new().with("__ansible_unsafe", value.clone()).into(),
        Kind::List(items) => items.iter().map(mark_untrusted).collect(),
        Kind::Map(map) => map.iter().map(|(key, item)| (key.clone(), mark_untrusted(item))).collect::<Map>().into(),
        _ => value.clone(),
    }
}

fn draw_line(drawing: &mut String, depth: usize, text: std::fmt::Arguments) {
    let branch = if depth == 0 { "" } else { "--" };
    writeln!(drawing, "{}{branch}{text}", "  |".repeat(depth)).expect("a string takes any text");
}

fn draw_variables(drawing: &mut String, depth: usize, mut variables: Map) -> Result<()> {
    variables.sort_by_cached_key(|name, _| name.to_text());
    for (name, value) in variables {
        let value = if let Kind::Vaulted(vaulted) = &value.kind { vaulted.reveal()? } else { value };
        draw_line(drawing, depth, format_args!("{{{name} = {value}}}"));
    }
    Ok(())
}
