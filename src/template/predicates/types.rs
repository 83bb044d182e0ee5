//! Tests of what kind of value something is.

use super::{Family, TESTS, plain};
use crate::compat::boolean;
use crate::data::Marks;
use crate::template::PluginKind;
use crate::template::filters::FILTERS;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("defined", defined),
        ("undefined", |val, args| defined(val, args).map(|defined| !defined)),
        ("none", |val, args| plain(args, val.is_none())),
        ("boolean", |val, args| plain(args, matches!(val, Val::Bool(_)))),
        ("true", |val, args| plain(args, matches!(val, Val::Bool(true)))),
        ("false", |val, args| plain(args, matches!(val, Val::Bool(false)))),
        ("integer", |val, args| plain(args, matches!(val, Val::Int(_) | Val::BigInt(_)))),
        ("float", |val, args| plain(args, matches!(val, Val::Float(_)))),
        ("number", |val, args| plain(args, val.is_number())),
        ("nan", not_a_number),
        ("isnan", not_a_number),
        ("string", |val, args| plain(args, val.as_str().is_some())),
        ("mapping", |val, args| plain(args, matches!(val, Val::Dict(_)))),
        ("sequence", |val, args| plain(args, val.is_iterable())),
        ("iterable", |val, args| plain(args, val.is_iterable())),
        ("callable", |val, args| plain(args, val.as_object().is_some_and(|object| object.is_callable()))),
        ("escaped", |val, args| plain(args, val.type_name() == "Markup")),
        ("filter", |val, args| {
            plain(
                args,
                val.as_str().is_some_and(|name| FILTERS.find(name).is_ok() || PluginKind::Filter.has_plugin(name)),
            )
        }),
        ("test", |val, args| {
            plain(args, val.as_str().is_some_and(|name| TESTS.find(name).is_ok() || PluginKind::Test.has_plugin(name)))
        }),
        ("truthy", truthy),
        ("falsy", |val, args| truthy(val, args).map(|truthy| !truthy)),
        ("any", |val, args| plain(args, find_truth(val, true)?)),
        ("all", |val, args| plain(args, !find_truth(val, false)?)),
        ("vault_encrypted", vaulted),
    ],
};

pub const SEE_UNDEFINED: [&str; 3] = ["defined", "undefined", "vault_encrypted"];

fn defined(val: &Val, args: Args) -> Outcome<bool> {
    plain(args, !val.is_undefined() && val.check().map(|()| !val.is_no_else())?)
}

fn vaulted(val: &Val, args: Args) -> Outcome<bool> {
    let was_opened = matches!(val, Val::Str(text) if text.marks.is_some_and(|marks| marks.contains(Marks::VAULTED)));
    plain(args, val.unopened().is_some() || val.check().map(|()| was_opened)?)
}

fn not_a_number(val: &Val, args: Args) -> Outcome<bool> {
    plain(args, val.as_float().is_some_and(f64::is_nan))
}

fn truthy(val: &Val, args: Args) -> Outcome<bool> {
    let convert = args.bind(["convert_bool"])?[0].flag()?;
    val.as_str().filter(|_| convert).and_then(boolean::parse).map_or_else(|| val.truth(), Ok)
}

fn find_truth(val: &Val, wanted: bool) -> Outcome<bool> {
    for member in val.members()? {
        if member.truth()? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}
