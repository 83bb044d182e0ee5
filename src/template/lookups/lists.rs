//! Lookups that rearrange their terms.

use super::{Call, Family};
use crate::compat::boolean;
use crate::template::filters::{cartesian, children, entries_as_items, flattened, transpose};
use crate::template::python::random::Random;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Dict, Outcome, Val, fail, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("list", |call| Ok(call.terms)),
        ("items", |call| spread(&call.terms)),
        ("indexed_items", indexed),
        ("dict", dictionary),
        ("nested", |call| {
            rows(cartesian(columns(&call, "with_nested requires at least one element in the nested list")?)?)
        }),
        ("together", together),
        ("subelements", subelements),
        ("random_choice", |call| Ok(Random::new(None)?.choose(&call.terms).into_iter().cloned().collect())),
    ],
};

pub const COMMUNITY: Family = Family {
    collections: &["community.general"],
    members: &[
        ("flattened", |call| flattened(&call.terms, None, true)),
        ("cartesian", |call| {
            rows(cartesian(columns(&call, "with_cartesian requires at least one element in each list")?)?)
        }),
    ],
};

fn spread(terms: &[Val]) -> Outcome<Vec<Val>> {
    flattened(terms, Some(1), false)
}

fn indexed(call: Call) -> Outcome<Vec<Val>> {
    Ok(spread(&call.terms)?.into_iter().enumerate().map(|(index, item)| Val::tuple([index.into(), item])).collect())
}

fn dictionary(call: Call) -> Outcome<Vec<Val>> {
    let items = call.terms.into_iter().map(|term| match term {
        Val::Dict(_) => entries_as_items(term, Args::default()),
        _ => fail!("the 'dict' lookup plugin expects a dictionary, got '{}'", term.type_name()),
    });
    spread(&items.collect::<Outcome<Vec<_>>>()?)
}

fn columns(call: &Call, if_empty: &str) -> Outcome<Vec<Vec<Val>>> {
    if call.terms.is_empty() {
        fail!("{if_empty}");
    }
    call.terms.iter().map(Val::items).collect()
}

fn rows(rows: Vec<Vec<Val>>) -> Outcome<Vec<Val>> {
    rows.iter().map(|row| spread(row).map(Val::from)).collect()
}

fn together(call: Call) -> Outcome<Vec<Val>> {
    rows(transpose(&columns(&call, "with_together requires at least one element in each list")?, &Val::None)?)
}

fn is_skipped(record: &Dict) -> Outcome<bool> {
    Ok(!matches!(record.field("skipped")?, None | Some(Val::Bool(false))))
}

fn subelements(call: Call) -> Outcome<Vec<Val>> {
    let (records, path, flags) = match &call.terms[..] {
        [Val::Dict(result), ..] if is_skipped(result)? => return Ok(Vec::new()),
        [Val::Dict(records), Val::Str(path), flags @ ..] if flags.len() < 2 => (records.values(), path, flags),
        [records @ Val::List(_), Val::Str(path), flags @ ..] if flags.len() < 2 => (records.clone(), path, flags),
        _ => fail!(
            "subelements lookup expects a list of two or three items, \
             first a dict or a list, second a string pointing to the subkey"
        ),
    };
    let skip_missing = match flags.first() {
        None => false,
        Some(Val::Dict(flags)) => {
            boolean::parse(&flags.field("skip_missing")?.unwrap_or_default().to_text()?) == Some(true)
        }
        Some(_) => fail!("the optional third item must be a dict with flags skip_missing"),
    };
    let path: Vec<Val> = limits::collect(path.split('.').map(Val::from))?;
    let mut pairs = Vec::new();
    for record in records.items()? {
        let Val::Dict(fields) = &record else {
            fail!("subelements lookup expects a dictionary, got '{}'", record.to_text()?)
        };
        if !is_skipped(fields)? && (!skip_missing || leads_somewhere(&record, &path)?) {
            let (children, parent) = (children(&record, &path, false)?, without(&record, &path)?);
            pairs.extend(children.into_iter().map(|child| Val::tuple([parent.clone(), child])));
        }
    }
    Ok(pairs)
}

fn leads_somewhere(record: &Val, path: &[Val]) -> Outcome<bool> {
    match (record, path) {
        (Val::Dict(fields), [step, rest @ ..]) => {
            fields.get(step)?.map_or(Ok(false), |inner| leads_somewhere(&inner, rest))
        }
        _ => Ok(path.is_empty()),
    }
}

/// A copy that lacks what `path` leads to. Unlike the filter, the lookup takes the list out of its parent.
fn without(record: &Val, path: &[Val]) -> Outcome<Val> {
    let (Val::Dict(record), [step, rest @ ..]) = (record, path) else { return Ok(record.clone()) };
    let (copy, key) = (Dict::of(record.slots()), step.to_key()?);
    match copy.get(step)? {
        Some(inner) if !rest.is_empty() => copy.set(step, without(&inner, rest)?)?,
        _ => drop(copy.edit(|slots| slots.shift_remove(&key))),
    }
    Ok(copy.into())
}
