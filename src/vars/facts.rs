//! A host's facts, in both of the shapes that playbooks read them in.

use std::sync::Arc;

use crate::data::{Map, Value};

/// The fact by which smart gathering passes over a host. `setup`, which may have been filtered, does not set it.
pub const GATHERED_BY_PLAY: &str = "_ansible_facts_gathered";

/// A host must not steer its own connection, or name a program on the controller, through the facts that it returns.
const RESTRICTED_PREFIXES: [&str; 8] = [
    "ansible_ssh_",
    "ansible_become",
    "ansible_sudo_",
    "ansible_su_",
    "ansible_doas_",
    "ansible_local_",
    "ansible_private_key",
    "ansible_paramiko_",
];
const RESTRICTED_NAMES: &str = "connection host user password port timeout pipelining shell_type shell_executable \
    module_compression host_key_checking playbook_python facts async_dir rsync_path remote_tmp";
/// Nor may it pose as another host, whose variables it would be sent, or redefine what templates rely on.
const RESERVED_NAMES: &str = "inventory_hostname inventory_hostname_short inventory_dir inventory_file group_names \
    role_name role_path hostvars vars omit lookup query q";

#[derive(Default)]
pub(super) struct Facts {
    gathered: Map,
    /// `ansible_facts`, whose keys have lost their `ansible_`.
    namespaced: Arc<Map>,
}

impl Facts {
    pub fn add(&mut self, facts: &Map) {
        self.gathered.update(facts);
        Arc::make_mut(&mut self.namespaced)
            .extend(facts.iter().map(|(name, value)| (namespaced_name(name), value.clone())));
    }

    pub fn as_gathered(&self) -> &Map {
        &self.gathered
    }

    pub fn namespaced(&self) -> Value {
        self.namespaced.clone().into()
    }

    /// A fact as a variable of its own, such as `ansible_os_family`.
    pub fn injected(&self, name: &str, inject_all: bool) -> Option<&Value> {
        self.gathered.get(name).filter(|_| name == "ansible_local" || (inject_all && !is_restricted(name)))
    }
}

fn namespaced_name(name: &Value) -> Value {
    let short = name.as_str().and_then(|name| name.strip_prefix("ansible_")).filter(|short| *short != "local");
    short.map_or_else(|| name.clone(), Value::from)
}

fn is_restricted(name: &str) -> bool {
    let Some(short) = name.strip_prefix("ansible_") else {
        return RESERVED_NAMES.split(' ').any(|reserved| reserved == name);
    };
    let is_host_key = short.starts_with("ssh_host_key_") && short != "ssh_host_key_checking";
    (RESTRICTED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_host_key)
        || RESTRICTED_NAMES.split(' ').any(|restricted| restricted == short)
        || short.ends_with("_interpreter")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_never_becomes_a_connection_variable() {
        let refused = ["ansible_host", "ansible_ssh_common_args", "ansible_become", "ansible_ssh_host_key_checking"];
        let allowed = ["ansible_hostname", "ansible_user_id", "ansible_ssh_host_key_rsa_public", "ansible_local"];
        let mut facts = Facts::default();
        facts.add(&refused.iter().chain(&allowed).map(|name| (*name, 1)).collect());
        assert!(refused.iter().all(|name| facts.injected(name, true).is_none()));
        assert!(allowed.iter().all(|name| facts.injected(name, true).is_some()));
        assert!(facts.namespaced().get("host").is_some() && facts.namespaced().get("ansible_local").is_some());
    }
}
