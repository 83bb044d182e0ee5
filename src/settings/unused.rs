//! Ansible's other settings. Those that only tune its internals are accepted, and the rest are refused when changed.

use super::file::ConfigFile;
use super::origins::{Declaration, Origins, Raw, section_keys};
use super::table::DECLARATIONS;
use super::types::{ToValue, flag, list, number, optional, path, search_path, text};
use crate::compat::ini::SHARED_SECTION;
use crate::data::{Diagnostic, Map, Result, Value, closest};

struct Unused {
    declaration: Declaration,
    read: fn(&Raw) -> Result<Value>,
}

macro_rules! unused {
    ($($parse:expr, $default:literal, $name:ident, $variables:literal, $keys:literal;)*) => {
        &[$(Unused {
            declaration: Declaration { name: stringify!($name), variables: $variables, keys: $keys, default: $default },
            read: |raw| $parse(raw).map(|value| value.to_value()),
        }),*]
    };
}

/// They would change what a run does, so only their defaults are accepted.
const REFUSED: &[Unused] = unused! {
    flag, "true", ALLOW_EMBEDDED_TEMPLATES, "ALLOW_EMBEDDED_TEMPLATES", "allow_embedded_templates";
    flag, "false", BECOME_ALLOW_SAME_USER, "BECOME_ALLOW_SAME_USER", "privilege_escalation.become_allow_same_user";
    flag, "false", ENABLE_TASK_DEBUGGER, "ENABLE_TASK_DEBUGGER", "enable_task_debugger";
    flag, "false", INJECT_INVOCATION, "INJECT_INVOCATION", "inject_invocation";
    flag, "true", INVALID_TASK_ATTRIBUTE_FAILED, "INVALID_TASK_ATTRIBUTE_FAILED", "invalid_task_attribute_failed";
    flag, "false", VERBOSE_TO_STDERR, "VERBOSE_TO_STDERR", "verbose_to_stderr";
    list, "smart", FACTS_MODULES, "FACTS_MODULES", "facts_modules";
    optional(text), "", DEFAULT_MODULE_ARGS, "MODULE_ARGS", "module_args";
    optional(path), "", PLUGIN_FILTERS_CFG, "", "plugin_filters_cfg";
    text, "top", PLAYBOOK_VARS_ROOT, "PLAYBOOK_VARS_ROOT", "playbook_vars_root";
    text, "none", SSH_AGENT, "SSH_AGENT", "connection.ssh_agent";
    text, "ssh", ssh_executable, "SSH_EXECUTABLE", "ssh_connection.ssh_executable";
    text, "", pkcs11_provider, "PKCS11_PROVIDER", "ssh_connection.pkcs11_provider";
    text, "", sudo_chdir, "SUDO_CHDIR", "sudo_become_plugin.chdir";
    text, "root", su_user, "SU_USER", "su_become_plugin.user";
    text, "su", su_executable, "SU_EXE", "su_become_plugin.executable";
    text, "", su_flags, "SU_FLAGS", "su_become_plugin.flags";
    text, "", su_password, "SU_PASS", "su_become_plugin.password";
    flag, "true", display_included_hosts, "DISPLAY_INCLUDED_HOSTS", "display_included_hosts";
    flag, "false", show_per_host_start, "SHOW_PER_HOST_START", "show_per_host_start";
};

/// They change nothing here, but playbooks look them up.
const REMEMBERED: &[Unused] = unused! {
    path, "~/.ansible", ANSIBLE_HOME, "HOME", "home";
    flag, "true", DEPRECATION_WARNINGS, "DEPRECATION_WARNINGS", "deprecation_warnings";
    path, "{home}/tmp", DEFAULT_LOCAL_TMP, "LOCAL_TEMP", "local_tmp";
    flag, "false", ANSIBLE_PIPELINING, "PIPELINING", "pipelining connection.pipelining";
    flag, "false", DEFAULT_KEEP_REMOTE_FILES, "KEEP_REMOTE_FILES", "keep_remote_files";
    flag, "false", DEFAULT_DEBUG, "DEBUG", "debug";
    flag, "true", DEFAULT_JINJA2_NATIVE, "JINJA2_NATIVE", "jinja2_native";
    number::<u64>, "104448", MAX_FILE_SIZE_FOR_DIFF, "MAX_DIFF_SIZE", "max_diff_size";
    text, "green", COLOR_OK, "COLOR_OK", "colors.ok";
    text, "yellow", COLOR_CHANGED, "COLOR_CHANGED", "colors.changed";
    text, "cyan", COLOR_SKIP, "COLOR_SKIP", "colors.skip";
    text, "red", COLOR_ERROR, "COLOR_ERROR", "colors.error";
    search_path, "{home}/plugins/callback:/usr/share/ansible/plugins/callback",
        DEFAULT_CALLBACK_PLUGIN_PATH, "CALLBACK_PLUGINS", "callback_plugins";
    search_path, "{home}/plugins/module_utils:/usr/share/ansible/plugins/module_utils",
        DEFAULT_MODULE_UTILS_PATH, "MODULE_UTILS", "module_utils";
};

