//! Tests of text.

use super::Family;
use crate::template::filters::compile;
use crate::template::python::url::Url;
use crate::template::python::{compare, methods};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Outcome, Val};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("match", |val, args| matches(val, args.bind(PATTERN)?, "match")),
        ("search", |val, args| matches(val, args.bind(PATTERN)?, "search")),
        ("regex", regex),
        ("lower", |val, args| methods::call(&val.to_text()?.into(), "islower", args)?.truth()),
        ("upper", |val, args| methods::call(&val.to_text()?.into(), "isupper", args)?.truth()),
        ("uri", |val, args| Ok(uri(val, args)?.is_some())),
        ("url", |val, args| Ok(uri(val, args)?.is_some_and(|url| !url.netloc.is_empty() || url.scheme == "file"))),
        ("urn", |val, args| Ok(uri(val, args)?.is_some_and(|url| url.scheme == "urn"))),
    ],
};

const PATTERN: [&str; 3] = ["pattern", "ignorecase", "multiline"];

fn matches(val: &Val, [pattern, ignore_case, multiline]: [Arg; 3], how: &str) -> Outcome<bool> {
    let (regex, text) = (compile(&pattern, &ignore_case, &multiline)?, val.to_text()?);
    Ok(match how {
        "search" => regex.is_found(&text)?,
        "match" => regex.match_start(&text)?.is_some(),
        _ => regex.match_whole(&text)?.is_some(),
    })
}

fn regex(val: &Val, args: Args) -> Outcome<bool> {
    let [pattern @ .., how] = args.bind(["pattern", "ignorecase", "multiline", "match_type"])?;
    matches(val, pattern, how.choice(&["search", "match", "fullmatch"])?)
}

fn uri(val: &Val, args: Args) -> Outcome<Option<Url<'_>>> {
    let [schemes] = args.bind(["schemes"])?;
    let Some(url) = val.as_str().map(Url::split) else { return Ok(None) };
    let is_allowed = !schemes.flag()? || compare::contains(&schemes.required()?, &url.scheme.as_str().into())?;
    Ok(is_allowed.then_some(url))
}
