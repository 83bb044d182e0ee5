//! Logging in over SSH, in process where that is possible and through the system's `ssh` where it is not.

mod account;
mod algorithms;
mod arguments;
mod auth;
mod carrier;
mod config;
mod connection;
mod dial;
mod error;
mod file_cache;
mod host_key;
mod identity;
mod input;
mod key_file;
pub mod known_hosts;
mod options;
mod pattern;
mod profile;
mod prompt;
mod socket;
mod socks;
mod system;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arguments::CommandLine;
use config::Config;
use connection::Connection;
pub use error::LastFailure;
use error::{ConnectError, FailureKind, Result};
use futures::FutureExt;
use futures::future::BoxFuture;
use key_file::KeyFiles;
use known_hosts::KnownHostsFiles;
use profile::{Profile, Proxy};
use prompt::Prompter;
pub use socks::Socks5;
use system::SystemSsh;
use tokio::sync::Semaphore;

use super::process::Process;
use super::{SshLogin, Terminal};
use crate::wire::lock;

const MAX_CONNECTING: usize = 100;
const MAX_JUMPS: usize = 16;

/// Why a connection is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// Ahead of any task, so nobody may be asked anything.
    Early,
    Task,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tty {
    No,
    Yes,
}

/// A way to run commands on one host.
pub enum Link {
    Native(Arc<Connection>),
    System(SystemSsh),
}

impl Link {
    pub async fn exec(&self, command: &str, tty: Tty) -> Result<Process> {
        match self {
            Link::Native(connection) => connection.exec(command, tty).await,
            Link::System(ssh) => ssh.exec(command, tty),
        }
    }

    pub async fn close(&self) {
        if let Link::Native(connection) = self {
            connection.close().await;
        }
    }
}

/// What a run's logins share.
pub struct Client {
    prompter: Prompter,
    connecting: Semaphore,
    config: Config,
    known_hosts: KnownHostsFiles,
    keys: KeyFiles,
    bastions: Mutex<HashMap<CommandLine, Arc<tokio::sync::Mutex<Bastion>>>>,
}

#[derive(Default)]
struct Bastion {
    connection: Option<Arc<Connection>>,
    failure: LastFailure,
}

/// One attempt to log in to one host.
struct Attempt<'a> {
    client: &'a Client,
    profile: &'a Profile,
    need: Need,
}

impl Client {
    pub fn new(terminal: Arc<dyn Terminal>) -> Client {
        Client {
            prompter: Prompter::new(terminal),
            connecting: Semaphore::new(MAX_CONNECTING),
            config: Config::default(),
            known_hosts: KnownHostsFiles::default(),
            keys: KeyFiles::default(),
            bastions: Mutex::default(),
        }
    }

    pub async fn connect(&self, login: &SshLogin, need: Need) -> Result<Link> {
        let _permit = self.connecting.acquire().await;
        let line = CommandLine::for_login(login)?;
        let mut retry = 0;
        loop {
            match self.connect_natively(&line, login, need).await {
                Ok(connection) => return Ok(Link::Native(connection)),
                Err(error) if error.kind == FailureKind::NeedsSystemSsh && login.socks5.is_some() => {
                    let reason =
                        format!("only the system's ssh can handle {error}, and it knows no ansible_ssh_socks5");
                    return Err(ConnectError::refused(reason));
                }
                Err(error) if error.kind == FailureKind::NeedsSystemSsh => {
                    let options = self.config.resolve(&line).await.unwrap_or_default();
                    return SystemSsh::new(line, &options, login, error.message, need).map(Link::System);
                }
                Err(error) if error.kind == FailureKind::Network && retry < login.retries => {
                    tracing::debug!("{error}; trying again");
                    tokio::time::sleep(Duration::from_secs(((1 << retry.min(5)) - 1).min(30))).await;
                    retry += 1;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn connect_natively(&self, line: &CommandLine, login: &SshLogin, need: Need) -> Result<Arc<Connection>> {
        let mut profile = Profile::new(&line.host, &self.config.resolve(line).await?, login.timeout)?;
        profile.add_secrets(login);
        login.socks5.iter().try_for_each(|proxy| profile.use_socks5(proxy))?;
        self.log_in(line, &profile, need, &[]).await
    }

    /// `serving` lists the jump hosts that wait for this one.
    async fn log_in(
        &self,
        line: &CommandLine,
        profile: &Profile,
        need: Need,
        serving: &[CommandLine],
    ) -> Result<Arc<Connection>> {
        let bastion = match &profile.proxy {
            Proxy::Jump(hops) => Some(self.bastion(line.for_jump(hops)?, profile.timeout, need, serving).await?),
            _ => None,
        };
        let attempt = Attempt { client: self, profile, need };
        let mut connection = attempt.dial(bastion).await?;
        let trust = attempt.check_host_key(connection.host_key()?).await?;
        attempt.authenticate(&mut connection, trust).await?;
        tracing::debug!("logged in to {profile}");
        Ok(Arc::new(connection))
    }

    /// Every host behind a jump host shares one connection to it.
    fn bastion<'a>(
        &'a self,
        line: CommandLine,
        timeout: Duration,
        need: Need,
        serving: &'a [CommandLine],
    ) -> BoxFuture<'a, Result<Arc<Connection>>> {
        async move {
            let profile = Profile::new(&line.host, &self.config.resolve(&line).await?, timeout)?;
            if serving.contains(&line) || serving.len() > MAX_JUMPS {
                let host = &line.host;
                return Err(ConnectError::refused(format!(
                    "ProxyJump goes round in a circle at {host}; set `ProxyJump none` for it"
                )));
            }
            let asked = Instant::now();
            let shared = lock(&self.bastions).entry(line.clone()).or_default().clone();
            let mut bastion = shared.lock().await;
            if let Some(connection) = bastion.connection.as_ref().filter(|connection| connection.is_open()) {
                return Ok(connection.clone());
            }
            bastion.failure.check(need, asked)?;
            let serving = [serving, std::slice::from_ref(&line)].concat();
            let connected = self.log_in(&line, &profile, need, &serving).await;
            let connection = bastion.failure.record(need, connected.map_err(ConnectError::at_jump_host))?;
            Ok(bastion.connection.insert(connection).clone())
        }
        .boxed()
    }
}
