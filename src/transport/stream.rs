//! A TCP connection that a host's helper makes on the controller's behalf. It needs no forwarding by sshd.

use std::sync::Arc;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{Mutex, Notify};

use super::session::Order;
use super::slot::Slot;
use super::ssh::Client;
use super::{Activity, Payload, Target, TransportError};
use crate::modules::network::stream::MODULE;
use crate::wire::{CHUNK, Call, Piece};

/// Opens connections from one host. Each is a call that lasts until either side hangs up.
#[derive(Clone)]
pub struct Dialer {
    pub(super) slot: Arc<Slot>,
    pub(super) client: Arc<Client>,
    pub(super) target: Arc<Target>,
}

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error(transparent)]
    Transport(TransportError),
    #[error("{0}")]
    NoConnection(String),
}

/// The call's end of the socket that stands for the connection.
#[derive(Debug)]
pub struct Bridge {
    outgoing: Mutex<OwnedReadHalf>,
    incoming: Mutex<OwnedWriteHalf>,
    connected: Notify,
}

impl Dialer {
    /// What is written is not held back when the peer is slow, so this suits requests and answers, and not uploads.
    pub async fn connect(self, host: &str, port: u16) -> Result<UnixStream, DialError> {
        let (near, far) = UnixStream::pair().map_err(|error| DialError::NoConnection(error.to_string()))?;
        let (outgoing, incoming) = far.into_split();
        let bridge =
            Arc::new(Bridge { outgoing: outgoing.into(), incoming: incoming.into(), connected: Notify::new() });
        let args = [("host".into(), json!(host)), ("port".into(), json!(port))].into_iter().collect();
        let call = Call { module: MODULE.declaration.name.into(), args, ..Call::default() };
        let unwatched = |_: Activity| {};
        let order =
            Order { call, payloads: [Payload::Stream(bridge.clone())].into(), insist: false, watcher: unwatched };
        let carried = bridge.clone();
        let call = tokio::spawn(async move {
            let outcome = self.slot.call(&self.client, &self.target, order).await;
            carried.deliver(&[]).await;
            outcome
        });
        let ended = tokio::select! {
            biased;
            () = bridge.connected.notified() => return Ok(near),
            ended = call => ended.map_err(|error| DialError::NoConnection(error.to_string()))?,
        };
        let outcome = ended.map_err(DialError::Transport)?;
        Err(DialError::NoConnection(outcome.fields.get("msg").and_then(|msg| msg.as_str()).unwrap_or_default().into()))
    }
}

impl Bridge {
    /// The host has connected: sends it whatever is written, until the socket is dropped.
    pub(super) fn start(self: Arc<Bridge>, send: impl Fn(Piece) + Send + 'static) {
        self.connected.notify_one();
        tokio::spawn(async move {
            let Ok(mut outgoing) = self.outgoing.try_lock() else { return };
            let mut buffer = vec![0; CHUNK];
            while let Ok(length @ 1..) = outgoing.read(&mut buffer).await {
                send(Piece::More(buffer[..length].to_vec().into()));
            }
            send(Piece::Last(Default::default()));
        });
    }

    /// Passes on what the peer has sent. No bytes mean that it has hung up.
    pub(super) async fn deliver(&self, bytes: &[u8]) {
        let mut incoming = self.incoming.lock().await;
        // Either fails only once the socket has been dropped, which ends the call.
        let _ = if bytes.is_empty() { incoming.shutdown().await } else { incoming.write_all(bytes).await };
    }
}
