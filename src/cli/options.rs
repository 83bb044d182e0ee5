//! The groups of flags that several commands share, and what they mean for the settings.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use clap::{ArgAction, Args};

use super::exit::{Exit, Failure};
use crate::data::vault::{Keyring, PasswordSources};
use crate::data::{Diagnostic, Loader, Map, Result, Source, Value, path};
use crate::inventory::Inventory;
use crate::playbook::parse_key_values;
use crate::report::{ask_password, console};
use crate::settings::Settings;
use crate::template::{self, Templar};
use crate::transport::Password;
use crate::vars::ANSIBLE_VERSION;

/// `runbook`, or the name of the link that it was started through.
pub static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_name().unwrap_or_default().to_string_lossy().into()
});

/// Tools that drive Ansible take the first number that they find, so under its names that one is Ansible's.
pub static VERSION: LazyLock<String> =
    LazyLock::new(|| match (PROGRAM.starts_with("ansible"), env!("CARGO_PKG_VERSION")) {
        (true, own) => format!("[core {ANSIBLE_VERSION}] (runbook {own})"),
        (false, own) => format!("{own} (follows ansible-core {ANSIBLE_VERSION})"),
    });

#[derive(Args)]
pub struct OutputOptions {
    /// Show more; repeat for more still
    #[arg(short, long, action = ArgAction::Count, global = true)]
    verbose: u8,
}

impl OutputOptions {
    /// Reads the settings, and sets up printing by them.
    pub fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = Settings::load().map_err(|error| Failure(Exit::BadOptions, error))?;
        settings.verbosity = settings.verbosity.saturating_add(self.verbose);
        console::configure(&settings);
        Ok(settings)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Vault")]
pub struct VaultOptions {
    /// A vault password's source, as [ID@]FILE or [ID@]prompt
    #[arg(long = "vault-id", value_name = "ID")]
    pub ids: Vec<String>,
    /// A file or script that gives a vault password
    #[arg(long = "vault-password-file", visible_alias = "vault-pass-file", value_name = "FILE")]
    pub password_files: Vec<String>,
    /// Ask for the vault password
    #[arg(short = 'J', long = "ask-vault-password", visible_alias = "ask-vault-pass")]
    pub ask: bool,
}

impl VaultOptions {
    pub fn sources(&self, settings: &Settings) -> PasswordSources {
        settings.vault_sources(&self.ids, &self.password_files, self.ask)
    }

