//! Python's `itertools`.

use itertools::Itertools;

use super::Family;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Fault, Outcome, Val, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("zip", zip),
        ("zip_longest", zip_longest),
        ("product", product),
        ("permutations", permutations),
        ("combinations", combinations),
    ],
};

fn columns(first: Val, args: Args) -> Outcome<Vec<Vec<Val>>> {
    std::iter::once(first).chain(args.rest()?).map(|column| column.items()).collect()
}

fn tuples(rows: Vec<Vec<Val>>) -> Val {
    rows.into_iter().map(Val::tuple).collect()
}

/// As many rows as the longest column has.
pub fn transpose(columns: &[Vec<Val>], filler: &Val) -> Outcome<Vec<Vec<Val>>> {
    let row = |index: usize| columns.iter().map(|column| column.get(index).unwrap_or(filler).clone()).collect();
    let longest = columns.iter().map(Vec::len).max().unwrap_or(0);
    limits::check_items(longest.saturating_mul(columns.len()))?;
    Ok((0..longest).map(row).collect())
}

pub fn cartesian(columns: Vec<Vec<Val>>) -> Outcome<Vec<Vec<Val>>> {
    limits::check_items(columns.iter().map(Vec::len).fold(columns.len(), usize::saturating_mul))?;
    Ok(columns.into_iter().multi_cartesian_product().collect())
}

fn zip(val: Val, mut args: Args) -> Outcome<Val> {
    let strict = args.take("strict").flag()?;
    let mut columns = columns(val, args)?;
    if strict && !columns.iter().map(Vec::len).all_equal() {
        return Err(Fault::new("zip() arguments differ in length"));
    }
    let shortest = columns.iter().map(Vec::len).min().unwrap_or(0);
    columns.iter_mut().for_each(|column| column.truncate(shortest));
    transpose(&columns, &Val::None).map(tuples)
}

fn zip_longest(val: Val, mut args: Args) -> Outcome<Val> {
    let filler = args.take("fillvalue").or(Val::None);
    transpose(&columns(val, args)?, &filler).map(tuples)
}

fn product(val: Val, mut args: Args) -> Outcome<Val> {
    let repeat = size(args.take("repeat").int_or(1)?)?;
    let columns = columns(val, args)?;
    limits::check_items(columns.iter().map(|column| column.len() + 1).sum::<usize>().saturating_mul(repeat))?;
    cartesian(std::iter::repeat_n(columns, repeat).flatten().collect()).map(tuples)
}

fn size(number: i64) -> Outcome<usize> {
    number.try_into().map_err(|_| Fault::new("the count must be non-negative"))
}

/// The iterators know how many rows they will give.
fn bounded(rows: impl Iterator<Item = Vec<Val>>, width: usize) -> Outcome<Val> {
    limits::check_items(rows.size_hint().0.saturating_mul(width))?;
    Ok(tuples(rows.collect()))
}

fn permutations(val: Val, args: Args) -> Outcome<Val> {
    let items = val.items()?;
    let width = size(args.bind(["r"])?[0].int_or(items.len() as i64)?)?.min(items.len() + 1);
    bounded(items.into_iter().permutations(width), width)
}

fn combinations(val: Val, args: Args) -> Outcome<Val> {
    let items = val.items()?;
    let width = size(args.only("r")?.expect_int()?)?.min(items.len() + 1);
    bounded(items.into_iter().combinations(width), width)
}
