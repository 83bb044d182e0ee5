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

    /// Only those of the arguments that a module on the host declares.
    pub fn fields_for(&self, declaration: &Declaration) -> Fields {
        let declared = self.args.iter().filter(|(name, _)| declaration.parameter(&name.to_text()).is_some());
        declared.map(|(name, value)| (name.to_string(), value.into())).collect()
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
