//! The functions of JMESPath.

use jmespath::ast::Ast;

use super::search;
use crate::data::json;
use crate::template::filters;
use crate::template::python::{arithmetic, compare, methods, number};
use crate::template::runtime::{Args, Dict, Outcome, Val, fail};
use crate::template::syntax::tree::Operator;

pub fn type_of(val: &Val) -> &'static str {
    match val {
        Val::None => "null",
        Val::Bool(_) => "boolean",
        Val::Str(_) => "string",
        Val::Dict(_) => "object",
        _ if val.is_number() => "number",
        _ if val.is_sequence() => "array",
        _ => val.type_name(),
    }
}

pub fn call(name: &str, arguments: &[Ast], current: &Val) -> Outcome<Val> {
    match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, list]) => {
            search(list, current)?.items()?.iter().map(|item| search(ast, item)).collect()
        }
        ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
            ranked(name, &search(list, current)?, |item| search(ast, item))
        }
        _ => apply(name, &arguments.iter().map(|argument| search(argument, current)).collect::<Outcome<Vec<_>>>()?),
    }
}

fn ranked(name: &str, list: &Val, key: impl Fn(&Val) -> Outcome<Val>) -> Outcome<Val> {
    if !list.is_sequence() {
        return Err(list.mismatch(&format!("an array in {name}()")));
    }
    let keyed = list.items()?.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Outcome<_>>()?;
    let mut sorted = compare::sort(keyed, name.starts_with("max"))?.into_iter().map(|(_, item)| item);
    Ok(if name.starts_with("sort") { sorted.collect() } else { sorted.next().into() })
}

fn apply(name: &str, values: &[Val]) -> Outcome<Val> {
    let filter = |name, val: &Val| filters::apply(name, val.clone(), Args::default())?.usable();
    let method = |name, owner, argument: &Val| methods::call(owner, name, Args::of([argument.clone()]));
    match (name, values, &values.iter().map(type_of).collect::<Vec<_>>()[..]) {
        ("abs", [val], ["number"]) | ("sum", [val], ["array"]) | ("reverse", [val], ["array" | "string"]) => {
            filter(name, val)
        }
        ("length", [val], ["array" | "string" | "object"]) => filter(name, val),
        ("avg", [val], ["array"]) if !val.truth()? => Ok(Val::None),
        ("avg", [val], ["array"]) => arithmetic::apply(Operator::Divide, &filter("sum", val)?, &val.length()?.into()),
        ("ceil", [val], ["number"]) => number::truncate(val.expect_float()?.ceil()).map(Val::from),
        ("floor", [val], ["number"]) => number::truncate(val.expect_float()?.floor()).map(Val::from),
        ("sort" | "min" | "max", [val], _) => ranked(name, val, |item| Ok(item.clone())),
        ("contains", [val, part], ["array" | "string", _]) => compare::contains(val, part).map(Val::Bool),
        ("starts_with", [text, affix], ["string", "string"]) => method("startswith", text, affix),
        ("ends_with", [text, affix], ["string", "string"]) => method("endswith", text, affix),
        ("join", [separator, parts], ["string", "array"]) => method("join", separator, parts),
        ("keys" | "values", [val], ["object"]) => methods::call(val, name, Args::default()),
        ("merge", [_, ..], kinds) if kinds.iter().all(|kind| *kind == "object") => {
            Ok(Dict::of(values.iter().filter_map(|val| val.expect_dict().ok()).flat_map(Dict::slots)).into())
        }
        ("not_null", [_, ..], _) => Ok(values.iter().find(|val| !val.is_none()).cloned().into()),
        ("type", _, [kind]) => Ok((*kind).into()),
        ("to_array", [val], ["array"]) | ("to_string", [val], ["string"]) | ("to_number", [val], ["number"]) => {
            Ok(val.clone())
        }
        ("to_array", [val], _) => Ok(vec![val.clone()].into()),
        ("to_string", [val], _) => {
            let compact = json::Style { separators: Some((",".into(), ":".into())), ..json::Style::default() };
            Ok(json::dump(&val.to_data()?, &compact).into())
        }
        ("to_number", [val @ Val::Str(text)], _) => {
            Ok(number::parse_int(text, 10).map_or_else(|| number::to_float(val).into(), Val::from))
        }
        ("to_number", [_], _) => Ok(Val::None),
        (_, _, kinds) => fail!("JMESPath has no function {name}({})", kinds.join(", ")),
    }
}
