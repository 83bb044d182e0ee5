//! The methods of Python's own types.

pub mod dict;
mod list;
mod scalar;
pub mod string;

use super::time;
use crate::template::runtime::{Args, Dict, List, Outcome, Text, Val, fail};

pub(super) type Table<T> = &'static [(&'static str, fn(&T, Args) -> Outcome<Val>)];

enum Method<'a> {
    OfText(fn(&Text, Args) -> Outcome<Val>, &'a Text),
    OfList(fn(&List, Args) -> Outcome<Val>, &'a List),
    OfDict(fn(&Dict, Args) -> Outcome<Val>, &'a Dict),
    Other(fn(&Val, Args) -> Outcome<Val>),
}

fn find<'a>(owner: &'a Val, name: &str) -> Option<Method<'a>> {
    fn search<T>(table: Table<T>, name: &str) -> Option<fn(&T, Args) -> Outcome<Val>> {
        table.iter().find(|(candidate, _)| *candidate == name).map(|(_, method)| *method)
    }
    let other = |table| search(table, name).map(Method::Other);
    match owner {
        Val::Str(text) => search(string::METHODS, name).map(|method| Method::OfText(method, text)),
        Val::Dict(dict) => search(dict::METHODS, name).map(|method| Method::OfDict(method, dict)),
        Val::List(list) => {
            search(list::METHODS, name).map(|m| Method::OfList(m, list)).or_else(|| other(list::SEARCHES))
        }
        Val::Tuple(_) | Val::Range(_) => other(list::SEARCHES),
        Val::Bool(_) | Val::Int(_) | Val::BigInt(_) => other(scalar::OF_INTEGERS),
        Val::Float(_) => other(scalar::OF_FLOATS),
        Val::Bytes(_) => other(scalar::OF_BYTES),
        Val::Date(_) | Val::DateTime(_) => other(time::OF_MOMENTS),
        Val::Duration(_) => other(time::OF_DURATIONS),
        Val::None | Val::Object(_) | Val::Omit | Val::Fault(_) => None,
    }
}

pub fn exists(owner: &Val, name: &str) -> bool {
    find(owner, name).is_some() || owner.as_object().is_some_and(|object| object.has_method(name))
}

pub fn call(owner: &Val, name: &str, args: Args) -> Outcome<Val> {
    match (find(owner, name), owner.as_object()) {
        (Some(Method::OfText(method, text)), _) => method(text, args),
        (Some(Method::OfList(method, list)), _) => method(list, args),
        (Some(Method::OfDict(method, dict)), _) => method(dict, args),
        (Some(Method::Other(method)), _) => method(owner, args),
        (None, Some(object)) => object.call_method(name, args),
        (None, None) => fail!("'{}' object has no attribute '{name}'", owner.type_name()),
    }
}
