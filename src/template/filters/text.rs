//! Filters that change text as a whole.

use super::Family;
use crate::compat::shell_words;
use crate::template::python::methods::{self, string};
use crate::template::python::printf;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Dict, Outcome, Val, fail};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("string", |val, args| args.none().and_then(|()| as_string(val))),
        ("lower", |val, args| methods::call(&as_string(val)?, "lower", args)),
        ("upper", |val, args| methods::call(&as_string(val)?, "upper", args)),
        ("capitalize", |val, args| methods::call(&as_string(val)?, "capitalize", args)),
        ("trim", |val, args| methods::call(&as_string(val)?, "strip", args)),
        ("split", |val, args| methods::call(&val.expect_str()?.into(), "split", args)),
        ("title", title),
        ("replace", replace),
        ("format", format),
        ("quote", quote),
        ("wordcount", word_count),
    ],
};

fn as_string(val: Val) -> Outcome<Val> {
    if val.as_str().is_some() { Ok(val) } else { val.to_text().map(Val::from) }
}

/// Unlike the method, this starts a word only after a space, a hyphen or an opening bracket.
fn title(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let text = val.to_text()?;
    let words = text.split_inclusive(|c| string::is_space(c) || "-({[<".contains(c));
    Ok(words.map(string::capitalize).collect::<String>().into())
}

fn replace(val: Val, args: Args) -> Outcome<Val> {
    let [old, new, count] = args.bind(["old", "new", "count"])?;
    let (old, new) = (old.required()?.to_text()?, new.required()?.to_text()?);
    string::replaced(&val.to_text()?, &old, &new, string::at_most(&count)?).map(Val::from)
}

fn format(val: Val, args: Args) -> Outcome<Val> {
    let operand = match (args.positional.is_empty(), args.named.is_empty()) {
        (_, true) => Val::tuple(args.positional),
        (true, false) => Dict::named(args.named.iter().map(|(name, val)| (&**name, val.clone()))).into(),
        (false, false) => fail!("can't handle positional and keyword arguments at the same time"),
    };
    printf::format(&val.to_text()?, &operand).map(Val::from)
}

fn quote(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    Ok(shell_words::quote(&if val.is_none() { "".into() } else { val.to_text()? }).into())
}

fn word_count(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    Ok(val.to_text()?.split(|c: char| c != '_' && !c.is_alphanumeric()).filter(|word| !word.is_empty()).count().into())
}
