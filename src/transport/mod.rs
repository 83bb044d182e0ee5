//! Reaching hosts: SSH, the local machine, become, and the helper behind them.

mod bootstrap;
mod escalation;
mod helpers;
mod local;
mod open_files;
mod outbox;
mod output;
mod payload;
mod pending;
mod process;
mod prompts;
mod pump;
mod raw;
mod routes;
mod session;
mod slot;
mod ssh;
mod stream;
mod switchboard;
mod target;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use payload::Payload;
pub use pending::Pending;
use raw::RawCommand;
use session::Order;
use slot::Slot;
use ssh::Client;
pub use ssh::{Socks5, known_hosts};
pub use stream::{DialError, Dialer};
pub use target::{BecomeMethod, Endpoint, Escalation, Password, SshLogin, Target};

use crate::wire::{Call, Outcome, Pace, lock};

/// How long `close` waits for hosts to end cancelled commands.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, thiserror::Error)]
pub enum TransportError {
    /// No connection, or one that broke. Ansible's `UNREACHABLE!`.
    #[error("{0}")]
    Unreachable(String),
    /// The host answers but the task cannot start, as with a wrong sudo password.
    #[error("{0}")]
    Failed(String),
}

const OUTCOME_UNKNOWN: &str = "The task's outcome is unknown, and it is not sent again";

impl TransportError {
    /// The connection broke after the call may have reached the host.
    pub fn leaves_outcome_unknown(&self) -> bool {
        matches!(self, TransportError::Unreachable(message) if message.ends_with(OUTCOME_UNKNOWN))
    }

    fn lost(cause: &str) -> TransportError {
        TransportError::Unreachable(format!("{cause}. {OUTCOME_UNKNOWN}"))
    }
}

/// A call with its content.
pub type Parcel = (Call, Vec<Payload>);

/// What a call does before it ends.
pub enum Activity<'a> {
    Output {
        is_error: bool,
        bytes: &'a [u8],
    },
    /// This many more bytes of a file have arrived, in either direction.
    Transferred(usize),
}

#[derive(Debug, Default)]
pub struct RawOutput {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// The user's terminal. Calls block, and are made one at a time.
pub trait Terminal: Send + Sync {
    /// A line from the user, or none when there is no terminal to ask on.
    fn ask(&self, prompt: &str, echo: bool) -> Option<String>;
}

/// Every connection of a run.
pub struct Connections {
    client: Arc<Client>,
    slots: Mutex<HashMap<Endpoint, Arc<Slot>>>,
}

impl Connections {
    pub fn new(terminal: Arc<dyn Terminal>) -> Connections {
        Connections { client: Arc::new(Client::new(terminal)), slots: Mutex::default() }
    }

    /// Starts connecting in the background. It never prompts, and a failure counts only once a task needs the host.
    pub fn prepare(&self, target: &Target) {
        let (slot, client, target) = (self.slot(&target.endpoint), self.client.clone(), target.clone());
        tokio::spawn(async move { slot.prepare(&client, &target).await });
    }

    /// Runs a module. Dropping the future ends its command, with the process group.
    pub async fn call(&self, target: &Target, call: Call, payloads: Vec<Payload>) -> Result<Outcome, TransportError> {
        self.call_watched(target, call, payloads, &|_| {}).await
    }

    /// The same, and tells `watcher` what happens meanwhile.
    pub async fn call_watched(
        &self,
        target: &Target,
        call: Call,
        payloads: Vec<Payload>,
        watcher: &dyn Fn(Activity),
    ) -> Result<Outcome, TransportError> {
        let order = Order { call, payloads: payloads.into(), insist: false, watcher };
        self.slot(&target.endpoint).call(&self.client, target, order).await
    }

    /// Sends calls ahead of their time, in one trip. It sends none if that would take a login or a new helper.
    pub fn post(&self, target: &Target, parcels: Vec<Parcel>, pace: Pace) -> Vec<Pending> {
        self.slot(&target.endpoint).post(target.escalation.as_ref(), parcels, pace).unwrap_or_default()
    }

    pub fn dialer(&self, target: Target) -> Dialer {
        Dialer { slot: self.slot(&target.endpoint), client: self.client.clone(), target: target.into() }
    }

    /// Runs a command line with no helper, in the login shell or else in `executable`.
    pub async fn raw(
        &self,
        target: &Target,
        command: &str,
        executable: Option<&str>,
    ) -> Result<RawOutput, TransportError> {
        let Endpoint::Ssh(login) = &target.endpoint else {
            return local::raw_output(self.call(target, local::raw_call(command, executable), Vec::new()).await?);
        };
        let command = RawCommand::new(command, executable, target.escalation.as_ref())?;
        command.finish(self.slot(&target.endpoint).exec(&self.client, login, &command.line).await?).await
    }

    /// Makes the next task log in afresh. Calls that are running finish on the old connection.
    pub async fn reset(&self, endpoint: &Endpoint) {
        lock(&self.slots).remove(endpoint);
    }

    /// Delivers pending cancellations and hangs up, without waiting on any host for long.
    pub async fn close(&self) {
        let slots = std::mem::take(&mut *lock(&self.slots));
        let closing = futures::future::join_all(slots.values().map(|slot| slot.close()));
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, closing).await;
    }

    fn slot(&self, endpoint: &Endpoint) -> Arc<Slot> {
        let mut slots = lock(&self.slots);
        if let Some(slot) = slots.get(endpoint) {
            return slot.clone();
        }
        slots.entry(endpoint.clone()).or_default().clone()
    }
}
