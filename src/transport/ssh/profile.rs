//! Everything about one login, typed, with OpenSSH's defaults filled in and its tokens expanded.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use russh::{MethodKind, Preferred};

use super::account::{ACCOUNT, expand_tilde};
use super::arguments::is_inert;
use super::error::{ConnectError, Result};
use super::options::{Options, Setting};
use super::socks::Socks5;
use super::{algorithms, pattern};
use crate::transport::{Password, SshLogin};

const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEPALIVE_MISSES: usize = 3;

pub struct Profile {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub family: Family,
    pub proxy: Proxy,
    pub timeout: Duration,
    pub attempts: u32,
    pub keepalive_interval: Duration,
    pub keepalive_misses: usize,
    pub algorithms: Preferred,
    pub host_keys: HostKeyRules,
    pub credentials: Credentials,
    pub forwarded_agent: Option<PathBuf>,
    pub environment: Vec<(String, String)>,
    /// Never ask the user.
    pub batch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Any,
    V4,
    V6,
}

#[derive(Debug, PartialEq)]
pub enum Proxy {
    None,
    Jump(String),
    Command(String),
    Socks5(Socks5),
}

pub struct HostKeyRules {
    pub strictness: Strictness,
    pub alias: Option<String>,
    /// New keys go into the first.
    pub user_files: Vec<PathBuf>,
    pub global_files: Vec<PathBuf>,
    pub hash_names: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strictness {
    Yes,
    Ask,
    AcceptNew,
    No,
}

#[derive(Default)]
pub struct Credentials {
    pub methods: Vec<MethodKind>,
    pub gssapi: bool,
    /// Empty when the default identities apply.
    pub identity_files: Vec<PathBuf>,
    pub certificate_files: Vec<PathBuf>,
    pub identities_only: bool,
    pub agent: Option<PathBuf>,
    pub password: Option<Password>,
    pub key_text: Option<Password>,
    pub passphrase: Option<Password>,
}

impl Profile {
    pub fn new(alias: &str, options: &Options, default_timeout: Duration) -> Result<Profile> {
        if let Some(Setting { keyword, .. }) = options.not_understood() {
            return Err(ConnectError::needs_system_ssh(format!("the option `{keyword}`")));
        }
        let tokens = Tokens::new(alias, options)?;
        let credentials = credentials(options, &tokens)?;
        Ok(Profile {
            family: options.parsed("addressfamily", "any, inet or inet6", family)?.unwrap_or(Family::Any),
            proxy: proxy(options, &tokens)?,
            timeout: interval(options, "connecttimeout")?.unwrap_or(default_timeout),
            attempts: options.parsed("connectionattempts", "a number", |word| word.parse().ok())?.unwrap_or(1),
            keepalive_interval: interval(options, "serveraliveinterval")?.unwrap_or(KEEPALIVE_INTERVAL),
            keepalive_misses: options
                .parsed("serveralivecountmax", "a number", |word| word.parse().ok())?
                .unwrap_or(KEEPALIVE_MISSES),
            algorithms: algorithms::preferred(options)?,
            host_keys: host_key_rules(options, &tokens)?,
            forwarded_agent: match options.first("forwardagent") {
                Some(setting) if setting.is_off() => None,
                Some(_) if options.flag("forwardagent", false).is_ok() => credentials.agent.clone(),
                Some(setting) => socket(setting, &tokens)?,
                None => None,
            },
            credentials,
            environment: environment(options)?,
            batch: options.flag("batchmode", false)?,
            host: tokens.host,
            port: tokens.port,
            user: tokens.user,
        })
    }

    pub fn use_socks5(&mut self, proxy: &Socks5) -> Result<()> {
        if self.proxy != Proxy::None {
            return Err(ConnectError::refused("ansible_ssh_socks5 cannot be combined with ProxyJump or ProxyCommand"));
        }
        self.proxy = Proxy::Socks5(proxy.clone());
        Ok(())
    }

