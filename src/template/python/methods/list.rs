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
    ("reverse", |list, args| args.none().map(|()| list.change(|slots| slots.reverse()))),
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

fn insert(list: &List, args: Args) -> Outcome<Val> {
    let [index, item] = args.bind(["index", "object"])?;
    let (index, item) = (subscript::indices(list.len(), [Some(index.int()?), None, None])?.start, item.required()?);
    Ok(list.change(|slots| slots.insert(index as usize, item.into())))
}

fn pop(list: &List, args: Args) -> Outcome<Val> {
    let [index] = args.bind(["index"])?;
    let index =
        subscript::position(index.int_or(-1)?, list.len()).ok_or_else(|| Fault::new("pop index out of range"))?;
    list.edit(|slots| slots.remove(index)).get()
}

fn remove(list: &List, args: Args) -> Outcome<Val> {
    let index = locate(&list.members()?, &args.only("value")?)?;
    list.edit(|slots| slots.remove(index));
    Ok(Val::None)
}

fn sort(list: &List, args: Args) -> Outcome<Val> {
    let [reverse] = args.bind(["reverse"])?;
    let sorted = compare::sort(list.members()?.into_iter().map(|item| (item, ())).collect(), reverse.flag()?)?;
    Ok(list.change(|slots| *slots = sorted.into_iter().map(|(item, ())| item.into()).collect()))
}

fn locate(members: &[Val], wanted: &Val) -> Outcome<usize> {
    compare::position(members, wanted)?.map_or_else(|| Err(fault!("{} is not in list", wanted.repr()?)), Ok)
}

fn index(sequence: &Val, args: Args) -> Outcome<Val> {
    let [wanted, start, stop] = args.bind(["value", "start", "stop"])?;
    let members = sequence.members()?;
    let range = subscript::indices(members.len(), [start.optional_int()?, stop.optional_int()?, None])?;
    let start = range.start as usize;
    Ok((start + locate(&members[start..start + range.count()], &wanted.required()?)?).into())
}

fn count(sequence: &Val, args: Args) -> Outcome<Val> {
    let wanted = args.only("value")?;
    let matches = sequence.members()?.into_iter().map(|member| compare::equal(&member, &wanted).map(usize::from));
    matches.sum::<Outcome<usize>>().map(Val::from)
}
