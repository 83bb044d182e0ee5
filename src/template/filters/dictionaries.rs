//! Filters that merge dictionaries or turn them into lists and back.

use super::sets::{identity, set_of};
use super::{Family, flattened};
use crate::template::python::methods::dict::usable_pairs;
use crate::template::python::subscript;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Dict, Outcome, Val, fail, fault, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("combine", combine),
        ("items", |val, args| args.none().and_then(|()| usable_pairs(val.expect_dict()?))),
        ("dict2items", entries_as_items),
        ("items2dict", items_as_entries),
        ("rekey_on_member", rekey),
        ("subelements", subelements),
    ],
};

fn combine(val: Val, mut args: Args) -> Outcome<Val> {
    let lists = args.take("list_merge").choice(&["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"])?;
    let merger = Merger { recursive: args.take("recursive").flag()?, lists };
    let merged = Dict::default();
    for dict in flattened(&[vec![val], args.rest()?].concat(), Some(1), true)? {
        let Val::Dict(dict) = dict else {
            fail!("failed to combine variables, expected dicts but got a '{}'", dict.type_name());
        };
        merger.merge_into(&merged, &dict)?;
    }
    Ok(merged.into())
}

struct Merger {
    recursive: bool,
    lists: &'static str,
}

impl Merger {
    fn merge_into(&self, target: &Dict, winner: &Dict) -> Outcome<()> {
        let _level = limits::descend()?;
        for (key, slot) in winner.slots() {
            let slot = match target.slot(&key).filter(|_| self.recursive || self.lists != "replace") {
                Some(old) => self.merged(old.get()?, slot.get()?)?.into(),
                None => slot,
            };
            target.edit(|slots| slots.insert(key, slot));
        }
        Ok(())
    }

    fn merged(&self, old: Val, new: Val) -> Outcome<Val> {
        match (&old, &new, self.lists) {
            (Val::Dict(old), Val::Dict(new), _) if self.recursive => {
                let merged = Dict::of(old.slots());
                self.merge_into(&merged, new).map(|()| merged.into())
            }
            (Val::List(_), Val::List(_), "keep") => Ok(old),
            (Val::List(_), Val::List(_), how) if how != "replace" => {
                let repeated = how.ends_with("_rp").then(|| set_of(&new)).transpose()?;
                let (new, mut kept) = (new.members()?, Vec::new());
                for item in old.members()? {
                    if !repeated.as_ref().map_or(Ok(false), |set| identity(&item).map(|it| set.contains(&it)))? {
                        kept.push(item);
                    }
                }
                limits::check_items(kept.len() + new.len())?;
                Ok(if how.starts_with("append") { [kept, new] } else { [new, kept] }.concat().into())
            }
            _ => Ok(new),
        }
    }
}

fn field_names(args: Args) -> Outcome<(Val, Val)> {
    let [key, value] = args.bind(["key_name", "value_name"])?;
    Ok((key.or("key"), value.or("value")))
}

pub fn entries_as_items(val: Val, args: Args) -> Outcome<Val> {
    let (key_name, value_name) = field_names(args)?;
    let Val::Dict(dict) = &val else {
        fail!("dict2items requires a dictionary, got <class '{}'> instead.", val.type_name())
    };
    let (key_name, value_name) = (key_name.to_key()?, value_name.to_key()?);
    let item = |(key, slot)| Dict::of([(key_name.clone(), Val::from_key(&key).into()), (value_name.clone(), slot)]);
    Ok(dict.slots().into_iter().map(item).collect())
}

fn items_as_entries(val: Val, args: Args) -> Outcome<Val> {
    let (key_name, value_name) = field_names(args)?;
    if !val.is_sequence() {
        fail!("items2dict requires a list, got <class '{}'> instead.", val.type_name());
    }
    let entry = |item: &Val| match (subscript::member(item, &key_name)?, subscript::member(item, &value_name)?) {
        (Some(key), Some(val)) => Ok((key, val.usable()?)),
        _ if !matches!(item, Val::Dict(_)) => {
            fail!("items2dict requires a list of dictionaries, got {} instead.", val.repr()?)
        }
        _ => {
            let (key, value) = (key_name.repr()?, value_name.repr()?);
            fail!(
                "items2dict requires each dictionary in the list to contain the keys {key} and {value}, \
                 got {} instead.",
                val.repr()?
            )
        }
    };
    Dict::from_pairs(val.items()?.iter().map(entry).collect::<Outcome<Vec<_>>>()?).map(Val::Dict)
}

/// A dictionary's values or a list's items.
fn records(val: &Val) -> Outcome<Vec<Val>> {
    match val {
        Val::Dict(dict) => dict.values().items(),
        _ if val.is_sequence() => val.items(),
        _ => fail!("obj must be a list of dicts or a nested dict"),
    }
}

fn rekey(val: Val, args: Args) -> Outcome<Val> {
    let [member, duplicates] = args.bind(["key", "duplicates"])?;
    let (member, overwrite) = (member.required()?, duplicates.choice(&["error", "overwrite"])? == "overwrite");
    let rekeyed = Dict::default();
    for record in records(&val)? {
        let Some(key) = record.expect_dict()?.get(&member)? else { fail!("Key {} was not found.", member.repr()?) };
        if !overwrite && rekeyed.get(&key)?.is_some() {
            fail!("Key {} is not unique, cannot convert to dict.", key.repr()?);
        }
        rekeyed.set(&key, record)?;
    }
    Ok(rekeyed.into())
}

fn subelements(val: Val, args: Args) -> Outcome<Val> {
    let [path, skip_missing] = args.bind(["subelements", "skip_missing"])?;
    let path = match path.required()? {
        Val::Str(path) => limits::collect(path.split('.').map(Val::from))?,
        path @ Val::List(_) => path.items()?,
        _ => fail!("subelements must be a list or a string"),
    };
    let mut pairs = Vec::new();
    for record in records(&val)? {
        let children = children(&record, &path, skip_missing.flag()?)?;
        pairs.extend(children.into_iter().map(|child| Val::tuple([record.clone(), child])));
    }
    Ok(pairs.into())
}

/// The items of the list that `path` leads to.
pub fn children(record: &Val, path: &[Val], skip_missing: bool) -> Outcome<Vec<Val>> {
    let (mut found, mut name) = (record.clone(), String::new());
    for step in path {
        name = step.repr()?;
        found = match subscript::member(&found, step)? {
            Some(inner) => inner.usable()?,
            None if !matches!(found, Val::Dict(_)) => {
                fail!("the key {} should point to a dictionary, got '{}'", step.to_text()?, found.to_text()?)
            }
            None if skip_missing => return Ok(Vec::new()),
            None => fail!("could not find {name} key in iterated item {}", found.repr()?),
        };
    }
    match found {
        Val::List(_) => found.items(),
        _ => Err(fault!("the key {name} should point to a list, got {}", found.repr()?)),
    }
}
