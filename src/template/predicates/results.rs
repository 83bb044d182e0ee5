//! Tests of a registered result.

use super::Family;
use crate::data::{Diagnostic, warn};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("failed", failed),
        ("failure", failed),
        ("succeeded", succeeded),
        ("success", succeeded),
        ("successful", succeeded),
        ("changed", changed),
        ("change", changed),
        ("skipped", skipped),
        ("skip", skipped),
        ("unreachable", |result, args| Ok(flag(result, args, "unreachable")? == Some(true))),
        ("reachable", |result, args| Ok(flag(result, args, "unreachable")? != Some(true))),
        ("timedout", timed_out),
        ("started", |result, args| progress(result, args, "started")),
        ("finished", |result, args| progress(result, args, "finished")),
    ],
};

fn field(result: &Val, name: &str) -> Outcome<Option<Val>> {
    let Val::Dict(result) = result else { fail!("The '{name}' test expects a dictionary") };
    result.field(name)
}

fn flag(result: &Val, args: Args, name: &str) -> Outcome<Option<bool>> {
    args.none()?;
    field(result, name)?.map(|val| val.truth()).transpose()
}

fn failed(result: &Val, args: Args) -> Outcome<bool> {
    Ok(flag(result, args, "failed")? == Some(true))
}

fn succeeded(result: &Val, args: Args) -> Outcome<bool> {
    failed(result, args).map(|failed| !failed)
}

fn skipped(result: &Val, args: Args) -> Outcome<bool> {
    Ok(flag(result, args, "skipped")? == Some(true))
}

fn changed(result: &Val, args: Args) -> Outcome<bool> {
    match (flag(result, args, "changed")?, field(result, "results")) {
        (None, Ok(Some(Val::List(items)))) => {
            Ok(items.members()?.iter().any(|item| matches!(flag(item, Args::default(), "changed"), Ok(Some(true)))))
        }
        (changed, _) => Ok(changed == Some(true)),
    }
}

fn timed_out(result: &Val, args: Args) -> Outcome<bool> {
    match field(result, "timedout")? {
        Some(details) if details.truth()? => Ok(flag(&details, args, "period")? == Some(true)),
        _ => Ok(false),
    }
}

fn progress(result: &Val, args: Args, name: &str) -> Outcome<bool> {
    Ok(flag(result, args, name)?.unwrap_or_else(|| {
        warn(Diagnostic::new(format!("The '{name}' test expects an async task, but a non-async task was tested")));
        true
    }))
}
