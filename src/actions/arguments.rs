//! An action's arguments, read as a module's are.

use super::Invocation;
use crate::data::{Diagnostic, Map, Result, Value, json};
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

    /// A variable that changes how the action works, rendered.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        self.scope.get(name).map_or(Ok(None), |value| self.templar.render(&value, self.scope))
    }

    /// Checks the arguments against the declaration, and reads those that `A` names. Paths are the controller's.
    pub fn arguments<A: Arguments>(&self, declaration: &Declaration) -> Result<A> {
        parse(&self.args, declaration)
    }

    /// The same for an action that takes any other parameter too.
    pub fn arguments_and_rest<A: Arguments>(&self, declaration: &Declaration) -> Result<(A, Map)> {
        let is_declared = |(name, _): &(Value, Value)| declaration.parameter(&name.to_text()).is_some();
        let (declared, rest): (Vec<_>, Vec<_>) = self.args.clone().into_iter().partition(is_declared);
        Ok((parse(&declared.into_iter().collect(), declaration)?, rest.into_iter().collect()))
    }
}

fn parse<A: Arguments>(args: &Map, declaration: &Declaration) -> Result<A> {
    let given = Given { fields: &json::to_fields(args), environment: &Environment::default() };
    given.parse(declaration).map_err(|failure| {
        let complaint = Diagnostic::new(failure.to_string());
        match given.fields.keys().find(|name| declaration.parameter(name).is_none()) {
            Some(unknown) => complaint.suggest(unknown, declaration.parameters.iter().flat_map(|it| it.names())),
            None => complaint,
        }
    })
}
