//! A complaint about the user's input: what is wrong, where, and what to do.

use std::cell::Cell;
use std::fmt;
use std::sync::{Arc, OnceLock};

use super::Origin;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub message: String,
    pub origin: Option<Origin>,
    pub help: Option<String>,
    /// The cause is an undefined variable, which some callers tolerate.
    pub undefined: bool,
    /// The variable or attribute that was not found.
    pub missing_name: Option<Arc<str>>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: None, help: None, undefined: false, missing_name: None }
    }

    pub fn unreadable(path: &std::path::Path, error: &std::io::Error) -> Self {
        Self::new(format!("cannot read {}: {error}", path.display()))
    }

    /// Sets the place, unless a more exact one is known already.
    pub fn at(mut self, origin: impl Into<Option<Origin>>) -> Self {
        self.origin = self.origin.or(origin.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Offers the candidate that `typed` is most likely a misspelling of, if there is one.
    pub fn suggest<'a>(self, typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, candidates) {
            Some(name) => self.help(format!("did you mean '{name}'?")),
            None => self,
        }
    }

    /// Says what was being done.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing takes quadratic time.
    const LONGEST: usize = 200;
    let typed = Some(typed).filter(|typed| typed.len() <= LONGEST)?.to_lowercase();
    let tolerance = (typed.chars().count() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= LONGEST)
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

static WARNING_SINK: OnceLock<Box<dyn Fn(Diagnostic) + Send + Sync>> = OnceLock::new();

/// Chooses where warnings go, once per process.
pub fn on_warning(sink: impl Fn(Diagnostic) + Send + Sync + 'static) {
    let _ = WARNING_SINK.set(Box::new(sink));
}

/// Reports something that does not stop the work. The sink drops repeats.
pub fn warn(warning: Diagnostic) {
    if let (Some(sink), false) = (WARNING_SINK.get(), MUTED.get()) {
        sink(warning);
    }
}

thread_local! {
    static MUTED: Cell<bool> = const { Cell::new(false) };
}

/// For a look ahead at work that will warn when it is really done.
pub fn without_warnings<T>(look: impl FnOnce() -> T) -> T {
    let before = MUTED.replace(true);
    let found = look();
    MUTED.set(before);
    found
}
