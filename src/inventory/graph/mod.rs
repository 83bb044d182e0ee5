//! Hosts and groups, and who belongs to what.

mod edit;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

pub use edit::valid_name;

use crate::data::{Map, Value};
use crate::settings::{GroupNames, HashBehaviour, Settings};

const LOCALHOST_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Stays the same for the whole run, also across a refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HostId(u32);

impl HostId {
    pub(super) const IMPLICIT: HostId = HostId(0);

    /// Ids count up from 0, so that they can index a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(usize);

pub const ALL: GroupId = GroupId(0);
pub const UNGROUPED: GroupId = GroupId(1);

#[derive(Clone, Default)]
pub struct Host {
    name: Arc<str>,
    pub source: Option<Arc<str>>,
    pub variables: Arc<Map>,
    groups: Vec<GroupId>,
}

#[derive(Clone, Default)]
pub struct Group {
    pub name: Arc<str>,
    pub variables: Arc<Map>,
    /// Orders the variables of groups at one depth.
    pub priority: i64,
    hosts: IndexSet<HostId, RandomState>,
    children: IndexSet<GroupId, RandomState>,
    parents: Vec<GroupId>,
}

/// Holds only what was defined. That a group without a parent is in `all`, and a host without a group in
/// `ungrouped`, is worked out when asked.
#[derive(Clone)]
pub struct Graph {
    hosts: Vec<Host>,
    listed: IndexMap<Arc<str>, HostId, RandomState>,
    /// Hosts from before a refresh, which get their ids back if they are defined again.
    unlisted: HashMap<Arc<str>, HostId>,
    localhost: Option<HostId>,
    /// The implicit localhost takes the first name that it is asked for by.
    implicit_name: OnceCell<Arc<str>>,
    groups: IndexMap<Arc<str>, Group, RandomState>,
    source: Option<Arc<str>>,
    group_names: GroupNames,
    hash_behaviour: HashBehaviour,
    depths: OnceCell<Vec<usize>>,
    groups_value: OnceCell<Value>,
}

impl Graph {
    pub fn new(settings: &Settings) -> Graph {
        let mut graph = Graph {
            hosts: vec![Host { name: "localhost".into(), ..Host::default() }],
            listed: IndexMap::default(),
            unlisted: HashMap::new(),
            localhost: None,
            implicit_name: OnceCell::new(),
            groups: IndexMap::default(),
            source: None,
            group_names: settings.force_valid_group_names,
            hash_behaviour: settings.hash_behaviour,
            depths: OnceCell::new(),
            groups_value: OnceCell::new(),
        };
        let [all, ungrouped] = ["all", "ungrouped"].map(|name| graph.add_group(&name.into()));
        graph.link(all, ungrouped);
        graph
    }

    /// An empty graph that remembers the ids of this one's hosts.
    pub fn successor(&self, settings: &Settings) -> Graph {
        Graph {
            hosts: self.hosts.iter().map(|host| Host { groups: Vec::new(), ..host.clone() }).collect(),
            unlisted: self.unlisted.iter().chain(&self.listed).map(|(name, &id)| (name.clone(), id)).collect(),
            implicit_name: self.implicit_name.clone(),
            ..Graph::new(settings)
        }
    }

    pub fn listed(&self) -> impl ExactSizeIterator<Item = HostId> {
        self.listed.values().copied()
    }

    pub fn listed_host(&self, name: &str) -> Option<HostId> {
        self.listed.get(name).copied()
    }

    /// The host that stands for the controller, if this is one of its names.
    pub fn localhost(&self, name: &str) -> Option<HostId> {
        LOCALHOST_NAMES.contains(&name).then(|| {
            self.localhost.unwrap_or_else(|| {
                self.implicit_name.get_or_init(|| name.into());
                HostId::IMPLICIT
            })
        })
    }

    pub fn host(&self, id: HostId) -> &Host {
        &self.hosts[id.index()]
    }

    pub fn host_name(&self, id: HostId) -> &Arc<str> {
        self.implicit_name.get().filter(|_| id == HostId::IMPLICIT).unwrap_or(&self.host(id).name)
    }

    pub fn group_ids(&self) -> impl Iterator<Item = GroupId> + use<> {
        (0..self.groups.len()).map(GroupId)
    }

