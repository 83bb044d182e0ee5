//! Tests that compare two values.

use super::Family;
use crate::template::filters::set_of;
use crate::template::python::{arithmetic, compare};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val};
use crate::template::syntax::tree::{Comparison, Operator};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("eq", equal),
        ("equalto", equal),
        ("==", equal),
        ("ne", not_equal),
        ("!=", not_equal),
        ("lt", less),
        ("lessthan", less),
        ("<", less),
        ("le", less_or_equal),
        ("<=", less_or_equal),
        ("gt", greater),
        ("greaterthan", greater),
        (">", greater),
        ("ge", greater_or_equal),
        (">=", greater_or_equal),
        ("in", |val, args| compare::contains(&args.only("seq")?, val)),
        ("contains", |val, args| compare::contains(val, &args.only("value")?)),
        ("sameas", same),
        ("subset", subset),
        ("issubset", subset),
        ("superset", superset),
        ("issuperset", superset),
        ("even", |val, args| args.none().and_then(|()| leaves(val, &Val::Int(2), 0))),
        ("odd", |val, args| args.none().and_then(|()| leaves(val, &Val::Int(2), 1))),
        ("divisibleby", |val, args| leaves(val, &args.only("num")?, 0)),
    ],
};

macro_rules! comparisons {
    ($($name:ident => $comparison:ident,)*) => {
        $(fn $name(val: &Val, args: Args) -> Outcome<bool> {
            compare::holds(Comparison::$comparison, val, &args.only("other")?)
        })*
    };
}

comparisons! {
    equal => Equal,
    not_equal => NotEqual,
    less => Less,
    less_or_equal => LessOrEqual,
    greater => Greater,
    greater_or_equal => GreaterOrEqual,
}

fn same(val: &Val, args: Args) -> Outcome<bool> {
    Ok(match (val, &args.only("other")?) {
        (Val::List(a), Val::List(b)) => a.is_same(b),
        (Val::Dict(a), Val::Dict(b)) => a.is_same(b),
        (a, b) => a.type_name() == b.type_name() && compare::equal(a, b)?,
    })
}

fn subset(val: &Val, args: Args) -> Outcome<bool> {
    Ok(set_of(val)?.is_subset(&set_of(&args.only("b")?)?))
}

fn superset(val: &Val, args: Args) -> Outcome<bool> {
    Ok(set_of(val)?.is_superset(&set_of(&args.only("b")?)?))
}

fn leaves(val: &Val, divisor: &Val, remainder: i64) -> Outcome<bool> {
    compare::equal(&arithmetic::apply(Operator::Remainder, val, divisor)?, &remainder.into())
}
