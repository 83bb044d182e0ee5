//! What tasks do to the inventory. After any change, a host's layers must be asked for again.

use std::sync::Arc;

use super::definition::Definition;
use super::variable_files::VariableFiles;
use super::{HostId, Inventory, address, sources};
use crate::data::{Diagnostic, Map, Result};
use crate::template::Templar;

impl Inventory {
    /// `name` may end in a port. Says whether anything changed.
    pub fn add_host(&mut self, name: &str, groups: &[impl AsRef<str>], mut variables: Map) -> Result<bool> {
        let (name, port) = address::split_port(name)?;
        let name = named(name, "host")?;
        if let Some(port) = port {
            variables.set("ansible_ssh_port", i32::from(port));
        }
        let mut definitions = vec![Definition::Source(None)];
        if self.graph.listed_host(&name).is_none() {
            definitions.push(Definition::member(&"all".into(), &name));
            self.files.expect_new(&name);
        }
        definitions.push(Definition::host_variables(&name, variables.into()));
        for group in groups {
            definitions.push(Definition::member(&self.group_for_task(group.as_ref())?, &name));
        }
        self.change(definitions)
    }

    /// Puts a host in a group, and the group in its parents. Says whether anything changed.
    pub fn group_by(&mut self, host: HostId, group: &str, parents: &[impl AsRef<str>]) -> Result<bool> {
        let group = self.group_for_task(group)?;
        let mut definitions = vec![Definition::group(&group)];
        for parent in parents {
            definitions.push(Definition::child(&self.group_for_task(parent.as_ref())?, &group, None));
        }
        let linked = self.change(definitions)?;
        let joined = self.graph.join(host, &group);
        self.grouped.insert((host, group));
        Ok(linked || joined)
    }

    /// Reads the sources again. A host that is gone keeps its id, but `host` no longer finds it by name.
    pub fn refresh(&mut self, templar: &Templar) -> Result<()> {
        self.graph = self.graph.successor(&self.settings);
        self.files = VariableFiles::new(&self.settings);
        self.source_dirs.clear();
        sources::read_all(self, templar)?;
        let added = std::mem::take(&mut self.added);
        self.change(added)?;
        for (host, group) in &self.grouped {
            if self.is_implicit(*host) || self.graph.listed_host(self.name(*host)).is_some() {
                self.graph.join(*host, group);
            }
        }
        Ok(())
    }

    fn group_for_task(&mut self, name: &str) -> Result<Arc<str>> {
        let name = named(name, "group")?;
        if self.graph.group_defined_as(&name).is_none() {
            self.files.expect_new(&name);
        }
        Ok(name)
    }

    fn change(&mut self, definitions: Vec<Definition>) -> Result<bool> {
        self.limited_hosts.take();
        let mut changed = false;
        for definition in definitions {
            changed |= self.graph.apply(&definition)?;
            self.added.push(definition);
        }
        Ok(changed)
    }
}

fn named(name: &str, what: &str) -> Result<Arc<str>> {
    if name.is_empty() { Err(Diagnostic::new(format!("a {what}'s name cannot be empty"))) } else { Ok(name.into()) }
}
