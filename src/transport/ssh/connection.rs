//! One SSH connection through russh, and the commands and tunnels on it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use russh::client::{self, ChannelOpenHandle, DisconnectReason, Handle, Msg, Session};
use russh::keys::PublicKeyOrCertificate;
use russh::{Channel, ChannelMsg, ChannelReadHalf, ChannelStream, Disconnect, Preferred};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::net::UnixStream;
use tokio::sync::oneshot;

use super::Tty;
use super::error::{ConnectError, Result};
use super::input::Input;
use super::profile::Profile;
use crate::transport::process::{self, Exit, MAX_STDERR, Process};

/// What the host may send unacknowledged, as with OpenSSH's client. It bounds a download's speed on a long link, and
/// the memory that its backlog takes, which is several times as much.
const WINDOW: u32 = 2 << 20;
/// A tunnel that waits to write does not read, and a full queue would hold up the very message that it waits for.
const QUEUED_MESSAGES: usize = 1 << 16;
const OPEN_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Connection {
    pub handle: Handle<Events>,
    shared: Arc<Shared>,
    environment: Vec<(String, String)>,
    /// Kept open for as long as this connection runs through it.
    _bastion: Option<Arc<Connection>>,
}

#[derive(Default)]
struct Shared {
    host_key: OnceLock<PublicKeyOrCertificate>,
    forwarded_agent: OnceLock<PathBuf>,
    /// Why the connection ended.
    end: OnceLock<String>,
}

pub struct Events(Arc<Shared>);

impl client::Handler for Events {
    type Error = russh::Error;

    /// The key is judged after the handshake, where a question to the user cannot run into the timeout.
    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> std::result::Result<bool, russh::Error> {
        let key = match key {
            PublicKeyOrCertificate::Certificate(certificate) => {
                PublicKeyOrCertificate::Certificate(certificate.clone())
            }
            plain => PublicKeyOrCertificate::PublicKey { key: plain.public_key(), hash_alg: None },
        };
        Ok(self.0.host_key.set(key).is_ok())
    }

    async fn disconnected(&mut self, reason: DisconnectReason<russh::Error>) -> std::result::Result<(), russh::Error> {
        self.0.end.get_or_init(|| match reason {
            DisconnectReason::ReceivedDisconnect(farewell) => format!("sshd said {:?}", farewell.message),
            DisconnectReason::Error(russh::Error::KeepaliveTimeout) => "it stopped answering keepalives".into(),
            DisconnectReason::Error(error) => error.to_string(),
        });
        Ok(())
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> std::result::Result<(), russh::Error> {
        if let Some(socket) = self.0.forwarded_agent.get().cloned() {
            tokio::spawn(async move {
                let mut agent = UnixStream::connect(socket).await?;
                reply.accept().await;
                tokio::io::copy_bidirectional(&mut channel.into_stream(), &mut agent).await
            });
        }
        Ok(())
    }
}

impl Connection {
    /// Exchanges keys. The host is not to be trusted until `host_key` has been checked.
    pub async fn start(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        profile: &Profile,
        preferred: Preferred,
    ) -> std::result::Result<Connection, russh::Error> {
        let mut config = client::Config::default();
        config.preferred = preferred;
        config.window_size = WINDOW;
        config.keepalive_interval = Some(profile.keepalive_interval);
        config.keepalive_max = profile.keepalive_misses;
        config.channel_buffer_size = QUEUED_MESSAGES;
        // A jump host carries one for every host behind it.
        config.max_channels = usize::MAX;
        let shared = Arc::<Shared>::default();
        let handle = client::connect_stream(Arc::new(config), stream, Events(shared.clone())).await?;
        Ok(Connection { handle, shared, environment: profile.environment.clone(), _bastion: None })
    }

    pub fn behind(self, bastion: Arc<Connection>) -> Connection {
        Connection { _bastion: Some(bastion), ..self }
    }

