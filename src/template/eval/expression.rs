//! Expressions.

use super::{Eval, Object, globals};
use crate::data::{Diagnostic, Value, warn};
use crate::template::python::{arithmetic, compare, subscript};
use crate::template::runtime::{Dict, Fault, Outcome, Slot, Val, limits};
use crate::template::syntax::tree::{Comparison, Expr, Name, Node};
use crate::template::{filters, is_template, predicates};

impl Eval<'_> {
    pub fn expression(&self, expression: &Expr) -> Outcome<Val> {
        match self.node(expression).and_then(|val| limits::step_over(&val).map(|()| val)) {
            Ok(Val::Fault(fault)) => Ok(Val::Fault(self.placing(expression)(fault))),
            other => other.map_err(self.placing(expression)),
        }
    }

    pub fn placing(&self, expression: &Expr) -> impl Fn(Fault) -> Fault {
        |fault| fault.at(&self.at.site, expression.offset)
    }

    pub fn holds(&self, condition: &Expr) -> Outcome<bool> {
        self.expression(condition)?.truth()
    }

    fn all(&self, expressions: &[Expr]) -> Outcome<Vec<Val>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    fn node(&self, expression: &Expr) -> Outcome<Val> {
        match &*expression.node {
            Node::Constant(val) => Ok(val.clone()),
            Node::Embedded(text) => {
                let origin = self.at.site.locate(expression.offset);
                warn(Diagnostic::new("Jinja constant strings should not contain embedded templates.").at(origin));
                self.run.context.render(&Value::trusted(text.clone(), origin))
            }
            Node::Variable(name) => self.variable(name),
            Node::List(items) => self.all(items).map(Val::from),
            Node::Tuple(items) => self.all(items).map(Val::tuple),
            Node::Dict(entries) => {
                let pairs = entries.iter().map(|(key, val)| Ok((self.expression(key)?, self.expression(val)?)));
                Dict::from_pairs(pairs.collect::<Outcome<Vec<_>>>()?).map(Val::Dict)
            }
            Node::Attribute(owner, name) => subscript::attribute(&self.expression(owner)?, name),
            Node::Item(owner, key) => subscript::item(&self.expression(owner)?, &self.expression(key)?),
            Node::Slice(owner, bounds) => self.slice(owner, bounds),
            Node::Not(operand) => Ok((!self.holds(operand)?).into()),
            Node::Negate(operand) => arithmetic::negate(&self.expression(operand)?),
            Node::And(left, right) => self.short_circuit(left, right, false),
            Node::Or(left, right) => self.short_circuit(left, right, true),
            Node::Arithmetic(operator, left, right) => {
                arithmetic::apply(*operator, &self.expression(left)?, &self.expression(right)?)
            }
            Node::Concat(parts) => self.concat(parts),
            Node::Compare(first, links) => self.compare(first, links).map(Val::Bool),
            Node::Conditional { condition, then, otherwise } => match (self.holds(condition)?, otherwise) {
                (true, _) => self.expression(then),
                (false, Some(otherwise)) => self.expression(otherwise),
                (false, None) => Ok(Object::NoElse.into()),
            },
            Node::Filter(name, subject, arguments) => {
                filters::apply(name, self.expression(subject)?, self.arguments(arguments)?)
            }
            Node::Test(name, subject, arguments) => {
                predicates::apply(name, self.expression(subject)?, self.arguments(arguments)?)
            }
            Node::Call(callee, arguments) => self.call(callee, arguments),
            Node::Capture(body) => self.capture(|output| self.detached().body(body, output)),
            Node::Caller(definition) => Ok(Object::Macro(definition.clone(), self.closure()).into()),
        }
    }

    fn variable(&self, name: &Name) -> Outcome<Val> {
        if let Some(val) = self.at.frame.get(name) {
            return Ok(val);
        }
        let variables = &self.run.variables;
        if let Some(slot) = self.at.frame.sees_variables.then(|| variables.slot(&name.clone().into())).flatten() {
            return read_variable(&slot, name);
        }
        Ok(match &**name {
            "self" => Object::Blocks(self.closure()).into(),
            "vars" => variables.clone().into(),
            _ => globals::find(name, self.run.context).unwrap_or_else(|| {
                let fault = Fault::undefined(format!("'{name}' is undefined"));
                Val::Fault(fault.missing(name.clone(), Some(Dict::variables(self.run.context.clone()))))
            }),
        })
    }

    fn slice(&self, owner: &Expr, bounds: &[Option<Expr>; 3]) -> Outcome<Val> {
        let owner = self.expression(owner)?;
        let mut numbers = [None; 3];
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            let bound = bound.as_ref().map(|bound| self.expression(bound)).transpose()?;
            *number = bound.filter(|bound| !bound.is_none()).map(|bound| bound.expect_int()).transpose()?;
        }
        subscript::slice(&owner, numbers)
    }

    fn short_circuit(&self, left: &Expr, right: &Expr, decisive: bool) -> Outcome<Val> {
        let left = self.expression(left)?;
        if left.truth()? == decisive { Ok(left) } else { self.expression(right) }
    }

    fn concat(&self, parts: &[Expr]) -> Outcome<Val> {
        let parts = parts.iter().map(|part| self.expression(part)?.to_text()).collect::<Outcome<Vec<_>>>()?;
        limits::check_text(parts.iter().map(|part| part.len()).sum())?;
        Ok(parts.concat().into())
    }

    fn compare(&self, first: &Expr, links: &[(Comparison, Expr)]) -> Outcome<bool> {
        let mut left = self.expression(first)?;
        for (comparison, right) in links {
            let right = self.expression(right)?;
            if !compare::holds(*comparison, &left, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }
}

/// A fault inside a variable's template remembers the variable.
fn read_variable(slot: &Slot, name: &Name) -> Outcome<Val> {
    let renders = slot.unread().is_some_and(is_template);
    match slot.get() {
        Ok(Val::Fault(fault)) if renders => Ok(Val::Fault(fault.through(name.clone()))),
        other => other.map_err(|fault| fault.through(name.clone())),
    }
}
