//! The variables that describe the run and the role, which no playbook can override.

use std::path::Path;

use super::Place;
use crate::data::{Map, Value};
use crate::playbook::{Keyword, Role};
use crate::settings::Settings;

/// The release of ansible-core whose behaviour we follow.
pub const ANSIBLE_VERSION: &str = "2.21.6";

/// What the command line asked for.
#[derive(Default)]
pub struct RunInfo {
    pub check: bool,
    pub diff: bool,
    pub forks: usize,
    pub verbosity: u8,
    pub limit: Option<String>,
    pub inventory_sources: Vec<String>,
    pub run_tags: Vec<String>,
    pub skip_tags: Vec<String>,
}

impl RunInfo {
    pub(super) fn variables(&self, settings: &Settings) -> Map {
        let list = |items: &[String]| items.iter().map(String::as_str).collect::<Value>();
        let mut variables = Map::new()
            .with("ansible_check_mode", self.check)
            .with("ansible_diff_mode", self.diff)
            .with("ansible_forks", self.forks)
            .with("ansible_verbosity", i64::from(self.verbosity))
            .with("ansible_inventory_sources", list(&self.inventory_sources))
            .with("ansible_run_tags", list(&self.run_tags))
            .with("ansible_skip_tags", list(&self.skip_tags))
            .with("ansible_config_file", settings.config_file.as_deref().map(path_value))
            .with(
                "ansible_playbook_python",
                crate::clients::python::locate().ok().and_then(|python| python.to_str()).unwrap_or("/usr/bin/python3"),
            );
        variables.extend(self.limit.as_deref().map(|limit| ("ansible_limit".into(), limit.into())));
        variables
    }
}

/// Unlike the other magic variables, this one gives way to the user's own.
pub(super) fn ansible_version() -> Value {
    let numbers = ANSIBLE_VERSION.split('.').map(|part| Value::from(part.parse::<i64>().ok()));
    let version: Map = ["major", "minor", "revision"].into_iter().zip(numbers).collect();
    version.with("string", ANSIBLE_VERSION).with("full", ANSIBLE_VERSION).into()
}

pub(super) fn path_value(path: &Path) -> Value {
    path.to_string_lossy().as_ref().into()
}

pub(super) const PLACE_NAMES: [&str; 13] = [
    "ansible_collection_name",
    "ansible_dependent_role_names",
    "ansible_parent_role_names",
    "ansible_parent_role_paths",
    "ansible_play_role_names",
    "ansible_role_name",
    "ansible_role_names",
    "ansible_search_path",
    "environment",
    "role_name",
    "role_names",
    "role_path",
    "role_uuid",
];

impl Place {
    pub(super) fn magic(&self, name: &str) -> Option<Value> {
        let role = self.level.role.as_deref();
        match name {
            "role_name" => Some(role?.name.clone().into()),
            "role_path" => Some(path_value(&role?.path)),
            "role_uuid" => Some(format!("{:p}", role?).into()),
            "ansible_role_name" => Some(role?.full_name().into()),
            "ansible_collection_name" => Some(role?.collection.as_deref().into()),
            "ansible_parent_role_names" => includers(role?, |parent| parent.full_name().into()),
            "ansible_parent_role_paths" => includers(role?, |parent| path_value(&parent.path)),
            "role_names" | "ansible_play_role_names" => {
                Some(self.level.play.roles.borrow().iter().map(|role| role.full_name()).collect())
            }
            "ansible_dependent_role_names" => Some(self.role_names(false)),
            "ansible_role_names" => Some(self.role_names(true)),
            "ansible_search_path" => Some(self.search_path()),
            "environment" => Some(self.level.entries(Keyword::Environment).into_iter().cloned().collect()),
            _ => None,
        }
    }

    fn role_names(&self, with_listed: bool) -> Value {
        let roles = self.level.play.roles.borrow();
        let used = roles.iter().flat_map(|role| role.dependencies().iter().chain(with_listed.then_some(role)));
        used.map(|role| role.full_name()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn search_path(&self) -> Value {
        let roles = self.level.role.iter().flat_map(|role| role.chain()).map(|role| &*role.path);
        let folders = roles.chain(self.task_directory).chain([&*self.level.play.directory]);
        folders.collect::<indexmap::IndexSet<_>>().into_iter().map(path_value).collect()
    }
}

/// Something about each role that included this one, directly or not, if there is any.
fn includers(role: &Role, describe: impl Fn(&Role) -> Value) -> Option<Value> {
    let parents = role.chain().filter(|role| role.is_included).filter_map(|role| role.parent.as_deref());
    Some(parents.map(describe).collect::<Value>()).filter(Value::is_truthy)
}