    pub fn host_key(&self) -> Result<&PublicKeyOrCertificate> {
        self.shared.host_key.get().ok_or_else(|| ConnectError::refused("the host showed no key"))
    }

    pub fn forward_agent(&self, socket: &std::path::Path) {
        self.shared.forwarded_agent.get_or_init(|| socket.into());
    }

    pub fn is_open(&self) -> bool {
        !self.handle.is_closed()
    }

    pub async fn tunnel(&self, host: &str, port: u16) -> std::result::Result<ChannelStream<Msg>, russh::Error> {
        Ok(self.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0).await?.into_stream())
    }

    pub async fn exec(self: &Arc<Self>, command: &str, tty: Tty) -> Result<Process> {
        let opened = tokio::time::timeout(OPEN_TIMEOUT, self.open(command, tty)).await;
        let channel = opened.map_err(russh::Error::from).flatten().map_err(|error| {
            ConnectError::network(format!(
                "the host accepted the login but opened no session ({error}). See sshd's log there"
            ))
        })?;
        let (messages, requests) = channel.split();
        let (stdin, open) = Input::new(Box::new(Box::pin(requests.make_writer())));
        let (stdout, output) = tokio::io::duplex(256 << 10);
        let (mut report, exit) = oneshot::channel();
        let connection = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                mut exit = collect(messages, output) => {
                    if let (None, Some(end)) = (exit.code, connection.shared.end.get()) {
                        exit.stderr = end.clone().into();
                    }
                    drop(report.send(exit));
                }
                () = report.closed() => {}
            }
            drop(open);
            let _ = requests.close().await;
            drop(connection);
        });
        let stdin = Box::new(stdin);
        Ok(Process { stdin, stdout: process::reader(stdout), exit: exit.map(|exit| exit.unwrap_or_default()).boxed() })
    }

    /// Waits for no answer but the first, so the requests and the command's first input travel together.
    async fn open(&self, command: &str, tty: Tty) -> std::result::Result<Channel<Msg>, russh::Error> {
        let channel = self.with_nudges(self.handle.channel_open_session()).await?;
        if self.shared.forwarded_agent.get().is_some() {
            channel.agent_forward(false).await?;
        }
        if tty == Tty::Yes {
            channel.request_pty(false, &std::env::var("TERM").unwrap_or_default(), 0, 0, 0, 0, &[]).await?;
        }
        for (name, value) in &self.environment {
            channel.set_env(false, name, value).await?;
        }
        channel.exec(true, command).await?;
        Ok(channel)
    }

    /// sshd holds its first answer back until its greeting is acknowledged, which a jump host or a proxy puts off for
    /// 40 ms unless it has something to pass on.
    async fn with_nudges<T>(&self, answer: impl Future<Output = T>) -> T {
        let nudge = async {
            for milliseconds in [2, 4, 8, 16] {
                tokio::time::sleep(Duration::from_millis(milliseconds)).await;
                let _ = self.handle.send_keepalive(false).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            answer = answer => answer,
            never = nudge => never,
        }
    }

    pub async fn close(&self) {
        let _ = self.handle.disconnect(Disconnect::ByApplication, "", "").await;
    }
}

/// Passes stdout on, and keeps the rest, until the channel closes.
async fn collect(mut messages: ChannelReadHalf, mut output: DuplexStream) -> Exit {
    let mut exit = Exit::default();
    while let Some(message) = messages.wait().await {
        match message {
            ChannelMsg::Data { data } => drop(output.write_all(&data).await),
            ChannelMsg::ExtendedData { data, .. } if exit.stderr.len() < MAX_STDERR => exit.stderr.extend(data),
            ChannelMsg::Eof => drop(output.shutdown().await),
            ChannelMsg::ExitStatus { exit_status } => exit.code = Some(exit_status as i32),
            ChannelMsg::Failure => return Exit { code: Some(255), stderr: b"sshd refused to run a command".into() },
            ChannelMsg::Close => break,
            _ => {}
        }
    }
    exit
}
