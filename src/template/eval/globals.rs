//! The names that every template has.

use std::cell::Cell;

use super::{Object, lipsum};
use crate::template::lookups;
use crate::template::python::{methods, time};
use crate::template::runtime::{Args, Context, Dict, Fault, Outcome, Range, Val, fail};

pub fn find(name: &str, context: &Context) -> Option<Val> {
    let function = match name {
        "omit" => return Some(Val::Omit),
        "hostvars" => return Some(Dict::hosts(context.clone()).into()),
        "lookup" => lookups::lookup,
        "query" | "q" => lookups::query,
        "range" => range,
        "dict" => |_: &Context, args| methods::dict::build(args).map(Val::Dict),
        "namespace" => |_: &Context, args| Ok(Object::Namespace(methods::dict::build(args)?).into()),
        "cycler" => cycler,
        "joiner" => joiner,
        "lipsum" => lipsum::paragraphs,
        "now" => now,
        "undef" => undef,
        _ => return None,
    };
    Some(Object::Function(function).into())
}

fn range(_: &Context, args: Args) -> Outcome<Val> {
    let (start, stop, step) = match args.rest()?.iter().map(Val::expect_int).collect::<Outcome<Vec<_>>>()?[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [_, _, 0] => fail!("range() arg 3 must not be zero"),
        [start, stop, step] => (start, stop, step),
        _ => fail!("range expected 1 to 3 arguments"),
    };
    Ok(Val::Range(Range { start, stop, step }))
}

fn cycler(_: &Context, args: Args) -> Outcome<Val> {
    match args.rest()? {
        items if items.is_empty() => fail!("at least one item has to be provided"),
        items => Ok(Object::Cycler { items, position: Cell::new(0) }.into()),
    }
}

fn joiner(_: &Context, args: Args) -> Outcome<Val> {
    let [separator] = args.bind(["sep"])?;
    Ok(Object::Joiner { separator: separator.or(", "), used: Cell::new(false) }.into())
}

fn now(_: &Context, args: Args) -> Outcome<Val> {
    let [utc, format] = args.bind(["utc", "fmt"])?;
    let moment = time::naive(jiff::Timestamp::now(), utc.flag()?);
    match format.text_or("")? {
        "" => Ok(moment.into()),
        format => time::strftime(&moment, format).map(Val::from),
    }
}

fn undef(_: &Context, args: Args) -> Outcome<Val> {
    let [hint] = args.bind(["hint"])?;
    let hint = hint.optional_text()?.filter(|text| !text.is_empty() && !hint.given().is_some_and(Val::is_secret));
    Err(Fault::undefined(hint.unwrap_or("Mandatory variable has not been overridden")))
}
