//! Why a request, or the work around it, failed.

use itertools::Itertools;
use serde_json::Value as Json;

use super::{items, text};
use crate::transport::TransportError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.describe())]
    Refused(Refusal),
    /// The request got no answer.
    #[error("{0}")]
    Silent(String),
    /// The task's host, and not the cluster, is at fault.
    #[error(transparent)]
    Transport(TransportError),
    #[error("{0}")]
    Failed(String),
}

/// An answer other than success.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
    pub conflicts: Vec<Conflict>,
}

/// A field that an apply would take from another manager.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub field: String,
    pub owner: String,
}

impl Error {
    pub fn failed(message: impl Into<String>) -> Error {
        Error::Failed(message.into())
    }

    /// The body is a `Status`, or plain text from whatever does not know the path.
    pub(super) fn refused(code: u16, body: &[u8]) -> Error {
        let status: Json = serde_json::from_slice(body).unwrap_or_default();
        let message = match text(&status, "/message") {
            "" => format!("HTTP {code}: {:.200}", String::from_utf8_lossy(body).trim()),
            message => message.into(),
        };
        let causes = items(&status, "/details/causes").iter();
        let conflicts = causes.filter(|cause| cause["reason"] == "FieldManagerConflict").map(|cause| Conflict {
            field: text(cause, "/field").into(),
            // As in `conflict with "kubectl-edit" using v1`.
            owner: text(cause, "/message").split('"').nth(1).unwrap_or_default().into(),
        });
        Error::Refused(Refusal { code, message, conflicts: conflicts.collect() })
    }

    pub fn code(&self) -> Option<u16> {
        if let Error::Refused(refusal) = self { Some(refusal.code) } else { None }
    }

    pub(super) fn conflicts(&self) -> &[Conflict] {
        if let Error::Refused(refusal) = self { &refusal.conflicts } else { &[] }
    }

    /// Whether the same read may well succeed later, as when the API server restarts.
    pub(super) fn may_pass(&self) -> bool {
        matches!(self, Error::Silent(_)) || matches!(self.code(), Some(429 | 500..))
    }

    /// Whether every other object would fail in the same way.
    pub(super) fn is_general(&self) -> bool {
        matches!(self, Error::Silent(_) | Error::Transport(_)) || self.code() == Some(401)
    }
}

impl Refusal {
    fn describe(&self) -> String {
        match self.code {
            401 => format!("the API server did not accept the kubeconfig's credentials: {}", self.message),
            _ if self.conflicts.is_empty() => self.message.clone(),
            _ => {
                let owned = |it: &Conflict| format!("{} is owned by \"{}\"", it.field, it.owner);
                format!("conflict: {}; set force_conflicts to take over", self.conflicts.iter().map(owned).join(", "))
            }
        }
    }
}

/// Turns the answer 404 into nothing.
pub(super) fn found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.code() == Some(404) => Ok(None),
        answer => answer.map(Some),
    }
}
