//! What can go wrong in a request or a task. PVE answers most failures with status 500, so only the text tells them apart.

use crate::data::Diagnostic;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    /// None unless the server refused the request itself.
    pub status: Option<u16>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Error {
        Error { message: message.into(), status: None }
    }

    pub fn context(mut self, context: impl std::fmt::Display) -> Error {
        self.message = format!("{context}: {}", self.message);
        self
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.message.contains(text)
    }

    /// The guest does not exist, or lives on another node.
    pub fn is_not_here(&self) -> bool {
        self.mentions(".conf' does not exist")
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.status, Some(401 | 403))
    }

    /// Nothing was done, because another task held a VM's or a storage's lock for too long.
    pub fn is_lock_timeout(&self) -> bool {
        (self.mentions("can't lock file") && self.mentions("got timeout")) || self.mentions("lock request timeout")
    }

    /// Someone else changed, moved or removed the VM, or took its id, since it was read.
    pub fn is_lost_race(&self) -> bool {
        let has_lost_id = self.mentions("unable to create VM") && self.mentions("already exists");
        let signs = ["file change by other user", "VM is locked (", "convert a template to a template"];
        has_lost_id || self.is_not_here() || signs.iter().any(|sign| self.mentions(sign))
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Diagnostic {
        Diagnostic::new(error.message)
    }
}
