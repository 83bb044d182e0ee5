//! Calls, and macros in particular.

use super::{Closure, Eval, Object};
use crate::template::python::methods;
use crate::template::runtime::{Args, Dict, Fault, Outcome, Val, fail, limits};
use crate::template::syntax::tree::{Argument, Expr, Macro};

impl Eval<'_> {
    pub fn arguments(&self, arguments: &[Argument]) -> Outcome<Args> {
        let mut args = Args::default();
        for argument in arguments {
            match argument {
                Argument::Positional(value) => args.positional.push(self.expression(value)?),
                Argument::Named(name, value) => args.named.push((name.clone(), self.expression(value)?)),
                Argument::Spread(values) => args.positional.extend(self.expression(values)?.members()?),
                Argument::SpreadNamed(values) => {
                    for (name, val) in self.expression(values)?.expect_dict()?.entries()? {
                        args.named.push((name.expect_str()?.into(), val));
                    }
                }
            }
        }
        Ok(args)
    }

    pub fn call(&self, callee: &Expr, arguments: &[Argument]) -> Outcome<Val> {
        let (callee, args) = (self.expression(callee)?, self.arguments(arguments)?);
        // A failed `{% set _ = items.remove(x) %}` goes unnoticed in Ansible too.
        Val::deferred(self.invoke(&callee, args))
    }

    fn invoke(&self, callee: &Val, args: Args) -> Outcome<Val> {
        callee.check()?;
        match callee.as_object() {
            Some(Object::Macro(definition, closure)) => self.call_macro(definition, closure, args),
            Some(Object::Function(function)) => function(self.run.context, args),
            Some(Object::Method(owner, name)) => args.check().and_then(|()| methods::call(owner, name, args)),
            Some(Object::Loop(position)) => self.recurse(position, &args.only("iterable")?),
            Some(Object::Block { name, level, closure }) => {
                self.capture(|output| self.enter(closure).block(name, *level, false, output))
            }
            Some(Object::Joiner { separator, used }) => {
                Ok(if used.replace(true) { separator.clone() } else { "".into() })
            }
            _ => fail!("'{}' object is not callable", callee.type_name()),
        }
    }

    fn call_macro(&self, definition: &Macro, closure: &Closure, mut args: Args) -> Outcome<Val> {
        let _level = limits::descend()?;
        let inner = self.enter(closure).detached();
        let (name, frame) = (&definition.name, &inner.at.frame);
        let no_caller = || Val::Fault(Fault::undefined("No caller defined"));
        if &**name != "caller" {
            frame.set("caller".into(), args.take("caller").val.unwrap_or_else(no_caller));
        }
        let mut positional = args.positional.into_iter();
        for (parameter, default) in &definition.parameters {
            let named = args.named.iter().position(|(name, _)| name == parameter);
            let val = match (positional.next().or_else(|| named.map(|index| args.named.remove(index).1)), default) {
                (Some(val), _) => val,
                (None, Some(default)) => inner.expression(default)?,
                (None, None) => Val::Fault(Fault::undefined(format!("parameter '{parameter}' was not provided"))),
            };
            frame.set(parameter.clone(), val);
        }
        if definition.takes_varargs {
            frame.set("varargs".into(), Val::tuple(positional));
        } else if positional.len() > 0 {
            fail!("macro '{name}' takes not more than {} argument(s)", definition.parameters.len());
        }
        if definition.takes_kwargs {
            frame.set(
                "kwargs".into(),
                Dict::from_pairs(args.named.into_iter().map(|(name, val)| (name.into(), val)))?.into(),
            );
        } else if let Some((keyword, _)) = args.named.first() {
            fail!("macro '{name}' takes no keyword argument '{keyword}'");
        }
        self.capture(|output| inner.body(&definition.body, output))
    }
}