/// They tune Ansible's processes, its transfers, its plugin search or the look of its output.
const IGNORED_KEYS: &str = "
    action_warnings admin_users allow_unsafe_lookups allow_world_readable_tmpfiles async_dir become_plugins
    cache_plugins callback_format_pretty callback_result_indentation
    callback_result_yaml_line_width cliconf_plugins collections_on_ansible_version_mismatch common_remote_group
    connection_plugins cow_selection cowpath cowsay_enabled_stencils devel_warning display_traceback
    doc_fragment_plugins docsite_root_url error_on_undefined_vars httpapi_plugins internal_poll_interval
    inventory_plugins log_filter log_verbosity module_compression module_ignore_exts module_strict_utf8_response
    netconf_plugins network_group_modules no_target_syslog nocows null_representation old_plugin_cache_clear pager
    python_module_rlimit_nofile run_vars_plugins strategy_plugins su syslog_facility system_tmpdirs system_warnings
    target_log_info task_debugger_ignore_errors terminal_plugins use_persistent_connections
    validate_action_group_metadata win_async_startup_timeout worker_session_isolation
    connection.ssh_agent_executable connection.ssh_agent_key_lifetime
    inventory.cache inventory.cache_connection inventory.cache_plugin inventory.cache_prefix inventory.cache_timeout
    privilege_escalation.agnostic_become_prompt su_become_plugin.localized_prompts
    ssh_connection.control_path ssh_connection.control_path_dir ssh_connection.password_mechanism
    ssh_connection.pipelining ssh_connection.scp_executable ssh_connection.scp_extra_args
    ssh_connection.sftp_batch_mode ssh_connection.sftp_executable ssh_connection.sftp_extra_args
    ssh_connection.sshpass_prompt ssh_connection.transfer_method ssh_connection.usetty ssh_connection.verbosity";

/// Ansible itself no longer reads them, and says nothing about them.
const RETIRED_KEYS: &str = "
    callback_whitelist collections_paths command_warnings cow_whitelist fact_path gather_subset gather_timeout
    module_lang module_set_locale squash_actions string_conversion_action ssh_connection.scp_if_ssh";

/// Sections of which we know only a few keys, since none of them matters.
const UNCHECKED_SECTIONS: [&str; 2] = ["colors", SHARED_SECTION];

/// The values of the unused settings, by their Ansible names.
pub fn read(origins: &Origins) -> Result<Map> {
    let mut values = Map::new();
    for Unused { declaration, read } in REFUSED {
        let default = read(&origins.default(declaration))?;
        if let Some(given) = origins.given(declaration).filter(|given| !given.text.is_empty())
            && read(&given)? != default
        {
            return Err(given.unsupported().help(format!("remove it; only the default, {}, works", default.repr())));
        }
        values.set(declaration.name, default);
    }
    for Unused { declaration, read } in REMEMBERED {
        values.set(declaration.name, origins.read(declaration, read)?);
    }
    Ok(values)
}

pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    DECLARATIONS.iter().chain(REFUSED.iter().chain(REMEMBERED).map(|unused| &unused.declaration))
}

/// A section that we do not know belongs to some plugin, unless it looks like a misspelling.
pub fn unknown_keys(file: &ConfigFile) -> Vec<Diagnostic> {
    let declared = declarations().flat_map(Declaration::keys);
    let known: Vec<_> = declared.chain(section_keys(IGNORED_KEYS)).chain(section_keys(RETIRED_KEYS)).collect();
    let mut complaints = Vec::new();
    for section in file.ini.sections.iter().filter(|section| !UNCHECKED_SECTIONS.contains(&section.name.as_str())) {
        let name = &section.name;
        let keys: Vec<_> = known.iter().filter(|(home, _)| home == name).map(|&(_, key)| key).collect();
        if keys.is_empty() {
            let meant = closest(name, known.iter().map(|&(home, _)| home)).filter(|_| !name.ends_with("_plugin"));
            let complaint =
                Diagnostic::new(format!("unknown section [{name}] is ignored")).at(file.source.at(section.offset));
            complaints.extend(meant.map(|meant| complaint.help(format!("did you mean [{meant}]?"))));
            continue;
        }
        for entry in section.entries.iter().filter(|entry| !keys.contains(&entry.key.as_str())) {
            let complaint = Diagnostic::new(format!("unknown setting '{}' in [{name}] is ignored", entry.key));
            let complaint = complaint.at(file.source.at(entry.offset));
            complaints.push(match known.iter().find(|&&(_, key)| key == entry.key) {
                Some((home, _)) => complaint.help(format!("it belongs in [{home}]")),
                None => complaint.suggest(&entry.key, keys.iter().copied()),
            });
        }
    }
    complaints
}
