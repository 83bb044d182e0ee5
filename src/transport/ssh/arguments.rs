//! The `ssh` command line that Ansible would run, and the options in it.

use super::error::{ConnectError, Result};
use super::options::{Options, Setting};
use crate::compat::shell_words::{Comments, split};
use crate::transport::SshLogin;

const FLAGS_WITH_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CommandLine {
    pub arguments: Vec<String>,
    pub host: String,
}

pub struct Parsed {
    pub options: Options,
    /// From `-F`.
    pub config_file: Option<String>,
}

impl CommandLine {
    /// The order matters, since the first value of an option wins.
    pub fn for_login(login: &SshLogin) -> Result<CommandLine> {
        let (named_user, host) = split_user(&login.host);
        let mut arguments = words("ssh_args", &login.args)?;
        let key_file = login.private_key_file.as_ref().filter(|_| login.private_key.is_none());
        let without_password = |option: &str| login.password.is_none().then(|| option.to_owned());
        let options = [
            (!login.host_key_checking).then(|| "StrictHostKeyChecking=no".into()),
            login.port.map(|port| format!("Port={port}")),
            login.private_key.as_ref().map(|_| "IdentitiesOnly=yes".into()),
            key_file.map(|path| format!("IdentityFile={}", quoted(&path.to_string_lossy().replace('%', "%%")))),
            without_password("KbdInteractiveAuthentication=no"),
            without_password("PasswordAuthentication=no"),
            login.user.as_deref().or(named_user).map(|user| format!("User={}", quoted(user))),
            Some(format!("ConnectTimeout={}", login.timeout.as_secs())),
        ];
        arguments.extend(options.into_iter().flatten().flat_map(|option| ["-o".into(), option]));
        arguments.extend(words("ssh_common_args", &login.common_args)?);
        arguments.extend(words("ssh_extra_args", &login.extra_args)?);
        CommandLine::new(arguments, host)
    }

    /// The login to the last of `hops`. As in OpenSSH, it inherits the configuration file and nothing else.
    pub fn for_jump(&self, hops: &str) -> Result<CommandLine> {
        let (earlier, last) = hops.rsplit_once(',').map_or((None, hops), |(earlier, last)| (Some(earlier), last));
        let (user, address) = split_user(last.strip_prefix("ssh://").unwrap_or(last));
        let (host, port) = match address.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => (host, Some(port)),
            _ => (address, None),
        };
        let config_file = self.parse()?.config_file;
        let flags = [("-F", config_file.as_deref()), ("-J", earlier), ("-l", user), ("-p", port)];
        let arguments = flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?.into()]));
        CommandLine::new(arguments.flatten().collect(), host)
    }

    fn new(arguments: Vec<String>, host: &str) -> Result<CommandLine> {
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        if host.is_empty() || !is_inert(host) {
            return Err(ConnectError::refused(format!("{host:?} is not a host name or an address")));
        }
        Ok(CommandLine { arguments, host: host.into() })
    }

    pub fn parse(&self) -> Result<Parsed> {
        let mut parsed = Parsed { options: Options::default(), config_file: None };
        let mut arguments = self.arguments.iter();
        while let Some(argument) = arguments.next() {
            let bad = |why| ConnectError::refused(format!("bad SSH argument {argument:?}: {why}"));
            let flags = argument.strip_prefix('-').ok_or_else(|| bad("expected an option, such as -o Name=value"))?;
            for (at, flag) in flags.char_indices() {
                if !FLAGS_WITH_VALUE.contains(flag) {
                    parsed.add(flag, "");
                    continue;
                }
                match &flags[at + 1..] {
                    "" => parsed.add(flag, arguments.next().ok_or_else(|| bad("its value is missing"))?),
                    attached => parsed.add(flag, attached),
                }
                break;
            }
        }
        Ok(parsed)
    }
}

impl Parsed {
    fn add(&mut self, flag: char, value: &str) {
        let setting = match flag {
            'o' => return self.options.0.extend(Setting::parse(value)),
            'F' => return self.config_file = Some(value.into()),
            // Logging, multiplexing, compression, terminals, and switches for what is off anyway.
            'C' | 'E' | 'e' | 'k' | 'M' | 'q' | 'S' | 'T' | 't' | 'v' | 'x' | 'y' => return,
            '4' => Setting::new("addressfamily", "inet"),
            '6' => Setting::new("addressfamily", "inet6"),
            'A' => Setting::new("forwardagent", "yes"),
            'a' => Setting::new("forwardagent", "no"),
            'c' => Setting::new("ciphers", value),
            'i' => Setting::new("identityfile", &quoted(value)),
            'J' => Setting::new("proxyjump", value),
            'l' => Setting::new("user", &quoted(value)),
            'm' => Setting::new("macs", value),
            'p' => Setting::new("port", value),
            other => Setting { keyword: format!("-{other}"), value: value.into() },
        };
        self.options.0.push(setting);
    }
}

/// Whether the name stays one plain word in a ProxyCommand.
pub fn is_inert(name: &str) -> bool {
    !name.starts_with('-')
        && !name.contains(|c: char| c.is_whitespace() || c.is_control() || "'\"`$\\;&<>|(){}".contains(c))
}

/// One word, in an option's value.
pub fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
}

fn split_user(destination: &str) -> (Option<&str>, &str) {
    destination.rsplit_once('@').map_or((None, destination), |(user, host)| (Some(user), host))
}

fn words(setting: &str, text: &str) -> Result<Vec<String>> {
    let words = split(text, Comments::Keep)
        .map_err(|error| ConnectError::refused(format!("cannot read {setting}: {error}")))?;
    Ok(words.into_iter().map(|word| word.trim().to_owned()).filter(|word| !word.is_empty()).collect())
}
