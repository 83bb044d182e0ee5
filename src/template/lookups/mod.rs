//! Lookups, which also stand behind `with_*`. To add one, write its function and list it in its family.

mod files;
mod lists;
mod options;
mod password;
mod sequence;
mod system;
mod tables;
mod variables;
mod web;

use super::PluginKind;
use super::python::methods::string;
use super::registry::Registry;
use super::runtime::{Args, Context, Fault, Outcome, Val};
use crate::data::{Diagnostic, warn};

/// One use of a lookup.
pub struct Call<'a> {
    context: &'a Context,
    terms: Vec<Val>,
    /// Only keywords.
    options: Args,
    is_loop: bool,
}

pub type Lookup = fn(Call) -> Outcome<Vec<Val>>;
type Family = super::registry::Family<Lookup>;

pub static LOOKUPS: Registry<Lookup> = Registry::new(
    "lookup",
    &[
        files::FAMILY,
        lists::FAMILY,
        lists::COMMUNITY,
        password::FAMILY,
        sequence::FAMILY,
        system::FAMILY,
        tables::FAMILY,
        variables::FAMILY,
        web::FAMILY,
    ],
);

/// These deal with undefined terms and options themselves.
const SEE_UNDEFINED: [&str; 2] = ["env", "first_found"];

pub fn query(context: &Context, mut args: Args) -> Outcome<Val> {
    args.take("wantlist");
    Ok(call(context, args)?.unwrap_or_default().into())
}

/// One result stands by itself, and several strings are joined with commas.
pub fn lookup(context: &Context, mut args: Args) -> Outcome<Val> {
    if args.take("wantlist").flag()? {
        return query(context, args);
    }
    let Some(results) = call(context, args)? else { return Ok(Val::None) };
    Ok(match (&results[..], results.iter().map(Val::as_str).collect::<Option<Vec<_>>>()) {
        ([only], _) => only.clone(),
        ([_, ..], Some(texts)) => string::join(",", texts.into_iter().map(Ok))?.into(),
        _ => results.into(),
    })
}

pub fn for_loop(context: &Context, name: &str, terms: Val) -> Outcome<Val> {
    let terms = if terms.is_sequence() || matches!(terms, Val::Range(_)) { terms.members()? } else { vec![terms] };
    run(name, Call { context, terms, options: Args::default(), is_loop: true }).map(Val::from)
}

/// Nothing if the lookup failed and `errors` lets it.
fn call(context: &Context, mut args: Args) -> Outcome<Option<Vec<Val>>> {
    let (name, errors) = (args.shift("name"), args.take("errors"));
    let (name, terms) = (name.text()?, std::mem::take(&mut args.positional));
    let errors = errors.choice(&["strict", "warn", "ignore"])?;
    match run(name, Call { context, terms, options: args, is_loop: false }) {
        Err(fault)
            if errors != "strict"
                && !fault.is_undefined()
                && !fault.is_fatal()
                && (LOOKUPS.find(name).is_ok() || PluginKind::Lookup.has_plugin(name)) =>
        {
            if errors == "warn" {
                warn(fault.into());
            }
            Ok(None)
        }
        results => results.map(Some),
    }
}

/// The lookups that only read. Any other may start a program, write a file or send a request.
const READ_ONLY: &str = "config csvfile dict env file fileglob first_found flattened indexed_items ini \
    inventory_hostnames items list nested sequence subelements template together unvault varnames vars";

fn run(name: &str, call: Call) -> Outcome<Vec<Val>> {
    let engine = &call.context.engine;
    engine.lookups.update(|count| count + 1);
    if !READ_ONLY.split(' ').any(|known| known == crate::settings::short_name(name)) {
        if engine.forbids_effects.get() {
            return Err(Fault::fatal(format!("the lookup '{name}' cannot run ahead of its task")));
        }
        engine.effects.update(|count| count + 1);
    }
    let unknown =
        |error| Fault::explained(Diagnostic { message: format!("The lookup plugin '{name}' was not found."), ..error });
    let native = LOOKUPS.find(name);
    if let Some(plugin) = PluginKind::Lookup.plugin(name, native.is_ok()) {
        return match plugin.run(&Args { positional: call.terms, ..call.options }, Some(call.context))? {
            results if results.is_sequence() => results.members(),
            other => {
                Err(Fault::new(format!("The lookup plugin '{name}' returned a {}, not a list", other.type_name())))
            }
        };
    }
    let lookup = native.map_err(|error| unknown(error).concealing(name))?;
    if !SEE_UNDEFINED.contains(&lookup.name) {
        call.terms.iter().try_for_each(Val::check)?;
        call.options.check()?;
    }
    (lookup.function)(call).map_err(|fault| fault.during(format_args!("The lookup plugin '{name}' failed")))
}

fn texts(terms: &[Val]) -> Outcome<Vec<&str>> {
    terms.iter().map(Val::expect_str).collect()
}
