//! Hosts, groups and their variables.

mod address;
mod changes;
mod definition;
mod graph;
mod layers;
mod listing;
mod pattern;
mod plugins;
mod sources;
#[cfg(test)]
mod tests;
mod variable_files;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexSet;

pub use address::split_port;
pub use graph::HostId;
pub use listing::Listing;

use crate::data::{Map, Result, Value};
use crate::settings::Settings;
use crate::template::Templar;
use definition::Definition;
use graph::Graph;
use variable_files::VariableFiles;

pub struct Inventory {
    settings: Settings,
    sources: Vec<String>,
    extra_variables: Arc<Map>,
    graph: Graph,
    /// The folders whose `group_vars` and `host_vars` belong to the sources.
    source_dirs: Vec<PathBuf>,
    files: VariableFiles,
    /// What `add_host` and `group_by` did, which outlives a refresh.
    added: Vec<Definition>,
    grouped: IndexSet<(HostId, Arc<str>)>,
    limit: Vec<String>,
    limited_hosts: OnceCell<HashSet<HostId>>,
}

impl Inventory {
    /// Each source is a file, a folder or a list of hosts with a comma in it. As in Ansible, one that cannot be
    /// parsed gives a warning unless the settings say otherwise. Nothing of it is used.
    /// The `constructed` plugin can be told to use the extra variables.
    pub fn load(
        sources: &[String],
        extra_variables: Arc<Map>,
        templar: &Templar,
        settings: &Settings,
    ) -> Result<Inventory> {
        let mut inventory = Inventory {
            settings: settings.clone(),
            sources: sources.into(),
            extra_variables,
            graph: Graph::new(settings),
            source_dirs: Vec::new(),
            files: VariableFiles::new(settings),
            added: Vec::new(),
            grouped: IndexSet::new(),
            limit: Vec::new(),
            limited_hosts: OnceCell::new(),
        };
        sources::read_all(&mut inventory, templar)?;
        Ok(inventory)
    }

    pub fn sources(&self) -> &[String] {
        &self.sources
    }

    /// Every host in the order of definition, without the implicit localhost.
    pub fn hosts(&self) -> impl ExactSizeIterator<Item = HostId> {
        self.graph.listed()
    }

    /// `localhost`, `127.0.0.1` and `::1` are always found.
    pub fn host(&self, name: &str) -> Option<HostId> {
        self.graph.listed_host(name).or_else(|| self.graph.localhost(name))
    }

    pub fn name(&self, host: HostId) -> &Arc<str> {
        self.graph.host_name(host)
    }

    /// Whether this is the localhost that exists without being in the inventory.
    pub fn is_implicit(&self, host: HostId) -> bool {
        host == HostId::IMPLICIT
    }

    /// The variable `groups`.
    pub fn groups(&self) -> Value {
        self.graph.groups_value()
    }

    /// The hosts that patterns such as `web:&prod` select together, whatever the limit.
    pub fn matching(&self, patterns: &[impl AsRef<str>]) -> Result<Vec<HostId>> {
        let terms: Vec<_> = patterns.iter().flat_map(|pattern| pattern::terms(pattern.as_ref())).collect();
        pattern::select(&self.graph, &terms, self.settings.host_pattern_mismatch)
    }

    /// Sets `--limit`, in which `@FILE` stands for the lines of a file.
    pub fn limit_to(&mut self, limit: &str) -> Result<()> {
        self.limit = pattern::limit_terms(limit)?;
        self.limited_hosts.take();
        Ok(())
    }

    /// Those of the matching hosts that the limit allows.
    pub fn select(&self, patterns: &[impl AsRef<str>]) -> Result<Vec<HostId>> {
        let mut hosts = self.matching(patterns)?;
        if !self.limit.is_empty() {
            let allowed = match self.limited_hosts.get() {
                Some(allowed) => allowed,
                None => {
                    let terms: Vec<_> = self.limit.iter().map(String::as_str).collect();
                    let allowed = pattern::select(&self.graph, &terms, self.settings.host_pattern_mismatch)?;
                    self.limited_hosts.get_or_init(|| allowed.into_iter().collect())
                }
            };
            hosts.retain(|host| allowed.contains(host));
        }
        Ok(hosts)
    }
}
