//! An undefined value or an error. Either can travel as a value, and only fails when it is used.

use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;

use super::Dict;
use crate::data::vault::Vaulted;
use crate::data::{Diagnostic, Marks, Origin, closest};
use crate::template::syntax::Site;

pub type Outcome<T> = Result<T, Fault>;

/// Formats a fault. Once a secret has been read, its message leaves out what the placeholders stand for.
macro_rules! fault {
    ($wording:literal $($values:tt)*) => {
        $crate::template::runtime::Fault::worded($wording, format!($wording $($values)*))
    };
}

macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::template::runtime::fault!($($message)*))
    };
}
pub(crate) use {fail, fault};

#[derive(Clone)]
pub struct Fault(Rc<Details>);

/// Most faults end in `default` or `is defined`, so the place and the suggestion are worked out only for a report.
#[derive(Clone)]
struct Details {
    kind: FaultKind,
    diagnostic: Diagnostic,
    place: Option<(Site, u32)>,
    /// The name that was missed, and where it was looked for.
    missed: Option<(Arc<str>, Option<Dict>)>,
    /// The variables that led here, innermost first.
    chain: Vec<Arc<str>>,
    unopened: Option<Arc<Vaulted>>,
}

#[derive(Clone, Copy, PartialEq)]
enum FaultKind {
    Undefined,
    /// The message does not say yet what was being done.
    Bare,
    Explained,
    /// Never becomes a value: carrying on could take forever.
    Fatal,
}

impl Fault {
    fn of(kind: FaultKind, diagnostic: Diagnostic) -> Fault {
        Fault(Rc::new(Details { kind, diagnostic, place: None, missed: None, chain: Vec::new(), unopened: None }))
    }

    /// For a message that quotes no value.
    pub fn new(message: impl Into<String>) -> Fault {
        Fault::of(FaultKind::Bare, Diagnostic::new(message))
    }

    pub fn worded(wording: &str, message: String) -> Fault {
        let fixed_parts = || wording.split(['{', '}']).step_by(2).collect::<Vec<_>>();
        Fault::new(if is_sensitive() { fixed_parts().join("...") } else { message })
    }

    /// For a library's error, which may quote anything.
    pub fn from_error(error: impl Display) -> Fault {
        Diagnostic::new(error.to_string()).into()
    }

    /// A diagnostic that needs no further words.
    pub fn explained(diagnostic: Diagnostic) -> Fault {
        Fault::of(FaultKind::Explained, diagnostic)
    }

    /// Leaves out a name that the template may have computed from a secret.
    pub fn concealing(mut self, name: &str) -> Fault {
        if is_sensitive() {
            let details = self.edit();
            details.diagnostic = Diagnostic::new(details.diagnostic.message.replace(&format!("'{name}'"), "'...'"));
            details.missed = None;
        }
        self
    }

    /// A vaulted value that no password opens.
    pub fn sealed(diagnostic: Diagnostic, vaulted: Arc<Vaulted>) -> Fault {
        let mut fault = Fault::explained(diagnostic);
        fault.edit().unopened = Some(vaulted);
        fault
    }

    pub fn fatal(message: impl Into<String>) -> Fault {
        Fault::of(FaultKind::Fatal, Diagnostic::new(message))
    }

    pub fn undefined(message: impl Into<String>) -> Fault {
        Fault::of(FaultKind::Undefined, Diagnostic::new(message))
    }

    pub fn missing(mut self, name: Arc<str>, among: Option<Dict>) -> Fault {
        self.edit().missed = Some((name, among));
        self
    }

    pub fn is_undefined(&self) -> bool {
        self.0.kind == FaultKind::Undefined
    }

    pub fn unopened(&self) -> Option<&Vaulted> {
        self.0.unopened.as_deref()
    }

    pub fn is_fatal(&self) -> bool {
        self.0.kind == FaultKind::Fatal
    }

    pub fn missed_name(&self) -> Option<&str> {
        self.0.missed.as_ref().map(|(name, _)| &**name)
    }

    pub fn message(&self) -> &str {
        &self.0.diagnostic.message
    }

    /// Sets the place, unless a more exact one is known already.
    pub fn at(mut self, site: &Site, offset: u32) -> Fault {
        if self.0.place.is_none() && site.origin.is_some() {
            self.edit().place = Some((site.clone(), offset));
        }
        self
    }

    pub fn or_origin(mut self, origin: Option<Origin>) -> Fault {
        if self.0.place.is_none() && self.0.diagnostic.origin.is_none() {
            self.edit().diagnostic.origin = origin;
        }
        self
    }

    pub fn through(mut self, variable: Arc<str>) -> Fault {
        self.edit().chain.push(variable);
        self
    }

    /// Says what was being done, unless that has been said.
    pub fn during(mut self, activity: impl Display) -> Fault {
        if self.0.kind == FaultKind::Bare {
            let details = self.edit();
            details.kind = FaultKind::Explained;
            details.diagnostic.message = format!("{activity}: {}", details.diagnostic.message);
        }
        self
    }

    fn edit(&mut self) -> &mut Details {
        Rc::make_mut(&mut self.0)
    }

    fn suggestion(&self) -> Option<String> {
        let (name, among) = self.0.missed.as_ref()?;
        let keys = among.as_ref()?.keys();
        let names =
            keys.iter().filter(|key| !key.is_secret()).filter_map(|key| key.as_str()).filter(|key| *key != &**name);
        closest(name, names).map(|name| format!("did you mean '{name}'?"))
    }

    fn route(&self) -> Option<String> {
        const SHOWN: usize = 12;
        let chain = &self.0.chain;
        let names: Vec<&str> = chain.iter().rev().take(SHOWN).map(|name| &**name).collect();
        let more = if chain.len() > SHOWN { " -> ..." } else { "" };
        (!names.is_empty()).then(|| format!("reached through {}{more}", names.join(" -> ")))
    }
}

/// Whether a message could be quoting a secret.
fn is_sensitive() -> bool {
    super::marks::seen().contains(Marks::SECRET)
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Fault {
        let hidden = || Diagnostic::new("the cause is not shown, because it may quote a secret").at(diagnostic.origin);
        Fault::of(FaultKind::Bare, if is_sensitive() { hidden() } else { diagnostic })
    }
}

impl From<crate::compat::regex::Error> for Fault {
    fn from(error: crate::compat::regex::Error) -> Fault {
        Fault::from_error(error)
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Diagnostic {
        let mut diagnostic = fault.0.diagnostic.clone();
        let help: Vec<_> = [diagnostic.help.take(), fault.suggestion(), fault.route()].into_iter().flatten().collect();
        diagnostic.help = (!help.is_empty()).then(|| help.join("; "));
        diagnostic.undefined = fault.is_undefined();
        diagnostic.missing_name = fault.missed_name().map(Into::into);
        diagnostic.at(fault.0.place.as_ref().and_then(|(site, offset)| site.locate(*offset)))
    }
}
