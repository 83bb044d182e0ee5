//! From nothing to an encrypted stream: directly, through a jump host, or through a ProxyCommand.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::carrier::Carrier;
use super::connection::Connection;
use super::error::{ConnectError, FailureKind, Result};
use super::profile::{Family, Proxy};
use super::socket::Socket;
use super::{Attempt, Need};
use crate::transport::open_files::{self, Claim};
use crate::transport::process::{Process, last_words};
use crate::wire::handshake::excerpt;

/// With sshd's `MaxStartups` exceeded, connections are dropped at random. These retries span about five seconds.
const BACK_OFFS: u32 = 7;
const FIRST_BACK_OFF: Duration = Duration::from_millis(40);

enum Failure {
    /// Closed before the key exchange.
    Dropped(ConnectError),
    Other(ConnectError),
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        Failure::Other(error)
    }
}

type Dialled = std::result::Result<Connection, Failure>;

impl Attempt<'_> {
    pub async fn dial(&self, bastion: Option<Arc<Connection>>) -> Result<Connection> {
        let (mut drops, mut attempts) = (0, 1);
        loop {
            match self.dial_once(bastion.as_ref()).await {
                Ok(connection) => return Ok(connection),
                Err(Failure::Dropped(_)) if drops < BACK_OFFS => {
                    sleep((FIRST_BACK_OFF * (1 << drops)).mul_f64(rand::random_range(0.5..1.5))).await;
                    drops += 1;
                }
                Err(Failure::Other(error))
                    if error.kind == FailureKind::Network && attempts < self.profile.attempts =>
                {
                    sleep(Duration::from_secs(1)).await;
                    attempts += 1;
                }
                Err(Failure::Dropped(error) | Failure::Other(error)) => return Err(error),
            }
        }
    }

    async fn dial_once(&self, bastion: Option<&Arc<Connection>>) -> Dialled {
        let descriptors = Claim::new(match self.profile.proxy {
            Proxy::Jump(_) => 0,
            Proxy::Command(_) => open_files::PROCESS,
            _ => open_files::SOCKET,
        });
        let descriptors = descriptors.map_err(ConnectError::from)?;
        if let Some(bastion) = bastion {
            let tunnel = self.within_timeout(bastion.tunnel(&self.profile.host, self.profile.port)).await?;
            let tunnel =
                tunnel.map_err(|error| self.cannot_connect(&format!("the jump host cannot reach it ({error})")))?;
            return Ok(self.handshake(tunnel, descriptors).await?.behind(bastion.clone()));
        }
        match &self.profile.proxy {
            Proxy::Command(command) => self.through_command(command, descriptors).await,
            _ => {
                let socket = self.open_socket().await.map_err(|error| self.cannot_connect(&error.to_string()))?;
                self.handshake(socket, descriptors).await
            }
        }
    }

    async fn open_socket(&self) -> io::Result<Socket> {
        let profile = self.profile;
        let timed_out = |_| io::Error::other("Connection timed out");
        if let Proxy::Socks5(proxy) = &profile.proxy {
            let stream = timeout(profile.timeout, proxy.connect(&profile.host, profile.port)).await;
            return Socket::new(stream.map_err(timed_out)??);
        }
        let addresses =
            timeout(profile.timeout, lookup_host((profile.host.as_str(), profile.port))).await.map_err(timed_out)?;
        let addresses = addresses.map_err(|error| io::Error::other(format!("Could not resolve hostname ({error})")))?;
        let mut socket = Err(io::Error::other("it has no address of the family that AddressFamily asks for"));
        let unwanted = |is_v4| if is_v4 { Family::V6 } else { Family::V4 };
        for address in addresses.filter(|address| profile.family != unwanted(address.is_ipv4())).collect::<Vec<_>>() {
            socket = timeout(profile.timeout, TcpStream::connect(address)).await.map_err(timed_out).flatten();
            if socket.is_ok() {
                break;
            }
        }
        Socket::new(socket?)
    }

    async fn through_command(&self, command: &str, descriptors: Claim) -> Dialled {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec {command}")]);
        if self.need == Need::Early {
            shell.env("SSH_ASKPASS_REQUIRE", "never");
            // SAFETY: one system call. Without a terminal the command cannot prompt.
            unsafe { shell.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        }
        let Process { stdin, stdout, exit } = Process::spawn_carrier(&mut shell)
            .map_err(|error| self.cannot_connect(&format!("ProxyCommand cannot start: {error}")))?;
        let (Failure::Dropped(error) | Failure::Other(error)) =
            match self.handshake(tokio::io::join(stdout, stdin), descriptors).await {
                Ok(connection) => return Ok(connection),
                Err(failure) => failure,
            };
        let said = excerpt(&last_words(exit).await.stderr);
        // Perhaps all that it lacked was the terminal.
        let kind = if self.need == Need::Early { FailureKind::NeedsTerminal } else { error.kind };
        let error = ConnectError::new(kind, format!("{error}. ProxyCommand said: {said:?}"));
        // This is how an `ssh` that serves as the proxy reports being dropped.
        Err(if said.contains("kex_exchange_identification") { Failure::Dropped(error) } else { Failure::Other(error) })
    }

    async fn handshake(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        descriptors: Claim,
    ) -> Dialled {
        let stream = Carrier::new(stream, self.profile, descriptors);
        let started = self.within_timeout(Connection::start(stream, self.profile, self.preferred_algorithms())).await?;
        started.map_err(|error| match error {
            russh::Error::NoCommonAlgo { kind, theirs, .. } => Failure::Other(ConnectError::needs_system_ssh(format!(
                "a host that offers only these {kind:?} algorithms: {}",
                theirs.join(",")
            ))),
            russh::Error::Disconnect | russh::Error::HUP | russh::Error::IO(_) => {
                Failure::Dropped(self.cannot_connect("Connection closed before the SSH handshake"))
            }
            other => Failure::Other(self.cannot_connect(&format!("the SSH handshake failed ({other})"))),
        })
    }

    async fn within_timeout<T>(&self, step: impl Future<Output = T>) -> Result<T> {
        let limit = self.profile.timeout;
        timeout(limit, step)
            .await
            .map_err(|_| self.cannot_connect(&format!("Connection timed out: no SSH answer in {limit:?}")))
    }

    fn cannot_connect(&self, cause: &str) -> ConnectError {
        ConnectError::network(format!(
            "connect to host {}: {cause}. Check ansible_host and ansible_port, and that sshd runs there",
            self.profile
        ))
    }
}
