//! The methods of `dict`.

use super::Table;
use crate::template::runtime::{Args, Dict, Fault, Outcome, Val, fail, fault, limits};

pub(super) const METHODS: Table<Dict> = &[
    ("get", get),
    ("items", |dict, args| args.none().and_then(|()| usable_pairs(dict))),
    ("keys", |dict, args| args.none().map(|()| dict.keys().into())),
    ("values", |dict, args| args.none().map(|()| dict.values())),
    ("copy", |dict, args| args.none().map(|()| Dict::of(dict.slots()).into())),
    ("clear", clear),
    ("update", update),
    ("setdefault", set_default),
    ("pop", pop),
    ("popitem", pop_item),
    ("fromkeys", from_keys),
];

/// `dict(...)`.
pub fn build(mut args: Args) -> Outcome<Dict> {
    let dict = match args.shift("mapping").val {
        None => Dict::default(),
        Some(Val::Dict(dict)) => Dict::of(dict.slots()),
        Some(pairs) => Dict::from_pairs(pairs.items()?.iter().map(pair).collect::<Outcome<Vec<_>>>()?)?,
    };
    for (name, val) in std::mem::take(&mut args.named) {
        dict.set(&name.into(), val)?;
    }
    args.none().map(|()| dict)
}

pub fn pair(val: &Val) -> Outcome<(Val, Val)> {
    match <[Val; 2]>::try_from(val.items()?) {
        Ok(pair) => Ok(pair.into()),
        Err(items) => fail!("a key and a value are required, but an element has length {}", items.len()),
    }
}

pub fn usable_pairs(dict: &Dict) -> Outcome<Val> {
    dict.entries()?.into_iter().map(|(key, val)| Ok(Val::tuple([key, val.usable()?]))).collect()
}

fn get(dict: &Dict, args: Args) -> Outcome<Val> {
    let [key, default] = args.bind(["key", "default"])?;
    Ok(dict.get(&key.required()?)?.unwrap_or_else(|| default.or(Val::None)))
}

fn update(dict: &Dict, args: Args) -> Outcome<Val> {
    let other = build(args)?.slots();
    dict.edit(|slots| slots.extend(other));
    Ok(Val::None)
}

fn clear(dict: &Dict, args: Args) -> Outcome<Val> {
    args.none()?;
    dict.edit(|slots| slots.clear());
    Ok(Val::None)
}

fn set_default(dict: &Dict, args: Args) -> Outcome<Val> {
    let [key, default] = args.bind(["key", "default"])?;
    let (key, default) = (key.required()?, default.or(Val::None));
    dict.get(&key)?.map_or_else(|| dict.set(&key, default.clone()).map(|()| default), Ok)
}

fn pop(dict: &Dict, args: Args) -> Outcome<Val> {
    let [key, default] = args.bind(["key", "default"])?;
    let key = key.required()?.to_key()?;
    limits::spend(dict.len() * size_of::<Val>())?;
    match dict.edit(|slots| slots.shift_remove(&key)) {
        Some(slot) => slot.get(),
        None => default.val.ok_or_else(|| fault!("there is no key {}", key.repr())),
    }
}

fn pop_item(dict: &Dict, args: Args) -> Outcome<Val> {
    args.none()?;
    let (key, slot) = dict.edit(|slots| slots.pop()).ok_or_else(|| Fault::new("popitem(): dictionary is empty"))?;
    Ok(Val::tuple([Val::from_key(&key), slot.get()?]))
}

fn from_keys(_: &Dict, args: Args) -> Outcome<Val> {
    let [keys, val] = args.bind(["iterable", "value"])?;
    Dict::from_pairs(keys.required()?.items()?.into_iter().map(|key| (key, val.or(Val::None)))).map(Val::Dict)
}
