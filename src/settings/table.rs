//! Every setting that has an effect, declared once.

use std::path::PathBuf;

use super::origins::{Declaration, Origins};
use super::types::*;
use crate::data::yaml::DuplicateKeys;
use crate::data::{Map, Result};

macro_rules! settings {
    ($($(#[$doc:meta])* $field:ident: $type:ty = $parse:expr, $default:literal,
        $name:ident, $variables:literal, $keys:literal;)*) => {
        #[derive(Clone)]
        pub struct Settings {
            /// The `ansible.cfg` that was read.
            pub config_file: Option<PathBuf>,
            $($(#[$doc])* pub $field: $type,)*
            /// Settings without an effect, kept for the `config` lookup.
            pub(super) unused: Map,
        }

        pub const DECLARATIONS: &[Declaration] =
            &[$(Declaration { name: stringify!($name), variables: $variables, keys: $keys, default: $default }),*];

        impl Settings {
            pub(super) fn read(origins: &Origins, unused: Map) -> Result<Settings> {
                let mut declarations = DECLARATIONS.iter();
                Ok(Settings {
                    config_file: origins.file.map(|file| file.source.path().into()),
                    $($field: origins.read(declarations.next().expect("each field has one"), $parse)?,)*
                    unused,
                })
            }

            pub(super) fn used_as_map(&self) -> Map {
                Map::from_iter([$((stringify!($name), self.$field.to_value())),*])
            }
        }
    };
}

// field: type = reader, default, Ansible's name, environment variables, keys in the file (see `Declaration`).
settings! {
    // Connecting
    transport: String = text, "ssh", DEFAULT_TRANSPORT, "TRANSPORT", "transport";
    remote_user: Option<String> = optional(text), "", DEFAULT_REMOTE_USER, "REMOTE_USER", "remote_user";
    remote_port: Option<u16> = optional(number), "", DEFAULT_REMOTE_PORT, "REMOTE_PORT", "remote_port";
    private_key_file: Option<PathBuf> = optional(path), "",
        DEFAULT_PRIVATE_KEY_FILE, "PRIVATE_KEY_FILE", "private_key_file";
    /// The text of a key.
    private_key: Option<String> = optional(text), "", private_key, "PRIVATE_KEY", "";
    private_key_passphrase: Option<String> = optional(text), "", private_key_passphrase, "PRIVATE_KEY_PASSPHRASE", "";
    /// In seconds.
    timeout: u64 = number, "10", DEFAULT_TIMEOUT, "TIMEOUT SSH_TIMEOUT", "timeout ssh_connection.timeout";
    host_key_checking: bool = flag, "true", HOST_KEY_CHECKING,
        "HOST_KEY_CHECKING SSH_HOST_KEY_CHECKING", "host_key_checking ssh_connection.host_key_checking";
    /// Empty by default: Ansible's own default only sets up OpenSSH's connection sharing and compression.
    ssh_args: String = text, "", ssh_args, "SSH_ARGS", "ssh_connection.ssh_args";
    ssh_common_args: String = text, "", ssh_common_args, "SSH_COMMON_ARGS", "ssh_connection.ssh_common_args";
    ssh_extra_args: String = text, "", ssh_extra_args, "SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args";
    ssh_retries: u32 = number, "0", reconnection_retries, "SSH_RETRIES", "connection.retries ssh_connection.retries";
    ask_pass: bool = flag, "false", DEFAULT_ASK_PASS, "ASK_PASS", "ask_pass";
    connection_password_file: Option<PathBuf> = optional(path), "",
        CONNECTION_PASSWORD_FILE, "CONNECTION_PASSWORD_FILE", "connection_password_file";

    // Becoming another user
    become_enabled: bool = flag, "false", DEFAULT_BECOME, "BECOME", "privilege_escalation.become";
    become_method: String = text, "sudo", DEFAULT_BECOME_METHOD, "BECOME_METHOD", "privilege_escalation.become_method";
    become_user: String = text, "root",
        DEFAULT_BECOME_USER, "BECOME_USER SUDO_USER", "privilege_escalation.become_user sudo_become_plugin.user";
    become_exe: Option<String> = optional(text), "",
        DEFAULT_BECOME_EXE, "BECOME_EXE SUDO_EXE", "privilege_escalation.become_exe sudo_become_plugin.executable";
    become_flags: Option<String> = optional(text), "",
        DEFAULT_BECOME_FLAGS, "BECOME_FLAGS SUDO_FLAGS", "privilege_escalation.become_flags sudo_become_plugin.flags";
    become_password: Option<String> = optional(text), "",
        become_pass, "BECOME_PASS SUDO_PASS", "sudo_become_plugin.password";
    become_ask_pass: bool = flag, "false",
        DEFAULT_BECOME_ASK_PASS, "BECOME_ASK_PASS", "privilege_escalation.become_ask_pass";
    become_password_file: Option<PathBuf> = optional(path), "",
        BECOME_PASSWORD_FILE, "BECOME_PASSWORD_FILE", "become_password_file";

    // Running
    forks: usize = positive, "5", DEFAULT_FORKS, "FORKS", "forks";
    strategy: String = text, "linear", DEFAULT_STRATEGY, "STRATEGY", "strategy";
    force_handlers: bool = flag, "false", DEFAULT_FORCE_HANDLERS, "FORCE_HANDLERS", "force_handlers";
    any_errors_fatal: bool = flag, "false", ANY_ERRORS_FATAL, "ANY_ERRORS_FATAL", "any_errors_fatal";
    error_on_missing_handler: bool = flag, "true",
        ERROR_ON_MISSING_HANDLER, "ERROR_ON_MISSING_HANDLER", "error_on_missing_handler";
    /// In seconds; 0 is no limit.
    task_timeout: u64 = number, "0", TASK_TIMEOUT, "TASK_TIMEOUT", "task_timeout";
    poll_interval: u64 = number, "15", DEFAULT_POLL_INTERVAL, "POLL_INTERVAL", "poll_interval";
    tags_run: Vec<String> = list, "", TAGS_RUN, "RUN_TAGS", "tags.run";
    tags_skip: Vec<String> = list, "", TAGS_SKIP, "SKIP_TAGS", "tags.skip";
    executable: String = text, "/bin/sh", DEFAULT_EXECUTABLE, "EXECUTABLE", "executable";
    module_name: String = text, "command", DEFAULT_MODULE_NAME, "", "module_name";
    retry_files_enabled: bool = flag, "false", RETRY_FILES_ENABLED, "RETRY_FILES_ENABLED", "retry_files_enabled";
    retry_files_save_path: Option<PathBuf> = optional(path), "",
        RETRY_FILES_SAVE_PATH, "RETRY_FILES_SAVE_PATH", "retry_files_save_path";

    // Finding content
    playbook_dir: Option<PathBuf> = optional(path), "", PLAYBOOK_DIR, "PLAYBOOK_DIR", "playbook_dir";
    roles_path: Vec<PathBuf> = search_path, "{home}/roles:/usr/share/ansible/roles:/etc/ansible/roles",
        DEFAULT_ROLES_PATH, "ROLES_PATH", "roles_path";
    collections_path: Vec<PathBuf> = search_path, "{home}/collections:/usr/share/ansible/collections",
        COLLECTIONS_PATHS, "COLLECTIONS_PATH", "collections_path";
    collections_scan_sys_path: bool = flag, "true",
        COLLECTIONS_SCAN_SYS_PATH, "COLLECTIONS_SCAN_SYS_PATH", "collections_scan_sys_path";
    library: Vec<PathBuf> = search_path, "{home}/plugins/modules:/usr/share/ansible/plugins/modules",
        DEFAULT_MODULE_PATH, "LIBRARY", "library";
    vars_plugins: Vec<PathBuf> = search_path, "{home}/plugins/vars:/usr/share/ansible/plugins/vars",
        DEFAULT_VARS_PLUGIN_PATH, "VARS_PLUGINS", "vars_plugins";

    // Python
    action_plugins: Vec<PathBuf> = search_path, "{home}/plugins/action:/usr/share/ansible/plugins/action",
        DEFAULT_ACTION_PLUGIN_PATH, "ACTION_PLUGINS", "action_plugins";
    filter_plugins: Vec<PathBuf> = search_path, "{home}/plugins/filter:/usr/share/ansible/plugins/filter",
        DEFAULT_FILTER_PLUGIN_PATH, "FILTER_PLUGINS", "filter_plugins";
    lookup_plugins: Vec<PathBuf> = search_path, "{home}/plugins/lookup:/usr/share/ansible/plugins/lookup",
        DEFAULT_LOOKUP_PLUGIN_PATH, "LOOKUP_PLUGINS", "lookup_plugins";
    test_plugins: Vec<PathBuf> = search_path, "{home}/plugins/test:/usr/share/ansible/plugins/test",
        DEFAULT_TEST_PLUGIN_PATH, "TEST_PLUGINS", "test_plugins";
    remote_tmp: String = text, "~/.ansible/tmp", remote_tmp, "REMOTE_TEMP REMOTE_TMP", "remote_tmp";
    interpreter_python: String = text, "auto", INTERPRETER_PYTHON, "PYTHON_INTERPRETER", "interpreter_python";

    // Variables, facts and templates
    hash_behaviour: HashBehaviour = choice, "replace", DEFAULT_HASH_BEHAVIOUR, "HASH_BEHAVIOUR", "hash_behaviour";
    /// When it is not set, only `include_role` keeps a role's variables private.
    private_role_vars: Option<bool> = optional(flag), "", DEFAULT_PRIVATE_ROLE_VARS, "PRIVATE_ROLE_VARS", "private_role_vars";
    precedence: Vec<VariableSource> = choices,
        "all_inventory, groups_inventory, all_plugins_inventory, all_plugins_play, groups_plugins_inventory, \
         groups_plugins_play", VARIABLE_PRECEDENCE, "PRECEDENCE", "precedence";
    vars_plugins_enabled: Vec<String> = list, "host_group_vars",
        VARIABLE_PLUGINS_ENABLED, "VARS_ENABLED", "vars_plugins_enabled";
    yaml_valid_extensions: Vec<String> = list, ".yml, .yaml, .json", YAML_FILENAME_EXTENSIONS,
        "YAML_FILENAME_EXT INVENTORY_PLUGIN_EXTS", "yaml_valid_extensions inventory_plugin_yaml.yaml_valid_extensions";
    duplicate_dict_key: DuplicateKeys = choice, "warn",
        DUPLICATE_YAML_DICT_KEY, "DUPLICATE_YAML_DICT_KEY", "duplicate_dict_key";
    gathering: Gathering = choice, "implicit", DEFAULT_GATHERING, "GATHERING", "gathering";
    inject_facts_as_vars: bool = flag, "true", INJECT_FACTS_AS_VARS, "INJECT_FACT_VARS", "inject_facts_as_vars";
    fact_caching: FactCaching = choice, "memory", CACHE_PLUGIN, "CACHE_PLUGIN", "fact_caching";
    fact_caching_connection: Option<PathBuf> = optional(path), "",
        CACHE_PLUGIN_CONNECTION, "CACHE_PLUGIN_CONNECTION", "fact_caching_connection";
    fact_caching_prefix: String = text, "", CACHE_PLUGIN_PREFIX, "CACHE_PLUGIN_PREFIX", "fact_caching_prefix";
    /// In seconds; 0 is for ever.
    fact_caching_timeout: u64 = number, "86400", CACHE_PLUGIN_TIMEOUT, "CACHE_PLUGIN_TIMEOUT", "fact_caching_timeout";
    allow_broken_conditionals: bool = flag, "false",
        ALLOW_BROKEN_CONDITIONALS, "ALLOW_BROKEN_CONDITIONALS", "allow_broken_conditionals";
    ansible_managed: Option<String> = optional(text), "", DEFAULT_MANAGED_STR, "", "ansible_managed";
    jinja2_extensions: Vec<String> = list, "", DEFAULT_JINJA2_EXTENSIONS, "JINJA2_EXTENSIONS", "jinja2_extensions";

    // Inventory
    inventory: Vec<String> = path_list, "/etc/ansible/hosts", DEFAULT_HOST_LIST, "INVENTORY", "inventory";
    inventory_plugins_enabled: Vec<String> = list, "host_list, script, auto, yaml, ini, toml",
        INVENTORY_ENABLED, "INVENTORY_ENABLED", "inventory.enable_plugins";
    inventory_ignore_extensions: Vec<String> = list,
        ".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .orig, .cfg, .retry",
        INVENTORY_IGNORE_EXTS, "INVENTORY_IGNORE", "inventory_ignore_extensions inventory.ignore_extensions";
    inventory_ignore_patterns: Vec<String> = list, "",
        INVENTORY_IGNORE_PATTERNS, "INVENTORY_IGNORE_REGEX", "inventory_ignore_patterns inventory.ignore_patterns";
    inventory_unparsed_warning: bool = flag, "true",
        INVENTORY_UNPARSED_WARNING, "INVENTORY_UNPARSED_WARNING", "inventory.inventory_unparsed_warning";
    unparsed_is_failed: bool = flag, "false",
        INVENTORY_UNPARSED_IS_FAILED, "INVENTORY_UNPARSED_FAILED", "inventory.unparsed_is_failed";
    any_unparsed_is_failed: bool = flag, "false",
        INVENTORY_ANY_UNPARSED_IS_FAILED, "INVENTORY_ANY_UNPARSED_IS_FAILED", "inventory.any_unparsed_is_failed";
    inventory_export: bool = flag, "false", INVENTORY_EXPORT, "INVENTORY_EXPORT", "inventory.export";
    use_extra_vars: bool = flag, "false",
        use_extra_vars, "INVENTORY_USE_EXTRA_VARS", "inventory_plugins.use_extra_vars";
    always_show_stderr: bool = flag, "true",
        always_show_stderr, "INVENTORY_PLUGIN_SCRIPT_STDERR", "inventory_plugin_script.always_show_stderr";
    force_valid_group_names: GroupNames = choice, "never",
        TRANSFORM_INVALID_GROUP_CHARS, "TRANSFORM_INVALID_GROUP_CHARS", "force_valid_group_names";
    host_pattern_mismatch: PatternMismatch = choice, "warning",
        HOST_PATTERN_MISMATCH, "HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch";
    localhost_warning: bool = flag, "true", LOCALHOST_WARNING, "LOCALHOST_WARNING", "localhost_warning";

    // Vault
    ask_vault_pass: bool = flag, "false", DEFAULT_ASK_VAULT_PASS, "ASK_VAULT_PASS", "ask_vault_pass";
    vault_password_file: Option<PathBuf> = optional(path), "",
        DEFAULT_VAULT_PASSWORD_FILE, "VAULT_PASSWORD_FILE", "vault_password_file";
    vault_identity_list: Vec<String> = list, "",
        DEFAULT_VAULT_IDENTITY_LIST, "VAULT_IDENTITY_LIST", "vault_identity_list";
    vault_identity: String = text, "default", DEFAULT_VAULT_IDENTITY, "VAULT_IDENTITY", "vault_identity";
    vault_id_match: bool = flag, "false", DEFAULT_VAULT_ID_MATCH, "VAULT_ID_MATCH", "vault_id_match";
    vault_encrypt_identity: Option<String> = optional(text), "",
        DEFAULT_VAULT_ENCRYPT_IDENTITY, "VAULT_ENCRYPT_IDENTITY", "vault_encrypt_identity";
    vault_encrypt_salt: Option<String> = optional(text), "",
        VAULT_ENCRYPT_SALT, "VAULT_ENCRYPT_SALT", "vault_encrypt_salt";
    editor: String = text, "vi", EDITOR, "EDITOR $EDITOR", "editor";

    // Output
    verbosity: u8 = number, "0", DEFAULT_VERBOSITY, "VERBOSITY", "verbosity";
    bin_ansible_callbacks: bool = flag, "false", DEFAULT_LOAD_CALLBACK_PLUGINS, "LOAD_CALLBACK_PLUGINS", "bin_ansible_callbacks";
    stdout_callback: String = text, "default", DEFAULT_STDOUT_CALLBACK, "STDOUT_CALLBACK", "stdout_callback";
    callbacks_enabled: Vec<String> = list, "", CALLBACKS_ENABLED, "CALLBACKS_ENABLED", "callbacks_enabled";
    result_format: ResultFormat = choice, "json", result_format, "CALLBACK_RESULT_FORMAT", "callback_result_format";
    no_log: bool = flag, "false", DEFAULT_NO_LOG, "NO_LOG", "no_log";
    log_path: Option<PathBuf> = optional(path), "", DEFAULT_LOG_PATH, "LOG_PATH", "log_path";
    force_color: bool = flag, "false", ANSIBLE_FORCE_COLOR, "FORCE_COLOR", "force_color";
    nocolor: bool = flag, "false", ANSIBLE_NOCOLOR, "NOCOLOR $NO_COLOR", "nocolor";
    diff_always: bool = flag, "false", DIFF_ALWAYS, "DIFF_ALWAYS", "diff.always";
    diff_context: usize = number, "3", DIFF_CONTEXT, "DIFF_CONTEXT", "diff.context";
    display_skipped_hosts: bool = flag, "true", DISPLAY_SKIPPED_HOSTS, "DISPLAY_SKIPPED_HOSTS", "display_skipped_hosts";
    display_ok_hosts: bool = flag, "true", display_ok_hosts, "DISPLAY_OK_HOSTS", "display_ok_hosts";
    display_failed_stderr: bool = flag, "false",
        display_failed_stderr, "DISPLAY_FAILED_STDERR", "display_failed_stderr";
    display_args_to_stdout: bool = flag, "false",
        DISPLAY_ARGS_TO_STDOUT, "DISPLAY_ARGS_TO_STDOUT", "display_args_to_stdout";
    show_custom_stats: bool = flag, "false", SHOW_CUSTOM_STATS, "SHOW_CUSTOM_STATS", "show_custom_stats";
    show_task_path_on_failure: bool = flag, "false",
        show_task_path_on_failure, "SHOW_TASK_PATH_ON_FAILURE", "show_task_path_on_failure";
    check_mode_markers: bool = flag, "false", check_mode_markers, "CHECK_MODE_MARKERS", "check_mode_markers";
}
