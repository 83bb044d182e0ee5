//! `a.b`, `a[b]` and `a[b:c]`. In Jinja each of the first two falls back on the other.

use std::sync::Arc;

use super::{methods, time};
use crate::template::eval::Object;
use crate::template::runtime::{Fault, List, Outcome, Range, Text, Val, fail};

pub fn attribute(owner: &Val, name: &Arc<str>) -> Outcome<Val> {
    let key = Val::Str(Text::literal(name.clone()));
    let found = match own_attribute(owner, name)? {
        None => member(owner, &key)?,
        found => found,
    };
    found.map_or_else(|| absent(owner, &key), Ok)
}

pub fn item(owner: &Val, key: &Val) -> Outcome<Val> {
    let found = match (member(owner, key)?, key) {
        (None, Val::Str(name)) => own_attribute(owner, &name.text)?,
        (found, _) => found,
    };
    found.map_or_else(|| absent(owner, key), Ok)
}

/// What Python's `getattr` finds.
pub fn own_attribute(owner: &Val, name: &Arc<str>) -> Outcome<Option<Val>> {
    if methods::exists(owner, name) {
        return Ok(Some(Object::Method(owner.clone(), name.clone()).into()));
    }
    Ok(match (owner, &**name) {
        (Val::Object(object), _) => object.attribute(name)?,
        (Val::Range(range), "start") => Some(range.start.into()),
        (Val::Range(range), "stop") => Some(range.stop.into()),
        (Val::Range(range), "step") => Some(range.step.into()),
        // The pairs that `groupby` makes.
        (Val::Tuple(pair), "grouper" | "list") if matches!(**pair, [_, Val::List(_)]) => {
            Some(pair[usize::from(&**name == "list")].clone())
        }
        (_, "real") if owner.is_number() => Some(owner.clone()),
        _ => time::attribute(owner, name),
    })
}

/// What Python's `[]` finds.
pub fn member(owner: &Val, key: &Val) -> Outcome<Option<Val>> {
    let index = |length| key.as_int().and_then(|index| position(index, length));
    Ok(match owner {
        Val::Fault(_) => Some(owner.clone()),
        _ if matches!(key, Val::Fault(_)) => return key.check().map(|()| None),
        Val::Dict(_) if matches!(key, Val::List(_) | Val::Dict(_)) => None,
        Val::Dict(dict) => dict.get(key)?,
        Val::List(list) => index(list.len()).map(|index| list.get(index)).transpose()?,
        Val::Tuple(items) => index(items.len()).map(|index| items[index].clone()),
        Val::Range(range) => index(range.count()).map(|index| range.at(index).into()),
        Val::Bytes(bytes) => index(bytes.len()).map(|index| Val::Int(bytes[index].into())),
        Val::Str(text) => {
            index(owner.length()?).and_then(|index| text.split_inclusive(|_| true).nth(index)).map(Val::from)
        }
        _ => None,
    })
}

/// An index that may count from the end, if it is in range.
pub fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|&index| index < length)
}

pub fn absent(owner: &Val, key: &Val) -> Outcome<Val> {
    let kind = owner.type_name();
    let is_secret = key.is_secret();
    let shown = if is_secret { "<secret>".into() } else { key.repr()? };
    let fault = Fault::undefined(match kind {
        "HostVars" => format!("hostvars[{shown}]"),
        _ => format!("object of type '{kind}' has no attribute {shown}"),
    });
    Ok(Val::Fault(match key {
        Val::Str(name) if !is_secret => {
            fault.missing(name.text.clone(), if let Val::Dict(dict) = owner { Some(dict.clone()) } else { None })
        }
        _ => fault,
    }))
}

/// The indices that a slice selects.
pub fn indices(length: usize, [start, stop, step]: [Option<i64>; 3]) -> Outcome<Range> {
    let (length, step) = (length as i64, step.unwrap_or(1));
    let (lowest, highest) = if step < 0 { (-1, length - 1) } else { (0, length) };
    let clamp = |bound: i64| if bound < 0 { bound + length } else { bound }.clamp(lowest, highest);
    let (first, last) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    if step == 0 {
        fail!("slice step cannot be zero");
    }
    Ok(Range { start: start.map_or(first, clamp), stop: stop.map_or(last, clamp), step })
}

pub fn slice(owner: &Val, bounds: [Option<i64>; 3]) -> Outcome<Val> {
    let selected = || Ok::<_, Fault>(indices(owner.length()?, bounds)?.numbers().map(|index| index as usize));
    Ok(match owner {
        Val::Fault(_) => owner.clone(),
        Val::List(list) => Val::List(List::of(selected()?.map(|index| list.slot(index)).collect())),
        Val::Tuple(items) => Val::tuple(selected()?.map(|index| items[index].clone())),
        Val::Bytes(bytes) => Val::Bytes(selected()?.map(|index| bytes[index]).collect()),
        Val::Str(text) => {
            let chars: Vec<char> = text.chars().collect();
            selected()?.map(|index| chars[index]).collect::<String>().into()
        }
        Val::Range(range) => {
            let Range { start, stop, step } = indices(range.count(), bounds)?;
            let step = range.step.saturating_mul(step);
            Val::Range(Range { start: range.at(start as usize), stop: range.at(stop as usize), step })
        }
        _ => fail!("'{}' object is not subscriptable", owner.type_name()),
    })
}
