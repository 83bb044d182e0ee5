//! Takes definitions into the graph.

use std::sync::Arc;

use super::{ALL, Graph, Group, GroupId, Host, HostId, LOCALHOST_NAMES};
use crate::data::{Diagnostic, Map, Result, warn};
use crate::inventory::definition::Definition;
use crate::settings::{GroupNames, HashBehaviour};

const PRIORITY: &str = "ansible_group_priority";

impl Graph {
    /// Says whether anything changed. Only a loop of groups is an error.
    pub fn apply(&mut self, definition: &Definition) -> Result<bool> {
        let size = |graph: &Graph| (graph.listed.len(), graph.groups.len());
        let before = size(self);
        let changed = match definition {
            Definition::Source(source) => {
                self.source.clone_from(source);
                false
            }
            Definition::Group { name, variables } => {
                let group = self.add_group(name);
                variables.as_ref().is_some_and(|variables| self.set_group_variables(group, variables))
            }
            Definition::Child { parent, child, origin } => {
                let (child, parent) = (self.add_group(child), self.add_group(parent));
                self.refuse_loop(parent, child).map_err(|error| error.at(*origin))?;
                self.link(parent, child)
            }
            Definition::Host { name, group, port, variables } => {
                let host = self.add_host(name, *port);
                let own = &mut self.hosts[host.index()].variables;
                let updated = variables.as_ref().is_some_and(|new| update(own, new, self.hash_behaviour));
                group.as_ref().is_some_and(|group| self.join(host, group)) || updated
            }
        };
        let grew = size(self) != before;
        if grew {
            self.groups_value.take();
        }
        Ok(changed || grew)
    }

    /// Says whether the host was not in the group yet.
    pub fn join(&mut self, host: HostId, group: &Arc<str>) -> bool {
        let group = self.add_group(group);
        let joined = self.groups[group.0].hosts.insert(host);
        if joined {
            self.hosts[host.index()].groups.push(group);
            self.groups_value.take();
        }
        joined
    }

    fn add_host(&mut self, name: &Arc<str>, port: Option<u16>) -> HostId {
        if let Some(id) = self.listed_host(name) {
            return id;
        }
        let variables = Map::from_iter(port.map(|port| ("ansible_port", i32::from(port)))).into();
        let id = self.unlisted.remove(name).unwrap_or_else(|| {
            self.hosts.push(Host::default());
            HostId(self.hosts.len() as u32 - 1)
        });
        self.hosts[id.index()] =
            Host { name: name.clone(), source: self.source.clone(), variables, groups: Vec::new() };
        self.listed.insert(name.clone(), id);
        if LOCALHOST_NAMES.contains(&&**name) && *self.localhost.get_or_insert(id) != id {
            let first = self.host_name(self.localhost.unwrap_or(id));
            let message =
                format!("A duplicate localhost-like entry was found ({name}). First found localhost was {first}");
            warn(Diagnostic::new(message));
        }
        id
    }

    pub(super) fn add_group(&mut self, name: &Arc<str>) -> GroupId {
        if let Some(id) = self.group_defined_as(name) {
            return id;
        }
        let valid = valid_name(name);
        let outcome = match self.group_names {
            GroupNames::Warn => Some("but not replaced"),
            GroupNames::ReplaceAndWarn => Some("and automatically replaced"),
            GroupNames::Keep | GroupNames::Replace => None,
        };
        if let Some(outcome) = outcome.filter(|_| valid != **name) {
            tracing::debug!("the group name '{name}' is not a valid variable name");
            let message = format!("Invalid characters were found in group names {outcome}, use -vvvv to see details");
            warn(Diagnostic::new(message));
        }
        let name = if self.replaces_names() { valid.into() } else { name.clone() };
        self.depths.take();
        GroupId(self.groups.insert_full(name.clone(), Group { name, priority: 1, ..Group::default() }).0)
    }

    pub(super) fn replaces_names(&self) -> bool {
        matches!(self.group_names, GroupNames::ReplaceAndWarn | GroupNames::Replace)
    }

    fn refuse_loop(&self, parent: GroupId, child: GroupId) -> Result<()> {
        let has_children = !self.group(child).children.is_empty();
        if child == ALL || child == parent || (has_children && self.with_ancestors([parent]).contains(&child)) {
            let (child, parent) = (&self.group(child).name, &self.group(parent).name);
            let message = format!("Adding group '{child}' as child to '{parent}' creates a recursive dependency loop.");
            return Err(Diagnostic::new(message));
        }
        Ok(())
    }

    pub(super) fn link(&mut self, parent: GroupId, child: GroupId) -> bool {
        let linked = self.groups[parent.0].children.insert(child);
        if linked {
            self.groups[child.0].parents.push(parent);
            self.depths.take();
            self.groups_value.take();
        }
        linked
    }

    fn set_group_variables(&mut self, id: GroupId, variables: &Arc<Map>) -> bool {
        let group = &mut self.groups[id.0];
        let changed = update(&mut group.variables, variables, self.hash_behaviour);
        if let Some(priority) = variables.get(PRIORITY) {
            Arc::make_mut(&mut group.variables).take(PRIORITY);
            match priority.to_text().trim().parse() {
                Ok(number) => group.priority = number,
                Err(_) => warn(priority.error(format!("Invalid priority value for group '{}'", group.name))),
            }
        }
        changed
    }
}

/// Says whether anything changed.
fn update(own: &mut Arc<Map>, new: &Arc<Map>, hash_behaviour: HashBehaviour) -> bool {
    let before = own.clone();
    if own.is_empty() {
        own.clone_from(new);
    } else {
        hash_behaviour.combine(Arc::make_mut(own), new);
    }
    *own != before
}

/// With `_` for each character that a variable's name cannot have.
pub fn valid_name(name: &str) -> String {
    let is_valid = |at, c: char| if at == 0 { c.is_alphabetic() } else { c.is_alphanumeric() };
    name.char_indices().map(|(at, c)| if is_valid(at, c) { c } else { '_' }).collect()
}
