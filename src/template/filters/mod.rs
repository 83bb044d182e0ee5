//! Filters. To add one, write its function and list it in its family.

mod addresses;
mod combinatorics;
mod dictionaries;
mod encoding;
mod hashing;
mod html;
mod layout;
mod numbers;
mod ordering;
pub mod passwords;
mod paths;
mod patterns;
mod pretty;
mod query;
mod random;
mod selection;
mod sequences;
mod serialization;
mod sets;
mod sizes;
mod subnets;
mod text;
mod time;
mod values;

pub use combinatorics::{cartesian, transpose};
pub use dictionaries::{children, entries_as_items};
pub use html::markup;
pub use patterns::compile;
pub use sequences::flattened;
pub use sets::set_of;

use super::PluginKind;
use super::registry::Registry;
use super::runtime::{Args, Fault, Outcome, Val, limits};

pub type Filter = fn(Val, Args) -> Outcome<Val>;
type Family = super::registry::Family<Filter>;

pub static FILTERS: Registry<Filter> = Registry::new(
    "filter",
    &[
        addresses::FAMILY,
        combinatorics::FAMILY,
        dictionaries::FAMILY,
        encoding::FAMILY,
        hashing::FAMILY,
        html::FAMILY,
        layout::FAMILY,
        numbers::FAMILY,
        ordering::FAMILY,
        passwords::FAMILY,
        paths::FAMILY,
        patterns::FAMILY,
        query::FAMILY,
        random::FAMILY,
        selection::FAMILY,
        sequences::FAMILY,
        serialization::FAMILY,
        sets::FAMILY,
        sizes::FAMILY,
        subnets::FAMILY,
        text::FAMILY,
        time::FAMILY,
        values::FAMILY,
    ],
);

/// An undefined argument passes through as the result, unless the filter is one that deals with such.
pub fn apply(name: &str, subject: Val, args: Args) -> Outcome<Val> {
    let native = FILTERS.find(name);
    if let Some(plugin) = PluginKind::Filter.plugin(name, native.is_ok()) {
        return plugin.apply(subject, args);
    }
    let filter = native.map_err(|error| Fault::explained(error).concealing(name))?;
    let run = || {
        limits::spend(limits::weight(&subject) + args.weight())?;
        if !values::SEE_UNDEFINED.contains(&filter.name) {
            subject.check()?;
            args.check()?;
        }
        match (filter.function)(subject, args)? {
            range @ Val::Range(_) => range.members().map(Val::from),
            result => Ok(result),
        }
    };
    Val::deferred(run().map_err(|fault| fault.during(format_args!("The filter plugin '{filter}' failed"))))
}
