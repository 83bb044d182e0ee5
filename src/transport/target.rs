//! Where a task runs, and as whom. Equal targets share a connection and a helper.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::Socks5;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub endpoint: Endpoint,
    pub escalation: Option<Escalation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "the large variant is the usual one")]
pub enum Endpoint {
    Local,
    Ssh(SshLogin),
}

/// What the playbook, the inventory and the settings say. What they leave open, OpenSSH's configuration decides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshLogin {
    pub host: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub password: Option<Password>,
    pub private_key_file: Option<PathBuf>,
    /// A key's text, from `ansible_private_key`.
    pub private_key: Option<Password>,
    pub private_key_passphrase: Option<Password>,
    /// `ssh_args`, `ssh_common_args` and `ssh_extra_args`, each as the user wrote it.
    pub args: String,
    pub common_args: String,
    pub extra_args: String,
    pub socks5: Option<Socks5>,
    pub host_key_checking: bool,
    pub timeout: Duration,
    /// Further attempts when connecting fails.
    pub retries: u32,
}

/// Ansible's `become`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Escalation {
    pub method: BecomeMethod,
    pub user: String,
    pub password: Option<Password>,
    pub executable: Option<String>,
    pub flags: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BecomeMethod {
    Sudo,
    Su,
    Doas,
}

/// Text that never prints by accident.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Password(String);

impl Password {
    pub fn new(text: impl Into<String>) -> Password {
        let text = text.into();
        crate::data::secrets::note(&text);
        Password(text)
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<password>")
    }
}