    /// The templar, whose loader holds the vault passwords.
    pub fn templar(&self, settings: &Settings) -> Result<Rc<Templar>> {
        let keyring = Keyring::collect(&self.sources(settings), &ask_password)?;
        let options = template::Options {
            allow_broken_conditionals: settings.allow_broken_conditionals,
            ansible_managed: settings.ansible_managed.clone(),
            jinja2_extensions: settings.jinja2_extensions.clone(),
            config: settings.as_map(),
            ..template::Options::default()
        };
        Ok(Rc::new(Templar::new(Rc::new(Loader::new(keyring).on_duplicate_keys(settings.duplicate_dict_key)), options)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Hosts and variables")]
pub struct InventoryOptions {
    /// An inventory file, folder or script, or a list of hosts with commas
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    inventory: Vec<String>,
    /// Use only the hosts that this pattern selects
    #[arg(short, long, value_name = "PATTERN")]
    pub limit: Option<String>,
    /// Variables that outrank all others, as key=value, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS", allow_hyphen_values = true)]
    extra_vars: Vec<String>,
    /// Forget the cached facts of every host in the inventory
    #[arg(long)]
    pub flush_cache: bool,
}

impl InventoryOptions {
    pub fn sources(&self, settings: &Settings) -> Vec<String> {
        let absolute = |source: &String| {
            if source.contains(',') { source.clone() } else { path::absolute(source).display().to_string() }
        };
        if self.inventory.is_empty() {
            settings.inventory.clone()
        } else {
            self.inventory.iter().map(absolute).collect()
        }
    }

    /// The inventory within `--limit`, and the extra variables.
    pub fn load(&self, templar: &Templar, settings: &Settings) -> Result<(Inventory, Arc<Map>), Failure> {
        let extra_vars = Arc::new(self.extra_vars(templar.loader(), settings)?);
        let mut inventory = Inventory::load(&self.sources(settings), extra_vars.clone(), templar, settings)?;
        self.limit.iter().try_for_each(|limit| inventory.limit_to(limit))?;
        Ok((inventory, extra_vars))
    }

    /// Whether variables are on the command line itself, which may then hold a secret.
    pub fn has_inline_vars(&self) -> bool {
        self.extra_vars.iter().any(|text| !text.starts_with('@'))
    }

    /// All that decides which hosts and variables a run has.
    pub fn identity(&self, settings: &Settings) -> String {
        format!("{:?}", (self.sources(settings), &self.limit, &self.extra_vars))
    }

    fn extra_vars(&self, loader: &Loader, settings: &Settings) -> Result<Map, Failure> {
        let mut vars = Map::new();
        for text in self.extra_vars.iter().filter(|text| !text.is_empty()) {
            let given = read_extra_vars(text, loader)?;
            let complaint = || Failure(Exit::BadOptions, given.error("extra variables must make a dictionary"));
            settings.hash_behaviour.combine(&mut vars, given.as_map().ok_or_else(complaint)?);
        }
        Ok(vars)
    }
}

fn read_extra_vars(text: &str, loader: &Loader) -> Result<Value, Failure> {
    let bad = |error: Diagnostic| Failure(Exit::BadOptions, error);
    if let Some(file) = text.strip_prefix('@').map(path::absolute) {
        return loader.parse(loader.read_source(&file)?).map_err(Failure::unparsable);
    }
    let source = Source::register("<extra vars>", text.into(), false);
    if text.starts_with(['{', '[']) {
        return loader.parse(source).map_err(Failure::unparsable);
    }
    match parse_key_values(&Value::trusted(text, None), false).map_err(Failure::unparsable)? {
        _ if text.starts_with(['/', '.']) => {
            Err(bad(Diagnostic::new(format!("Please prepend extra_vars filename '{text}' with '@'"))))
        }
        (vars, rest) => {
            if rest.is_some() {
                crate::data::warn(
                    Diagnostic::new("some words after -e set nothing")
                        .help("write key=value, with quotes around a value that has blanks, or @FILE"),
                );
            }
            Ok(vars.into())
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Connecting")]
pub struct ConnectionOptions {
    /// Log in as this user
    #[arg(short, long)]
    user: Option<String>,
    /// ssh or local
    #[arg(short, long)]
    connection: Option<String>,
    /// Log in with this key
    #[arg(long, visible_alias = "key-file", value_name = "FILE")]
    private_key: Option<String>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    /// A file or script that gives the login password
    #[arg(long, visible_alias = "conn-pass-file", value_name = "FILE", conflicts_with = "ask_pass")]
    connection_password_file: Option<PathBuf>,
    /// How long to wait for a connection
    #[arg(short = 'T', long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Options as for ssh, such as -o ProxyJump=bastion
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_common_args: Option<String>,
    /// More options as for ssh
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    ssh_extra_args: Option<String>,
    /// Accepted for Ansible's sake; files travel over the one connection, without scp or sftp
    #[arg(long, alias = "sftp-extra-args", value_name = "ARGS", allow_hyphen_values = true)]
    scp_extra_args: Option<String>,
    /// Run tasks as another user
    #[arg(short, long = "become", help_heading = "Becoming another user")]
    become_enabled: bool,
    /// sudo, su or doas
    #[arg(long, value_name = "METHOD", help_heading = "Becoming another user")]
    become_method: Option<String>,
    /// The user to become, if not root
    #[arg(long, value_name = "USER", help_heading = "Becoming another user")]
    become_user: Option<String>,
    /// Ask for the password to become with
    #[arg(short = 'K', long, help_heading = "Becoming another user")]
    ask_become_pass: bool,
    /// A file or script that gives that password
    #[arg(
        long,
        visible_alias = "become-pass-file",
        value_name = "FILE",
        conflicts_with = "ask_become_pass",
        help_heading = "Becoming another user"
    )]
    become_password_file: Option<PathBuf>,
}

impl ConnectionOptions {
    pub fn apply(&self, settings: &mut Settings) {
        fn set<T: Clone + Into<U>, U>(setting: &mut U, given: &Option<T>) {
            if let Some(given) = given {
                *setting = given.clone().into();
            }
        }
        set(&mut settings.remote_user, &self.user);
        set(&mut settings.transport, &self.connection);
        set(&mut settings.private_key_file, &self.private_key.as_deref().map(path::absolute));
        set(&mut settings.connection_password_file, &self.connection_password_file);
        set(&mut settings.timeout, &self.timeout);
        set(&mut settings.ssh_common_args, &self.ssh_common_args);
        set(&mut settings.ssh_extra_args, &self.ssh_extra_args);
        set(&mut settings.become_method, &self.become_method);
        set(&mut settings.become_user, &self.become_user);
        set(&mut settings.become_password_file, &self.become_password_file);
        settings.ask_pass |= self.ask_pass;
        settings.become_enabled |= self.become_enabled;
        settings.become_ask_pass |= self.ask_become_pass;
    }
}

/// The login password and the one to become with.
pub fn passwords(settings: &Settings) -> Result<(Option<Password>, Option<Password>)> {
    let obtain = |ask: bool, prompt: &str, file: &Option<PathBuf>| -> Result<_> {
        let text = if ask { Some(ask_password(prompt)?) } else { file.as_deref().map(read_password).transpose()? };
        Ok(text.filter(|text| !text.is_empty()))
    };
    let login = obtain(settings.ask_pass, "SSH password: ", &settings.connection_password_file)?;
    let prompt = if settings.ask_pass { "BECOME password[defaults to SSH password]: " } else { "BECOME password: " };
    let escalation = obtain(settings.become_ask_pass, prompt, &settings.become_password_file)?;
    let same_as_login = login.clone().filter(|_| settings.ask_pass && settings.become_ask_pass);
    Ok((login.map(Password::new), escalation.or(same_as_login).or(settings.become_password.clone()).map(Password::new)))
}

/// `-` is standard input, and an executable file is run.
fn read_password(file: &Path) -> Result<String> {
    let read = || -> std::io::Result<Vec<u8>> {
        if file.file_name().is_some_and(|name| name == "-") {
            return std::io::read_to_string(std::io::stdin()).map(String::into_bytes);
        }
        if !file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0) {
            return std::fs::read(file);
        }
        let output =
            std::process::Command::new(std::path::absolute(file)?).stderr(std::process::Stdio::inherit()).output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(std::io::Error::other(output.status.to_string())) }
    };
    let bytes =
        read().map_err(|error| Diagnostic::new(format!("cannot get a password from {}: {error}", file.display())))?;
    let password = String::from_utf8_lossy(&bytes).trim_matches(['\r', '\n']).to_owned();
    Some(password)
        .filter(|password| !password.is_empty())
        .ok_or_else(|| Diagnostic::new(format!("{} gave an empty password", file.display())))
}
