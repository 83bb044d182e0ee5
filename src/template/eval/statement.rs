//! Statements.

use super::{Eval, Object, Output};
use crate::template::runtime::{Outcome, Val, fail, limits};
use crate::template::syntax::tree::{Statement, Target};

/// How a body ended.
#[derive(PartialEq)]
pub enum Flow {
    Finished,
    Break,
    Continue,
}

impl Eval<'_> {
    pub fn body(&self, body: &[Statement], output: &mut Output) -> Outcome<Flow> {
        limits::step()?;
        for statement in body {
            let flow = self.statement(statement, output)?;
            if flow != Flow::Finished {
                return Ok(flow);
            }
        }
        Ok(Flow::Finished)
    }

    fn statement(&self, statement: &Statement, output: &mut Output) -> Outcome<Flow> {
        match statement {
            Statement::Text(_) | Statement::Emit(_) | Statement::Block(_) if self.only_defines() => {}
            Statement::Text(text) => output.push(text.clone())?,
            Statement::Emit(expression) => output.push(self.expression(expression)?)?,
            Statement::If { condition, then, otherwise } => {
                return self.body(if self.holds(condition)? { then } else { otherwise }, output);
            }
            Statement::For(each) => {
                let items = self.expression(&each.items)?;
                self.run_loop(each, &items, 0, output).map_err(self.placing(&each.items))?;
            }
            Statement::Set(target, expression) => {
                self.assign(target, self.expression(expression)?).map_err(self.placing(expression))?;
            }
            Statement::With(assignments, body) => {
                let inner = self.nested();
                for (target, expression) in assignments {
                    inner.assign(target, self.expression(expression)?).map_err(self.placing(expression))?;
                }
                return inner.body(body, output);
            }
            Statement::Macro(definition) => {
                self.at.frame.set(definition.name.clone(), Object::Macro(definition.clone(), self.closure()).into());
            }
            Statement::Block(block) => self.block(&block.name, 0, block.scoped, output)?,
            Statement::Extends(name) => self.extend(name).map_err(self.placing(name))?,
            Statement::Include { name, ignore_missing, with_context } => {
                self.include(name, *ignore_missing, *with_context, output).map_err(self.placing(name))?;
            }
            Statement::Import { name, imported, with_context } => {
                self.import(name, imported, *with_context).map_err(self.placing(name))?;
            }
            Statement::Do(expression) => self.expression(expression)?.check()?,
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Finished)
    }

    pub fn assign(&self, target: &Target, val: Val) -> Outcome<()> {
        match target {
            Target::Name(name) => self.at.frame.set(name.clone(), val),
            Target::Attribute(owner, name) => {
                let owner = self.expression(owner)?.usable()?;
                let Some(Object::Namespace(fields)) = owner.as_object() else {
                    fail!("cannot assign attribute on non-namespace object");
                };
                fields.set(&name.clone().into(), val)?;
            }
            Target::Unpack(targets) => {
                let members = val.members()?;
                if members.len() != targets.len() {
                    let problem = if members.len() < targets.len() { "not enough" } else { "too many" };
                    fail!("{problem} values to unpack (expected {}, got {})", targets.len(), members.len());
                }
                targets.iter().zip(members).try_for_each(|(target, member)| self.assign(target, member))?;
            }
        }
        Ok(())
    }
}
