//! A lookup's options, which may also be written into a term as `name=value`, and so arrive as text.

use crate::compat::boolean;
use crate::compat::text::between_quotes;
use crate::template::python::number::parse_int;
use crate::template::runtime::{Arg, Args, Outcome, Val};

/// Adds a term's `name=value` words to the options, and gives back the other words.
pub fn from_term(term: &str, options: &Args) -> (String, Args) {
    let (mut plain, mut options) = (Vec::new(), options.clone());
    for word in words(term) {
        match word.split_once('=').filter(|(name, _)| !name.is_empty() && !name.contains(['"', '\'', '\\'])) {
            Some((name, value)) => set(&mut options, name, between_quotes(value).unwrap_or(value)),
            None => plain.push(word.replace(r"\=", "=")),
        }
    }
    (plain.join(" "), options)
}

pub fn set(options: &mut Args, name: &str, value: &str) {
    options.named.retain(|(other, _)| &**other != name);
    options.named.push((name.into(), value.into()));
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut open = None;
    let separates = move |c: char| {
        open = if open == Some(c) { None } else { open.or(matches!(c, '"' | '\'').then_some(c)) };
        open.is_none() && matches!(c, ' ' | '\n')
    };
    text.split(separates).filter(|word| !word.is_empty())
}

pub fn flag(option: &Arg, default: bool) -> Outcome<bool> {
    match option.given() {
        Some(Val::Str(text)) => Ok(boolean::parse(text) == Some(true)),
        _ => option.flag_or(default),
    }
}

pub fn integer(option: &Arg) -> Outcome<Option<i64>> {
    let parsed = option.given().and_then(Val::as_str).and_then(|text| parse_int(text, 10)?.try_into().ok());
    parsed.map_or_else(|| option.optional_int(), |number| Ok(Some(number)))
}
