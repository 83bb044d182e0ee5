//! The modules that run on a host.

mod context;
mod declaration;

pub use context::{Cancellation, Controller};
pub use declaration::{Declaration, Effects, Parameter, ParameterType};

use crate::wire::{Call, Outcome};

/// The modules that a playbook can name and that need no work on the controller.
pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    std::iter::empty()
}

/// Runs one call to its end. Several may run at once, on threads of one process.
pub fn run(call: &Call, _controller: &dyn Controller) -> Outcome {
    let fields = [("msg".into(), format!("this helper has no module named {}", call.module).into())];
    Outcome { failed: true, fields: fields.into_iter().collect(), ..Outcome::default() }
}