    pub fn add_secrets(&mut self, login: &SshLogin) {
        self.credentials.password = login.password.clone();
        self.credentials.key_text = login.private_key.clone();
        self.credentials.passphrase = login.private_key_passphrase.clone();
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} port {}", self.host, self.port)
    }
}

fn family(word: &str) -> Option<Family> {
    [("any", Family::Any), ("inet", Family::V4), ("inet6", Family::V6)]
        .into_iter()
        .find(|known| known.0 == word)
        .map(|known| known.1)
}

/// A time such as `30` or `1m30s`. Zero leaves the choice to us.
fn interval(options: &Options, keyword: &str) -> Result<Option<Duration>> {
    let part = |part: &str| {
        let number = part.trim_end_matches(char::is_alphabetic);
        let units = [("", 1), ("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("w", 604_800)];
        let (_, seconds) = units.into_iter().find(|unit| unit.0 == &part[number.len()..])?;
        Some(u64::from(number.parse::<u32>().ok()?) * seconds)
    };
    let read =
        |word: &str| if word == "none" { Some(0) } else { word.split_inclusive(char::is_alphabetic).map(part).sum() };
    Ok(options.parsed(keyword, "a number of seconds", read)?.filter(|&seconds| seconds > 0).map(Duration::from_secs))
}

fn proxy(options: &Options, tokens: &Tokens) -> Result<Proxy> {
    match options.0.iter().find(|setting| ["proxyjump", "proxycommand"].contains(&setting.keyword.as_str())) {
        None => Ok(Proxy::None),
        Some(setting) if setting.is_off() => Ok(Proxy::None),
        Some(setting) if setting.keyword == "proxyjump" => Ok(Proxy::Jump(tokens.expand(&setting.word()?)?)),
        Some(setting) if !is_inert(&tokens.user) && setting.value.contains("%r") => {
            Err(setting.invalid(&format!("a shell would misread the user name {:?}", tokens.user)))
        }
        Some(setting) => Ok(Proxy::Command(tokens.expand(&setting.value)?)),
    }
}

fn host_key_rules(options: &Options, tokens: &Tokens) -> Result<HostKeyRules> {
    let strictness = |word: &str| match word {
        "yes" | "true" => Some(Strictness::Yes),
        "ask" => Some(Strictness::Ask),
        "accept-new" => Some(Strictness::AcceptNew),
        "no" | "false" | "off" => Some(Strictness::No),
        _ => None,
    };
    let files = |keyword, default: &str| match options.first(keyword) {
        Some(setting) if setting.is_off() => Ok(Vec::new()),
        Some(setting) => setting.words()?.iter().map(|path| tokens.path(path)).collect(),
        None => Ok(vec![expand_tilde(default), expand_tilde(&format!("{default}2"))]),
    };
    Ok(HostKeyRules {
        strictness: options
            .parsed("stricthostkeychecking", "yes, ask, accept-new or no", strictness)?
            .unwrap_or(Strictness::Ask),
        alias: options.word("hostkeyalias")?,
        user_files: files("userknownhostsfile", "~/.ssh/known_hosts")?,
        global_files: files("globalknownhostsfile", "/etc/ssh/ssh_known_hosts")?,
        hash_names: options.flag("hashknownhosts", false)?,
    })
}

fn credentials(options: &Options, tokens: &Tokens) -> Result<Credentials> {
    let order = options.word("preferredauthentications")?;
    let order = order.as_deref().unwrap_or("gssapi-with-mic,publickey,password,keyboard-interactive");
    let mut credentials = Credentials::default();
    for method in order.split(',').filter_map(|name| name.parse().ok()) {
        let enabled = match method {
            MethodKind::PublicKey => !options.first("pubkeyauthentication").is_some_and(Setting::is_off),
            MethodKind::Password => options.flag("passwordauthentication", true)?,
            MethodKind::KeyboardInteractive => options.flag("kbdinteractiveauthentication", true)?,
            _ => false,
        };
        credentials.methods.extend(enabled.then_some(method));
        credentials.gssapi |= method == MethodKind::GssapiWithMic && options.flag("gssapiauthentication", false)?;
    }
    let paths = |keyword| options.all(keyword).map(|setting| tokens.path(&setting.word()?)).collect::<Result<_>>();
    Ok(Credentials {
        identity_files: paths("identityfile")?,
        certificate_files: paths("certificatefile")?,
        identities_only: options.flag("identitiesonly", false)?,
        agent: socket(options.first("identityagent").unwrap_or(&Setting::new("", "SSH_AUTH_SOCK")), tokens)?,
        ..credentials
    })
}

/// An agent's socket: a path, or the variable that holds one.
fn socket(setting: &Setting, tokens: &Tokens) -> Result<Option<PathBuf>> {
    Ok(match setting.word()?.as_str() {
        "none" => None,
        name if name == "SSH_AUTH_SOCK" || name.starts_with('$') && !name.starts_with("${") => {
            std::env::var_os(name.trim_start_matches('$')).filter(|path| !path.is_empty()).map(Into::into)
        }
        path => Some(tokens.path(path)?),
    })
}

fn environment(options: &Options) -> Result<Vec<(String, String)>> {
    let mut patterns: Vec<String> = Vec::new();
    for setting in options.all("sendenv") {
        for word in setting.words()? {
            match word.strip_prefix('-') {
                Some(removed) => patterns.retain(|pattern| !pattern::matches(removed, pattern)),
                None => patterns.push(word),
            }
        }
    }
    let own = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut variables: Vec<_> =
        own.filter(|(name, _)| patterns.iter().any(|sent| pattern::matches(sent, name))).collect();
    // The server keeps a variable's last value, and the first is to win.
    for setting in options.0.iter().rev().filter(|setting| setting.keyword == "setenv") {
        for word in setting.words()? {
            let (name, value) = word.split_once('=').ok_or_else(|| setting.invalid("expected NAME=value"))?;
            variables.push((name.into(), value.into()));
        }
    }
    Ok(variables)
}

/// What `%h` and its like stand for.
struct Tokens<'a> {
    alias: &'a str,
    host: String,
    port: u16,
    user: String,
}

impl<'a> Tokens<'a> {
    fn new(alias: &'a str, options: &Options) -> Result<Self> {
        let port = options.parsed("port", "a port number", |word| word.parse().ok().filter(|&port| port != 0))?;
        let user = options.word("user")?.unwrap_or_else(|| ACCOUNT.name.clone());
        let tokens = Tokens { alias, host: alias.into(), port: port.unwrap_or(22), user };
        let host = tokens.expand(options.word("hostname")?.as_deref().unwrap_or("%h"))?.to_ascii_lowercase();
        Ok(Tokens { host, ..tokens })
    }

    fn expand(&self, text: &str) -> Result<String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('%') {
            let mut after = after.chars();
            expanded += before;
            expanded += &match after.next() {
                Some('%') => "%".into(),
                Some('d') => ACCOUNT.home.clone(),
                Some('h') => self.host.clone(),
                Some('i') => ACCOUNT.id.to_string(),
                Some('n') => self.alias.into(),
                Some('p') => self.port.to_string(),
                Some('r') => self.user.clone(),
                Some('u') => ACCOUNT.name.clone(),
                _ => return Err(ConnectError::needs_system_ssh(format!("a token in `{text}`"))),
            };
            rest = after.as_str();
        }
        Ok(expanded + rest)
    }

    fn path(&self, text: &str) -> Result<PathBuf> {
        if text.contains("${") || text.starts_with('~') && !text.starts_with("~/") {
            return Err(ConnectError::needs_system_ssh(format!("the path `{text}`")));
        }
        Ok(expand_tilde(&self.expand(text)?))
    }
}
