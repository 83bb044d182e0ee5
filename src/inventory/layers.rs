//! A host's variables from the inventory and the files beside it, as shared maps in order of precedence.

use std::collections::HashSet;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::graph::{ALL, GroupId};
use super::variable_files::Subject;
use super::{HostId, Inventory};
use crate::data::{Loader, Map, Result, Value};
use crate::settings::VariableSource::*;

static IMPLICIT_LOCALHOST: LazyLock<Arc<Map>> = LazyLock::new(|| {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let python = crate::clients::python::locate().ok().map(Into::into).or_else(|| {
        std::env::split_paths(&search_path).map(|folder| folder.join("python3")).find(|path| path.is_file())
    });
    let python = python.map_or("/usr/bin/python3".into(), |path| path.display().to_string());
    Map::new().with("ansible_python_interpreter", python).with("ansible_connection", "local").into()
});

impl Inventory {
    /// Later layers win. They include `inventory_hostname`, `inventory_hostname_short`, `group_names`,
    /// `inventory_file` and `inventory_dir`, and stay valid until the inventory changes.
    pub fn layers(&self, host: HostId, playbook_dirs: &[PathBuf], loader: &Loader) -> Result<Vec<Arc<Map>>> {
        self.layers_from(host, &self.source_dirs, playbook_dirs, loader)
    }

    /// Says that `layers` will be asked for these hosts, so that their vaults' keys are derived side by side.
    /// Whatever is wrong with a file is left for `layers` to report.
    pub fn expect_layers(&self, hosts: &[HostId], playbook_dirs: &[PathBuf], loader: &Loader) {
        if loader.keyring().passwords().is_empty() {
            return;
        }
        let mut seen = HashSet::new();
        for &host in hosts {
            let groups = [ALL].into_iter().chain(self.graph.groups_of(host)).filter(|&group| seen.insert(group));
            let groups = groups.map(|group| (Subject::Group, &self.graph.group(group).name));
            for (subject, name) in groups.chain([(Subject::Host, self.name(host))]) {
                let folders = self.source_dirs.iter().chain(playbook_dirs);
                let files = folders.flat_map(|folder| self.files.unread(folder, subject, name).unwrap_or_default());
                files.flat_map(std::fs::read).for_each(|content| loader.keyring().expect(&content));
            }
        }
    }

    pub(super) fn layers_from(
        &self,
        host: HostId,
        source_dirs: &[PathBuf],
        playbook_dirs: &[PathBuf],
        loader: &Loader,
    ) -> Result<Vec<Arc<Map>>> {
        let groups = self.graph.groups_of(host);
        let mut layers = self.group_layers(&groups, source_dirs, playbook_dirs, loader)?;
        let own = if self.is_implicit(host) { &IMPLICIT_LOCALHOST } else { &self.graph.host(host).variables };
        layers.extend([own.clone(), self.identity(host, &groups).into()]);
        for folder in source_dirs.iter().chain(playbook_dirs) {
            layers.extend(self.files.load(folder, Subject::Host, self.name(host), loader)?);
        }
        layers.retain(|layer| !layer.is_empty());
        Ok(layers)
    }

    /// The layers of a machine that is not in the inventory, which are those of `all`.
    pub fn common_layers(&self, playbook_dirs: &[PathBuf], loader: &Loader) -> Result<Vec<Arc<Map>>> {
        self.group_layers(&[], &self.source_dirs, playbook_dirs, loader)
    }

    fn group_layers(
        &self,
        groups: &[GroupId],
        source_dirs: &[PathBuf],
        playbook_dirs: &[PathBuf],
        loader: &Loader,
    ) -> Result<Vec<Arc<Map>>> {
        let mut layers = Vec::new();
        for source in &self.settings.precedence {
            let of_all = matches!(source, AllInventory | AllBesideInventory | AllBesidePlay);
            let members = if of_all { &[ALL] } else { groups }.iter().map(|&id| self.graph.group(id));
            let folders = match source {
                AllBesideInventory | GroupsBesideInventory => source_dirs,
                AllBesidePlay | GroupsBesidePlay => playbook_dirs,
                AllInventory | GroupsInventory => {
                    layers.extend(members.map(|group| group.variables.clone()));
                    continue;
                }
            };
            for folder in folders {
                for group in members.clone() {
                    layers.extend(self.files.load(folder, Subject::Group, &group.name, loader)?);
                }
            }
        }
        Ok(layers)
    }

    /// One map with what a stack of layers amounts to.
    pub(super) fn flatten(&self, layers: &[Arc<Map>]) -> Map {
        let mut variables = Map::new();
        layers.iter().for_each(|layer| self.settings.hash_behaviour.combine(&mut variables, layer));
        variables
    }

    fn identity(&self, host: HostId, groups: &[GroupId]) -> Map {
        let mut identity = Map::new();
        if !self.is_implicit(host) {
            let source = self.graph.host(host).source.clone();
            let folder = source.as_deref().and_then(|source| Path::new(source).parent()?.to_str());
            let folder = Value::from(folder.filter(|folder| folder.starts_with('/')));
            identity = identity.with("inventory_file", source).with("inventory_dir", folder);
        }
        let name = self.name(host);
        let short = name.split_once('.').filter(|_| name.parse::<IpAddr>().is_err());
        let mut group_names: Vec<_> = groups.iter().map(|&id| self.graph.group(id).name.clone()).collect();
        group_names.sort_unstable();
        identity
            .with("inventory_hostname", name.clone())
            .with("inventory_hostname_short", short.map_or_else(|| name.clone(), |(first, _)| first.into()))
            .with("group_names", Value::from_iter(group_names))
    }
}
