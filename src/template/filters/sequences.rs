//! Filters that measure, join and reshape sequences.

use super::Family;
use super::selection::Path;
use crate::template::python::methods::string;
use crate::template::python::{arithmetic, subscript};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Fault, Outcome, Val, fail, limits};
use crate::template::syntax::tree::Operator;

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("length", length),
        ("count", length),
        ("list", |val, args| args.none().and_then(|()| val.items()).map(Val::from)),
        ("first", |val, args| args.none().and_then(|()| end(&val, 0, "first"))),
        ("last", |val, args| args.none().and_then(|()| end(&val, -1, "last"))),
        ("reverse", reverse),
        ("join", join),
        ("sum", sum),
        ("batch", batch),
        ("slice", columns),
        ("flatten", flatten),
    ],
};

fn length(val: Val, args: Args) -> Outcome<Val> {
    args.none().and_then(|()| val.length()).map(Val::from)
}

fn end(val: &Val, index: i64, which: &str) -> Outcome<Val> {
    let indexed = if val.is_iterable() && !matches!(val, Val::Dict(_)) { val.clone() } else { val.members()?.into() };
    subscript::member(&indexed, &index.into())?
        .ok_or_else(|| Fault::undefined(format!("No {which} item, sequence was empty.")))
}

fn reverse(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    Ok(match val.as_str() {
        Some(text) => text.chars().rev().collect::<String>().into(),
        None => val.items()?.into_iter().rev().collect(),
    })
}

fn join(val: Val, args: Args) -> Outcome<Val> {
    let [separator, attribute] = args.bind(["d", "attribute"])?;
    let path = Path::new(attribute.given());
    string::join(&separator.or("").to_text()?, val.members()?.iter().map(|item| path.follow(item)?.to_text()))
        .map(Val::from)
}

fn sum(val: Val, args: Args) -> Outcome<Val> {
    let [attribute, start] = args.bind(["attribute", "start"])?;
    let (path, start) = (Path::new(attribute.given()), start.or(0i64));
    let mut terms = val.items()?.iter().map(|item| path.follow(item)).collect::<Outcome<Vec<_>>>()?;
    terms.insert(0, start.clone());
    match start {
        Val::Str(_) => fail!("sum() can't sum strings [use ''.join(seq) instead]"),
        // Adding lists one by one would take quadratic time.
        Val::List(_) if terms.iter().all(|term| matches!(term, Val::List(_))) => {
            flattened(&terms, Some(1), false).map(Val::from)
        }
        _ if terms.iter().all(Val::is_number) && terms.iter().any(|term| matches!(term, Val::Float(_))) => {
            Ok(compensated_sum(terms.iter().filter_map(Val::as_float)).into())
        }
        _ => terms[1..].iter().try_fold(start, |total, term| arithmetic::apply(Operator::Add, &total, term)),
    }
}

/// Python carries the rounding error along, so that ten times 0.1 is 1.0.
fn compensated_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (total, error) = terms.fold((0.0, 0.0), |(total, error): (f64, f64), term| {
        let (large, small) = if total.abs() >= term.abs() { (total, term) } else { (term, total) };
        (total + term, error + ((large - (total + term)) + small))
    });
    if error.is_finite() { total + error } else { total }
}

fn positive(count: i64) -> Outcome<usize> {
    let Ok(count @ 1..) = count.try_into() else { fail!("the count must be positive") };
    limits::check_items(count).map(|()| count)
}

fn batch(val: Val, args: Args) -> Outcome<Val> {
    let [size, filler] = args.bind(["linecount", "fill_with"])?;
    let size = positive(size.int()?)?;
    let row = |row: &[Val]| row.iter().chain(filler.given().into_iter().cycle()).take(size).cloned().collect::<Val>();
    Ok(val.items()?.chunks(size).map(row).collect())
}

fn columns(val: Val, args: Args) -> Outcome<Val> {
    let [count, filler] = args.bind(["slices", "fill_with"])?;
    let (count, mut items) = (positive(count.int()?)?, val.items()?.into_iter());
    let (size, longer) = (items.len() / count, items.len() % count);
    let column = |index| {
        let filler = filler.given().filter(|_| index >= longer).cloned();
        items.by_ref().take(size + usize::from(index < longer)).chain(filler).collect::<Val>()
    };
    Ok((0..count).map(column).collect())
}

fn flatten(val: Val, args: Args) -> Outcome<Val> {
    let [levels, skip_nulls] = args.bind(["levels", "skip_nulls"])?;
    flattened(&val.items()?, levels.optional_int()?, skip_nulls.flag_or(true)?).map(Val::from)
}

pub fn flattened(items: &[Val], levels: Option<i64>, skip_nulls: bool) -> Outcome<Vec<Val>> {
    let _level = limits::descend()?;
    let mut flat = Vec::new();
    for item in items {
        let is_nested = item.is_sequence() || matches!(item, Val::Range(_));
        if is_nested && levels.is_none_or(|levels| levels >= 1) {
            flat.extend(flattened(&item.items()?, levels.map(|levels| levels - 1), skip_nulls)?);
            limits::check_items(flat.len())?;
        } else if !(skip_nulls && (item.is_none() || matches!(item.as_str(), Some("None" | "null")))) {
            flat.push(item.clone());
        }
    }
    Ok(flat)
}
