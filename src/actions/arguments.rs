//! An action's arguments, read as a module's are.

use super::Invocation;
use crate::data::{Diagnostic, Result, json};
use crate::modules::framework::{Arguments, Declaration, Environment, Given};
use crate::wire::Fields;

impl Invocation<'_> {
    /// The arguments as they go to a host.
    pub fn fields(&self) -> Fields {
        json::to_fields(&self.args)
    }

    /// Checks the arguments against the declaration, and reads those that `A` names. Paths are the controller's.
    pub fn arguments<A: Arguments>(&self, declaration: &Declaration) -> Result<A> {
        let given = Given { fields: &self.fields(), environment: &Environment::default() };
        given.parse(declaration).map_err(|failure| {
            let complaint = Diagnostic::new(failure.to_string());
            match given.fields.keys().find(|name| declaration.parameter(name).is_none()) {
                Some(unknown) => complaint.suggest(unknown, declaration.parameters.iter().flat_map(|it| it.names())),
                None => complaint,
            }
        })
    }
}
