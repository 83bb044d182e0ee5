//! `add_host` and `group_by`.

use super::at_once;
use crate::actions::{Action, Conduct, Effect, Invocation, TaskResult};
use crate::data::{Map, Result, Value};
use crate::modules::framework::{Declaration, Effects, parameters};

pub static ADD_HOST: Action = Action {
    declaration: &Declaration::new::<HostArgs>(
        "add_host",
        Effects::None,
        "Adds a host to the inventory for the rest of the run. Every other parameter is one of its variables.",
    ),
    free_form: None,
    conduct: Conduct { once_per_batch: true, takes_any_parameter: true, ..Conduct::ON_CONTROLLER },
    run: |invocation| at_once(add_host(invocation)),
};

pub static GROUP_BY: Action = Action {
    declaration: &Declaration::new::<GroupArgs>(
        "group_by",
        Effects::None,
        "Puts the host in a group for the rest of the run.",
    ),
    free_form: None,
    conduct: Conduct::ON_CONTROLLER,
    run: |invocation| at_once(group_by(invocation)),
};

parameters! {
    struct HostArgs {
        /// The host's name, which may end in `:PORT`.
        name | "host" | "hostname": String,
        /// The groups to put it in.
        groups | "group" | "groupname": Option<Vec<String>>,
    }
}

parameters! {
    struct GroupArgs {
        /// The group's name. Blanks become dashes.
        key: String,
        /// The groups that it belongs to.
        parents: Vec<String> = "all",
    }
}

fn add_host(invocation: &Invocation) -> Result<TaskResult> {
    let (HostArgs { name, groups }, mut vars) = invocation.arguments_and_rest(ADD_HOST.declaration)?;
    // Ansible also keeps these two spellings as variables.
    vars.extend(["host", "group"].into_iter().filter_map(|key| Some((key.into(), invocation.args.get(key)?.clone()))));
    let (name, port) = crate::inventory::split_port(&name)?;
    vars.extend(port.map(|port| ("ansible_ssh_port".into(), i64::from(port).into())));
    let groups = groups.unwrap_or_default().into_iter().map(|group| group.trim().to_owned());
    let groups: Vec<_> = groups.filter(|group| !group.is_empty()).collect();
    let added = Map::new().with("host_name", name).with("groups", list(&groups)).with("host_vars", vars.clone());
    Ok(TaskResult::of(Map::new().with("add_host", added)).with_effect(Effect::AddHost {
        name: name.into(),
        groups,
        vars,
    }))
}

fn group_by(invocation: &Invocation) -> Result<TaskResult> {
    let GroupArgs { key, parents } = invocation.arguments(GROUP_BY.declaration)?;
    let (group, parents) =
        (key.replace(' ', "-"), parents.iter().map(|name| name.replace(' ', "-")).collect::<Vec<_>>());
    let fields = Map::new().with("add_group", group.as_str()).with("parent_groups", list(&parents));
    Ok(TaskResult::of(fields).with_effect(Effect::JoinGroup { group, parents }))
}

fn list(names: &[String]) -> Value {
    names.iter().map(String::as_str).collect()
}
