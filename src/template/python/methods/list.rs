//! The methods of `list`.

use super::Table;
use crate::template::python::{compare, subscript};
use crate::template::runtime::{Args, Fault, List, Outcome, Slot, Val, fault, limits};

pub(super) const METHODS: Table<List> = &[
    ("append", |list, args| add(list, vec![args.only("object")?.into()])),
    ("extend", extend),
    ("insert", insert),
    ("pop", pop),
    ("remove", remove),
    ("sort", sort),
    ("reverse", reverse),
    ("clear", |list, args| args.none().map(|()| list.change(Vec::clear))),
    ("copy", |list, args| args.none().map(|()| Val::List(List::of(list.slots())))),
];

/// What tuples and ranges have too.
pub(super) const SEARCHES: Table<Val> = &[("index", index), ("count", count)];

fn add(list: &List, more: Vec<Slot>) -> Outcome<Val> {
    limits::check_items(list.len() + more.len())?;
    Ok(list.change(|slots| slots.extend(more)))
}

fn extend(list: &List, args: Args) -> Outcome<Val> {
    add(list, args.only("iterable")?.items()?.into_iter().map(Slot::Ready).collect())
}

fn spend_on_shifting(list: &List, from: usize) -> Outcome<()> {
    limits::spend((list.len() - from) * size_of::<Slot>())
}

fn reverse(list: &List, args: Args) -> Outcome<Val> {
    args.none()?;
    spend_on_shifting(list, 0)?;
    Ok(list.change(|slots| slots.reverse()))
}

fn insert(list: &List, args: Args) -> Outcome<Val> {
    let [index, item] = args.bind(["index", "object"])?;
    let (index, item) = (subscript::indices(list.len(), [Some(index.int()?), None, None])?.start, item.required()?);
    spend_on_shifting(list, index as usize)?;
    Ok(list.change(|slots| slots.insert(index as usize, item.into())))
}

fn pop(list: &List, args: Args) -> Outcome<Val> {
    let [index] = args.bind(["index"])?;
    let index =
        subscript::position(index.int_or(-1)?, list.len()).ok_or_else(|| Fault::new("pop index out of range"))?;
    spend_on_shifting(list, index)?;
    list.edit(|slots| slots.remove(index)).get()
}

fn remove(list: &List, args: Args) -> Outcome<Val> {
    let index = locate(list.each_member(), &args.only("value")?)?;
    spend_on_shifting(list, index)?;
    list.edit(|slots| slots.remove(index));
    Ok(Val::None)
}

fn sort(list: &List, args: Args) -> Outcome<Val> {
    let [reverse] = args.bind(["reverse"])?;
    let sorted = compare::sort(list.members()?.into_iter().map(|item| (item, ())).collect(), reverse.flag()?)?;
    Ok(list.change(|slots| *slots = sorted.into_iter().map(|(item, ())| item.into()).collect()))
}

fn locate(members: impl Iterator<Item = Outcome<Val>>, wanted: &Val) -> Outcome<usize> {
    compare::position(members, wanted)?.map_or_else(|| Err(fault!("{} is not in list", wanted.repr()?)), Ok)
}

fn index(sequence: &Val, args: Args) -> Outcome<Val> {
    let [wanted, start, stop] = args.bind(["value", "start", "stop"])?;
    let members = sequence.members()?;
    let range = subscript::indices(members.len(), [start.optional_int()?, stop.optional_int()?, None])?;
    let start = range.start as usize;
    Ok((start + locate(members.into_iter().skip(start).take(range.count()).map(Ok), &wanted.required()?)?).into())
}

fn count(sequence: &Val, args: Args) -> Outcome<Val> {
    let wanted = args.only("value")?;
    let matches = sequence.members()?.into_iter().map(|member| compare::equal(&member, &wanted).map(usize::from));
    matches.sum::<Outcome<usize>>().map(Val::from)
}
