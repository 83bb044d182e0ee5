//! The variables that steer a connection, each with all of its names.

use crate::playbook::Keyword;

#[derive(Clone, Copy, PartialEq)]
pub enum ConnectionVariable {
    Connection,
    Host,
    Port,
    User,
    Password,
    PrivateKeyFile,
    PrivateKey,
    PrivateKeyPassphrase,
    HostKeyChecking,
    Timeout,
    Retries,
    SshArgs,
    SshCommonArgs,
    SshExtraArgs,
    Socks5,
}

/// `ansible_password`, `ansible_become_pass` and their kin.
pub(super) fn is_password(name: &str) -> bool {
    name.starts_with("ansible_")
        && ["_pass", "_password", "_passphrase", "_private_key"].iter().any(|end| name.ends_with(end))
}

impl ConnectionVariable {
    /// Those that a playbook can read without having set them.
    pub(super) const IMPLIED: [ConnectionVariable; 6] =
        [Self::Connection, Self::Host, Self::Port, Self::User, Self::PrivateKeyFile, Self::Timeout];

    /// The first that is set wins.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Connection => &["ansible_connection"],
            Self::Host => &["ansible_ssh_host", "ansible_host"],
            Self::Port => &["ansible_ssh_port", "ansible_port"],
            Self::User => &["ansible_ssh_user", "ansible_user"],
            Self::Password => &["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"],
            Self::PrivateKeyFile => &["ansible_ssh_private_key_file", "ansible_private_key_file"],
            Self::PrivateKey => &["ansible_ssh_private_key", "ansible_private_key"],
            Self::PrivateKeyPassphrase => &["ansible_ssh_private_key_passphrase", "ansible_private_key_passphrase"],
            Self::HostKeyChecking => &["ansible_ssh_host_key_checking", "ansible_host_key_checking"],
            Self::Timeout => &["ansible_ssh_timeout", "ansible_timeout"],
            Self::Retries => &["ansible_ssh_retries"],
            Self::SshArgs => &["ansible_ssh_args"],
            Self::SshCommonArgs => &["ansible_ssh_common_args"],
            Self::SshExtraArgs => &["ansible_ssh_extra_args"],
            Self::Socks5 => &["ansible_ssh_socks5"],
        }
    }

    /// The keyword that counts when no variable is set.
    pub fn keyword(self) -> Option<Keyword> {
        match self {
            Self::Connection => Some(Keyword::Connection),
            Self::Port => Some(Keyword::Port),
            Self::User => Some(Keyword::RemoteUser),
            _ => None,
        }
    }
}
