//! Actions that move files between the controller and a host.

pub mod copy;
pub mod fetch;
pub(super) mod sources;
pub mod synchronize;
pub mod template;
pub mod uploads;

pub use sources::{blocking, locate};

use super::TaskResult;
use crate::data::Diagnostic;
use crate::modules::framework::Failure;
use crate::wire::Outcome;

impl From<Failure> for Diagnostic {
    fn from(failure: Failure) -> Diagnostic {
        Diagnostic::new(failure.to_string())
    }
}

/// Unlike a diagnostic, this leaves `msg` exactly as it is, for playbooks that compare it.
impl From<Failure> for TaskResult {
    fn from(failure: Failure) -> TaskResult {
        Outcome::from(failure).into()
    }
}
