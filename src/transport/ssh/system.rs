//! The system's `ssh` as the byte stream, for what only it can do.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use futures::FutureExt;
use tokio::process::Command;

use super::arguments::CommandLine;
use super::error::{ConnectError, Result};
use super::options::Options;
use super::{Need, Tty};
use crate::os::memory_file;
use crate::transport::open_files::{self, Claim};
use crate::transport::process::{Exit, Process};
use crate::transport::{Password, SshLogin};

/// Each is given only if the user has not set it, since an argument would win over their files.
const KEEPALIVES: [(&str, &str); 2] = [("serveraliveinterval", "15"), ("serveralivecountmax", "3")];

/// These come first. No connection outlives the run, and a wrong password is not repeated.
const OVERRIDES: [&str; 3] = ["-oControlMaster=no", "-oControlPersist=no", "-oNumberOfPasswordPrompts=1"];

pub struct SystemSsh {
    line: CommandLine,
    /// What needs it.
    reason: String,
    askpass: Option<Askpass>,
    _descriptors: Claim,
}

/// A program that prints the password. Both exist in this process's memory alone.
struct Askpass {
    program: File,
    _password: File,
}

impl SystemSsh {
    pub fn new(
        mut line: CommandLine,
        options: &Options,
        login: &SshLogin,
        reason: String,
        need: Need,
    ) -> Result<SystemSsh> {
        if need == Need::Early {
            // Nothing tells beforehand whether ssh will ask for a PIN or a touch.
            return Err(ConnectError::needs_terminal());
        }
        if login.private_key.is_some() || login.private_key_passphrase.is_some() {
            return Err(ConnectError::refused(format!(
                "{reason} needs the system's ssh, which cannot be given a key's text or passphrase. Add the key to ssh-agent"
            )));
        }
        tracing::info!("using the system's ssh for {}, because of {reason}", line.host);
        let askpass = login.password.as_ref().map(Askpass::new).transpose();
        let askpass =
            askpass.map_err(|error| ConnectError::refused(format!("cannot hand ssh the password: {error}")))?;
        let unset = KEEPALIVES.iter().filter(|(keyword, _)| options.first(keyword).is_none());
        line.arguments.extend(unset.map(|(keyword, value)| format!("-o{keyword}={value}")));
        let descriptors = Claim::new(open_files::PROCESS + if askpass.is_some() { 2 } else { 0 })?;
        Ok(SystemSsh { line, reason, askpass, _descriptors: descriptors })
    }

    pub fn exec(&self, command: &str, tty: Tty) -> Result<Process> {
        let mut ssh = Command::new("ssh");
        ssh.args(OVERRIDES).args(&self.line.arguments).kill_on_drop(true);
        // Frames must pass unchanged, whatever the configuration says about terminals.
        ssh.args([if tty == Tty::Yes { "-tt" } else { "-T" }, "-enone", "--", &self.line.host, command]);
        if let Some(askpass) = &self.askpass {
            ssh.env("SSH_ASKPASS", shared_path(&askpass.program)).env("SSH_ASKPASS_REQUIRE", "force");
        }
        let process = Process::spawn_carrier(&mut ssh).map_err(|error| {
            let reason = &self.reason;
            ConnectError::refused(format!(
                "{reason} needs the system's ssh, which cannot run: {error}. Install OpenSSH's client"
            ))
        })?;
        // ssh exits with 255 when the fault is its own.
        let exit = process.exit.map(|exit| Exit { code: exit.code.filter(|&code| code != 255), ..exit });
        Ok(Process { exit: exit.boxed(), ..process })
    }
}

impl Askpass {
    fn new(password: &Password) -> io::Result<Askpass> {
        let password = memory_file(password.reveal().as_bytes())?;
        // ssh puts every question to this program, such as whether to trust a host.
        let script = format!("#!/bin/sh\ncase $1 in *assword*) exec cat {};; esac\nexit 1\n", shared_path(&password));
        Ok(Askpass { program: memory_file(script.as_bytes())?, _password: password })
    }
}

/// A name that only this user's processes can open.
fn shared_path(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
