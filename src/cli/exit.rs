//! Ansible's exit codes.

use crate::data::Diagnostic;
use crate::engine::{Abort, Ending};
use crate::playbook::LoadError;
use crate::report;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Success = 0,
    Error = 1,
    HostsFailed = 2,
    /// Also for a file that cannot be parsed.
    HostsUnreachable = 4,
    BadOptions = 5,
    Interrupted = 99,
    Bug = 250,
}

pub struct Failure(pub Exit, pub Diagnostic);

impl Failure {
    pub fn unparsable(error: Diagnostic) -> Failure {
        Failure(Exit::HostsUnreachable, error)
    }

    pub fn usage(message: impl Into<String>) -> Failure {
        Failure(Exit::BadOptions, Diagnostic::new(message))
    }

    pub fn report(self) -> Exit {
        report::error(&self.1);
        self.0
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        Failure(Exit::Error, error)
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Failure {
        match error {
            LoadError::Invalid(error) => Failure::unparsable(error),
            LoadError::Missing(error) => error.into(),
        }
    }
}

impl From<Abort> for Failure {
    fn from(abort: Abort) -> Failure {
        match abort {
            Abort::Load(error) => error.into(),
            Abort::Run(error) => error.into(),
        }
    }
}

impl From<Ending> for Exit {
    fn from(ending: Ending) -> Exit {
        match ending {
            Ending::Succeeded => Exit::Success,
            Ending::HostsFailed => Exit::HostsFailed,
            Ending::HostsUnreachable => Exit::HostsUnreachable,
        }
    }
}
