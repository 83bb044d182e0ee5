//! The arguments of a call, bound to parameters by Python's rules.

use std::sync::Arc;

use super::{Fault, Outcome, Val, fail, limits};
use crate::data::Diagnostic;

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Val>,
    pub named: Vec<(Arc<str>, Val)>,
}

impl Args {
    pub fn of(positional: impl Into<Vec<Val>>) -> Args {
        Args { positional: positional.into(), named: Vec::new() }
    }

    fn values(&self) -> impl Iterator<Item = &Val> {
        self.positional.iter().chain(self.named.iter().map(|(_, val)| val))
    }

    /// Fails on the first argument that is undefined.
    pub fn check(&self) -> Outcome<()> {
        self.values().try_for_each(Val::check)
    }

    /// The work of one pass over each.
    pub fn weight(&self) -> usize {
        self.values().map(|val| limits::MEMBER + limits::weight(val)).sum()
    }

    /// Binds every argument, and refuses any that has no parameter.
    pub fn bind<const N: usize>(mut self, names: [&'static str; N]) -> Outcome<[Arg; N]> {
        if self.positional.len() > N {
            fail!("takes at most {N} argument(s) ({} given)", self.positional.len());
        }
        let mut positional = std::mem::take(&mut self.positional).into_iter();
        let bound = names.map(|name| positional.next().map_or_else(|| self.take(name), |val| Arg::new(name, val)));
        match self.named.first() {
            Some((name, _)) if names.contains(&&**name) => fail!("got multiple values for argument '{name}'"),
            Some((name, _)) => {
                Err(Diagnostic::new(format!("'{name}' is not a valid option")).suggest(name, names).into())
            }
            None => Ok(bound),
        }
    }

    pub fn none(self) -> Outcome<()> {
        self.bind([]).map(drop)
    }

    /// The one argument, which is required.
    pub fn only(self, name: &'static str) -> Outcome<Val> {
        let [arg] = self.bind([name])?;
        arg.required()
    }

    /// Removes a keyword argument.
    pub fn take(&mut self, name: &'static str) -> Arg {
        let index = self.named.iter().position(|(candidate, _)| &**candidate == name);
        Arg { name, val: index.map(|index| self.named.remove(index).1) }
    }

    /// Removes the first positional argument.
    pub fn shift(&mut self, name: &'static str) -> Arg {
        Arg { name, val: (!self.positional.is_empty()).then(|| self.positional.remove(0)) }
    }

    /// The positional arguments, however many, where no keyword is left.
    pub fn rest(mut self) -> Outcome<Vec<Val>> {
        let positional = std::mem::take(&mut self.positional);
        self.none().map(|()| positional)
    }
}

/// One parameter, and what was passed for it.
pub struct Arg {
    name: &'static str,
    pub val: Option<Val>,
}

impl Arg {
    pub fn new(name: &'static str, val: Val) -> Arg {
        Arg { name, val: Some(val) }
    }

    fn absent(&self) -> Fault {
        Fault::new(format!("missing required argument '{}'", self.name))
    }

    pub fn required(&self) -> Outcome<Val> {
        self.val.clone().ok_or_else(|| self.absent())
    }

    /// What was passed, unless that is none.
    pub fn given(&self) -> Option<&Val> {
        self.val.as_ref().filter(|val| !val.is_none())
    }

    pub fn or(&self, default: impl Into<Val>) -> Val {
        self.val.clone().unwrap_or_else(|| default.into())
    }

    pub fn text(&self) -> Outcome<&str> {
        self.val.as_ref().ok_or_else(|| self.absent())?.expect_str()
    }

    pub fn optional_text(&self) -> Outcome<Option<&str>> {
        self.given().map(Val::expect_str).transpose()
    }

    pub fn text_or<'a>(&'a self, default: &'a str) -> Outcome<&'a str> {
        Ok(self.optional_text()?.unwrap_or(default))
    }

    pub fn int(&self) -> Outcome<i64> {
        self.required()?.expect_int()
    }

    pub fn optional_int(&self) -> Outcome<Option<i64>> {
        self.given().map(Val::expect_int).transpose()
    }

    pub fn int_or(&self, default: i64) -> Outcome<i64> {
        Ok(self.optional_int()?.unwrap_or(default))
    }

    pub fn flag(&self) -> Outcome<bool> {
        self.flag_or(false)
    }

    pub fn flag_or(&self, default: bool) -> Outcome<bool> {
        self.val.as_ref().map_or(Ok(default), Val::truth)
    }

    /// One of a few words, the first of which is the default.
    pub fn choice(&self, choices: &[&'static str]) -> Outcome<&'static str> {
        let given = self.text_or(choices[0])?;
        match choices.iter().find(|&&choice| choice == given) {
            Some(choice) => Ok(choice),
            None => fail!("Invalid {} '{given}'. Must be one of: {}", self.name, choices.join(", ")),
        }
    }
}
