//! Building a module's outcome, and the error that becomes a failed one.

use std::fmt::{self, Display};
use std::io;

use serde_json::Value as Json;

use crate::compat::regex;
use crate::wire::{Diff, Outcome};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Outcome {
    pub fn new(changed: bool) -> Outcome {
        Outcome { changed, ..Outcome::default() }
    }

    pub fn skipped(message: impl Into<String>) -> Outcome {
        Outcome { skipped: true, ..Outcome::default() }.with("msg", message.into())
    }

    pub fn set(&mut self, name: &str, value: impl Into<Json>) {
        self.fields.insert(name.into(), value.into());
    }

    pub fn with(mut self, name: &str, value: impl Into<Json>) -> Outcome {
        self.set(name, value);
        self
    }

    pub fn with_diffs(mut self, diffs: impl IntoIterator<Item = Diff>) -> Outcome {
        self.diffs.extend(diffs);
        self
    }

    /// A failure that keeps these return values.
    pub fn fail(self, message: impl Into<String>) -> Failure {
        Failure(Box::new(Outcome { failed: true, ..self }.with("msg", message.into())))
    }
}

/// Why a module stopped, with any return values that go with it.
#[derive(Debug)]
pub struct Failure(pub(super) Box<Outcome>);

impl Failure {
    pub fn new(message: impl Into<String>) -> Failure {
        Outcome::default().fail(message)
    }

    pub fn with(mut self, name: &str, value: impl Into<Json>) -> Failure {
        self.0.set(name, value);
        self
    }

    /// For a message that playbooks compare whole, so that its cause has to go beside it.
    pub fn because(self, error: &io::Error) -> Failure {
        self.with("details", os_error(error))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.fields.contains_key(name)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.fields.get("msg").and_then(Json::as_str).unwrap_or_default())
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Outcome {
        *failure.0
    }
}

impl From<regex::Error> for Failure {
    fn from(error: regex::Error) -> Failure {
        Failure::new(format!("Unable to use the regular expression: {error}"))
    }
}

/// Turns an error of the operating system into a failure that says what was being done.
pub trait Explain<T> {
    /// `Could not {verb} {subject}: [Errno 2] No such file or directory`.
    fn could_not(self, verb: &str, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Explain<T> for Result<T, E> {
    fn could_not(self, verb: &str, subject: impl Display) -> Result<T> {
        self.map_err(|error| Failure::new(format!("Could not {verb} {subject}: {}", os_error(&error.into()))))
    }
}

/// An error as Python prints it, which is what playbooks search messages for.
pub fn os_error(error: &io::Error) -> String {
    let text = error.to_string();
    match error.raw_os_error() {
        Some(number) => format!("[Errno {number}] {}", text.trim_end_matches(&format!(" (os error {number})"))),
        None => text,
    }
}