    pub fn group_named(&self, name: &str) -> Option<GroupId> {
        self.groups.get_index_of(name).map(GroupId)
    }

    /// The group that a source means by this name, which the settings may have had replaced.
    pub fn group_defined_as(&self, name: &str) -> Option<GroupId> {
        self.group_named(name).or_else(|| self.group_named(&valid_name(name)).filter(|_| self.replaces_names()))
    }

    pub fn group(&self, id: GroupId) -> &Group {
        &self.groups[id.0]
    }

    pub fn children(&self, id: GroupId) -> Vec<GroupId> {
        let mut children: Vec<_> = self.group(id).children.iter().copied().collect();
        if id == ALL {
            children.extend(self.group_ids().skip(1).filter(|&group| self.group(group).parents.is_empty()));
        }
        children
    }

    /// The hosts of a group itself, not those of its children.
    pub fn own_hosts(&self, id: GroupId) -> Vec<HostId> {
        let defined = &self.group(id).hosts;
        if id != UNGROUPED {
            return defined.iter().copied().collect();
        }
        let others = self.listed().filter(|host| !defined.contains(host));
        defined.iter().copied().chain(others).filter(|&host| self.is_ungrouped(host)).collect()
    }

    /// All hosts of a group: its own, then its children's, then their children's.
    pub fn members(&self, id: GroupId) -> Vec<HostId> {
        let groups = reach([id], |group| self.children(group));
        let hosts: IndexSet<_, RandomState> = groups.into_iter().flat_map(|group| self.own_hosts(group)).collect();
        hosts.into_iter().filter(|&host| id != ALL || host != HostId::IMPLICIT).collect()
    }

    /// A host's groups other than `all`, in the order in which their variables apply.
    pub fn groups_of(&self, host: HostId) -> Vec<GroupId> {
        if self.is_ungrouped(host) {
            return self
                .listed_host(&self.host(host).name)
                .filter(|&id| id == host)
                .map(|_| UNGROUPED)
                .into_iter()
                .collect();
        }
        let own = self.host(host).groups.iter().copied().filter(|&group| group != UNGROUPED);
        let mut groups: Vec<_> = self.with_ancestors(own).into_iter().filter(|&group| group != ALL).collect();
        groups.sort_by_key(|&id| (self.depth(id), self.group(id).priority, &self.group(id).name));
        groups
    }

    pub fn depth(&self, id: GroupId) -> usize {
        self.depths.get_or_init(|| self.measure_depths())[id.0]
    }

    pub fn groups_value(&self) -> Value {
        let names = |id| self.members(id).into_iter().map(|host| self.host_name(host).clone()).collect::<Value>();
        let build = || self.group_ids().map(|id| (self.group(id).name.clone(), names(id))).collect::<Map>().into();
        self.groups_value.get_or_init(build).clone()
    }

    fn is_ungrouped(&self, host: HostId) -> bool {
        self.host(host).groups.iter().all(|&group| group == ALL || group == UNGROUPED)
    }

    fn with_ancestors(&self, groups: impl IntoIterator<Item = GroupId>) -> IndexSet<GroupId, RandomState> {
        reach(groups, |group| self.group(group).parents.iter().copied())
    }

    /// The longest way from `all` to each group.
    fn measure_depths(&self) -> Vec<usize> {
        let mut depths = vec![0; self.groups.len()];
        let mut waiting: Vec<_> = self.groups.values().map(|group| group.parents.len().max(1)).collect();
        let mut ready = vec![ALL];
        while let Some(parent) = ready.pop() {
            for child in self.children(parent) {
                depths[child.0] = depths[child.0].max(depths[parent.0] + 1);
                waiting[child.0] -= 1;
                ready.extend((waiting[child.0] == 0).then_some(child));
            }
        }
        depths
    }
}

/// The start and all that `next` leads to, nearest first.
fn reach<Next: IntoIterator<Item = GroupId>>(
    start: impl IntoIterator<Item = GroupId>,
    next: impl Fn(GroupId) -> Next,
) -> IndexSet<GroupId, RandomState> {
    let mut reached: IndexSet<_, RandomState> = start.into_iter().collect();
    let mut visited = 0;
    while let Some(&group) = reached.get_index(visited) {
        reached.extend(next(group));
        visited += 1;
    }
    reached
}
