//! Reaching hosts: SSH, the local machine, become, and the helper behind them.

mod target;

use std::path::PathBuf;
use std::sync::Arc;

pub use target::{BecomeMethod, Endpoint, Escalation, Password, SshLogin, Target};

use crate::wire::{Call, Outcome};

#[derive(Clone, Debug, thiserror::Error)]
pub enum TransportError {
    /// No connection, or one that broke. Ansible's `UNREACHABLE!`.
    #[error("{0}")]
    Unreachable(String),
    /// The host answers but the task cannot start, as with a wrong sudo password.
    #[error("{0}")]
    Failed(String),
}

/// Bytes that a module may ask for. Small ones travel with the call.
#[derive(Clone, Debug)]
pub enum Payload {
    Bytes(Arc<[u8]>),
    File(PathBuf),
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
pub struct Connections {}

impl Connections {
    pub fn new(_terminal: Arc<dyn Terminal>) -> Connections {
        Connections {}
    }

    /// Starts connecting in the background. It never prompts, and a failure counts only once a task needs the host.
    pub fn prepare(&self, _target: &Target) {}

    /// Runs a module. Dropping the future ends its command, with the process group.
    pub async fn call(
        &self,
        _target: &Target,
        _call: Call,
        _payloads: Vec<Payload>,
    ) -> Result<Outcome, TransportError> {
        Err(TransportError::Unreachable("no transport".into()))
    }

    /// Runs a command line with no helper, in the login shell or else in `executable`.
    pub async fn raw(
        &self,
        _target: &Target,
        _command: &str,
        _executable: Option<&str>,
    ) -> Result<RawOutput, TransportError> {
        Err(TransportError::Unreachable("no transport".into()))
    }

    /// Makes the next task log in afresh.
    pub async fn reset(&self, _endpoint: &Endpoint) {}

    /// Delivers pending cancellations and hangs up, without waiting on any host for long.
    pub async fn close(&self) {}
}
