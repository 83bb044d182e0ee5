//! Jinja's tests, as in `x is defined`. To add one, write its function and list it in its family.

mod addresses;
mod comparisons;
mod files;
mod results;
mod text;
mod types;
mod versions;

use super::PluginKind;
use super::registry::Registry;
use super::runtime::{Args, Fault, Outcome, Val, limits};

pub type Test = fn(&Val, Args) -> Outcome<bool>;
type Family = super::registry::Family<Test>;

pub static TESTS: Registry<Test> = Registry::new(
    "test",
    &[
        addresses::FAMILY,
        comparisons::FAMILY,
        files::FAMILY,
        results::FAMILY,
        text::FAMILY,
        types::FAMILY,
        versions::FAMILY,
    ],
);

/// An undefined argument passes through as the result, unless the test is one that deals with such.
pub fn apply(name: &str, subject: Val, args: Args) -> Outcome<Val> {
    let native = TESTS.find(name);
    if let Some(plugin) = PluginKind::Test.plugin(name, native.is_ok()) {
        return plugin.apply(subject, args);
    }
    let test = native.map_err(|error| Fault::explained(error).concealing(name))?;
    let run = || {
        limits::spend(limits::weight(&subject) + args.weight())?;
        if !types::SEE_UNDEFINED.contains(&test.name) {
            subject.check()?;
            args.check()?;
        }
        (test.function)(&subject, args).map(Val::Bool)
    };
    Val::deferred(run().map_err(|fault| fault.during(format_args!("The test plugin '{test}' failed"))))
}

/// The verdict of a test that takes no arguments.
fn plain(args: Args, verdict: bool) -> Outcome<bool> {
    args.none().map(|()| verdict)
}
