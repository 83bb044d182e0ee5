//! Filters that take any value.

use super::Family;
use crate::data::{Diagnostic, warn};
use crate::template::python::subscript;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("default", default),
        ("d", default),
        ("mandatory", mandatory),
        ("ternary", ternary),
        ("type_debug", |val, args| args.none().map(|()| val.type_name().into())),
        ("bool", boolean),
        ("attr", attribute),
    ],
};

pub const SEE_UNDEFINED: [&str; 6] = ["default", "d", "mandatory", "ternary", "type_debug", "unvault"];

fn default(val: Val, args: Args) -> Outcome<Val> {
    let [fallback, also_falsy] = args.bind(["default_value", "boolean"])?;
    if let Some(other) = also_falsy.val.as_ref().filter(|flag| !matches!(flag, Val::Bool(_))) {
        return Err(other.mismatch("a boolean for 'boolean'"));
    }
    Ok(if val.is_undefined() || also_falsy.flag()? && !val.truth()? { fallback.or("") } else { val })
}

fn mandatory(val: Val, args: Args) -> Outcome<Val> {
    let [message] = args.bind(["msg"])?;
    match (&val, message.given()) {
        (_, Some(message)) if val.is_undefined() => fail!("{}", message.to_text()?),
        (Val::Fault(fault), None) if fault.is_undefined() => {
            let name = fault.missed_name().map(|name| format!("'{name}' ")).unwrap_or_default();
            fail!("Mandatory variable {name}not defined.")
        }
        _ => Ok(val),
    }
}

fn ternary(val: Val, args: Args) -> Outcome<Val> {
    let [if_true, if_false, if_none] = args.bind(["true_val", "false_val", "none_val"])?;
    let (if_true, if_false) = (if_true.required()?, if_false.required()?);
    Ok(match if_none.given() {
        Some(if_none) if val.is_none() => if_none.clone(),
        _ if val.truth()? => if_true,
        _ => if_false,
    })
}

fn boolean(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let word = if val.as_str().is_some() || val.as_int().is_some() { val.to_text()?.to_lowercase() } else { "".into() };
    Ok(Val::Bool(match &*word {
        "yes" | "on" | "true" | "1" => true,
        "no" | "off" | "false" | "0" => false,
        _ => {
            let result = val.as_float() == Some(1.0);
            let complaint = format!("The `bool` filter coerced an invalid {} to {result}.", val.type_name());
            warn(Diagnostic::new(complaint).at(if let Val::Str(text) = val { text.origin } else { None }));
            result
        }
    }))
}

fn attribute(val: Val, args: Args) -> Outcome<Val> {
    let name = args.only("name")?;
    subscript::own_attribute(&val, &name.to_text()?)?.map_or_else(|| subscript::absent(&val, &name), Ok)
}
