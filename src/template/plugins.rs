//! Filters, tests and lookups that are not native.

use std::cell::RefCell;
use std::rc::Rc;

use super::runtime::{Args, Context, Fault, Outcome, Val};
use super::{Scope, Templar};
use crate::data::{Map, Result, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum PluginKind {
    Filter,
    Test,
    Lookup,
}

pub trait Plugins {
    /// Whether there is one of this name, which is not native.
    fn has(&self, kind: PluginKind, name: &str) -> bool;

    /// Whether the project has its own in place of a native one.
    fn overrides(&self, kind: PluginKind, name: &str) -> bool;

    /// `arguments` are the positional and the named ones. Only a lookup has variables within reach.
    fn call(
        &self,
        kind: PluginKind,
        name: &str,
        arguments: (Value, Map),
        within: Option<(&Templar, &Scope)>,
    ) -> Result<Value>;
}

thread_local! {
    static PLUGINS: RefCell<Option<Rc<dyn Plugins>>> = const { RefCell::new(None) };
}

/// Serves every template that this thread renders from now on.
pub fn use_plugins(plugins: Rc<dyn Plugins>) {
    PLUGINS.set(Some(plugins));
}

impl PluginKind {
    pub const ALL: [PluginKind; 3] = [PluginKind::Filter, PluginKind::Test, PluginKind::Lookup];

    pub fn noun(self) -> &'static str {
        ["filter", "test", "lookup"][self as usize]
    }

    pub fn has_plugin(self, name: &str) -> bool {
        PLUGINS.with_borrow(Clone::clone).is_some_and(|plugins| plugins.has(self, name))
    }

    /// What runs in place of native code, if anything does.
    pub(super) fn plugin(self, name: &str, is_native: bool) -> Option<Plugin<'_>> {
        let serves =
            |plugins: &Rc<dyn Plugins>| if is_native { plugins.overrides(self, name) } else { plugins.has(self, name) };
        Some(Plugin { plugins: PLUGINS.with_borrow(Clone::clone).filter(serves)?, kind: self, name })
    }
}

pub(super) struct Plugin<'a> {
    plugins: Rc<dyn Plugins>,
    kind: PluginKind,
    name: &'a str,
}

impl Plugin<'_> {
    /// An undefined argument passes through as the result.
    pub fn apply(&self, subject: Val, mut args: Args) -> Outcome<Val> {
        args.positional.insert(0, subject);
        Val::deferred(self.run(&args, None))
    }

    pub fn run(&self, args: &Args, context: Option<&Context>) -> Outcome<Val> {
        let run = || {
            args.check()?;
            let positional = args.positional.iter().map(Val::to_data).collect::<Outcome<Value>>()?;
            let named =
                args.named.iter().map(|(name, val)| Ok((name.clone(), val.to_data()?))).collect::<Outcome<_>>()?;
            let templar = context.map(|context| Templar { engine: context.engine.clone() });
            let within = templar.as_ref().zip(context.map(|context| &context.scope));
            match self.plugins.call(self.kind, self.name, (positional, named), within) {
                Ok(result) => Val::from_data(&result),
                Err(error) if error.undefined => Err(Fault::undefined(error.message)),
                Err(error) => Err(error.into()),
            }
        };
        run().map_err(|fault| fault.during(format_args!("The {} plugin '{}' failed", self.kind.noun(), self.name)))
    }
}
