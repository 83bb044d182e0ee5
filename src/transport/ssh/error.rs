//! Why a login failed, and for how long that remains the answer.

use std::time::Instant;

use super::Need;
use crate::transport::TransportError;
use crate::transport::open_files::NoRoom;

pub type Result<T> = std::result::Result<T, ConnectError>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConnectError {
    pub(super) kind: FailureKind,
    pub(super) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// Worth another attempt.
    Network,
    Refused,
    /// Another attempt would count towards a lock-out.
    WrongPassword,
    /// An early attempt got as far as a question.
    NeedsTerminal,
    /// The message says what only OpenSSH itself can do.
    NeedsSystemSsh,
}

impl ConnectError {
    pub(super) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        ConnectError { kind, message: message.into() }
    }

    pub(super) fn network(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Network, message)
    }

    pub(super) fn refused(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, message)
    }

    pub(super) fn needs_system_ssh(reason: impl Into<String>) -> Self {
        Self::new(FailureKind::NeedsSystemSsh, reason)
    }

    pub(super) fn needs_terminal() -> Self {
        Self::new(FailureKind::NeedsTerminal, "logging in needs an answer from the user")
    }

    pub(super) fn at_jump_host(self) -> Self {
        Self::new(self.kind, format!("jump host: {}", self.message))
    }
}

impl From<NoRoom> for ConnectError {
    fn from(error: NoRoom) -> Self {
        ConnectError::refused(error.to_string())
    }
}

impl From<ConnectError> for TransportError {
    fn from(error: ConnectError) -> Self {
        TransportError::Unreachable(format!("Failed to connect to the host via ssh: {error}"))
    }
}

/// Lets all who waited for one attempt share its failure, while a later task tries afresh.
#[derive(Default)]
pub struct LastFailure(Option<Failure>);

struct Failure {
    error: ConnectError,
    at: Instant,
    reported: bool,
}

impl LastFailure {
    /// Fails if the last failure is also the answer for someone who asked at that time.
    pub fn check(&mut self, need: Need, asked: Instant) -> Result<()> {
        let Some(failure) = &mut self.0 else { return Ok(()) };
        let stands = match (failure.error.kind, need) {
            (FailureKind::NeedsTerminal, Need::Task) => false,
            (FailureKind::WrongPassword, _) if need == Need::Early || !failure.reported => true,
            _ => failure.at >= asked,
        };
        if !stands {
            return Ok(());
        }
        if need == Need::Task && !failure.reported {
            // Tasks that are already queued behind this one share the failure too.
            (failure.reported, failure.at) = (true, Instant::now());
        }
        Err(failure.error.clone())
    }

    pub fn record<T>(&mut self, need: Need, result: Result<T>) -> Result<T> {
        let error = result.as_ref().err().cloned();
        self.0 = error.map(|error| Failure { error, at: Instant::now(), reported: need == Need::Task });
        result
    }
}
