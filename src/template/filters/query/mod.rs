//! `json_query`. The jmespath crate parses; its interpreter would sort every dictionary and lose every mark.

mod functions;

use jmespath::ast::{Ast, Comparator};

use super::Family;
use crate::data::json;
use crate::template::python::{compare, subscript};
use crate::template::runtime::{Args, Dict, Fault, Outcome, Val, fault, limits};
use crate::template::syntax::tree::Comparison;

pub const FAMILY: Family = Family { collections: &["community.general"], members: &[("json_query", json_query)] };

/// The parser recurses, and has no limit of its own.
const MAX_QUERY_BYTES: usize = 10_000;

fn json_query(val: Val, args: Args) -> Outcome<Val> {
    let query = args.only("expr")?;
    let query = Some(query.expect_str()?).filter(|query| query.len() <= MAX_QUERY_BYTES);
    let query = query.ok_or_else(|| fault!("a query may be at most {MAX_QUERY_BYTES} bytes long"))?;
    search(&jmespath::parse(&quote_bare_literals(query)).map_err(Fault::from_error)?, &val)
}

/// Python's parser takes a literal that is not JSON, such as `` `web` ``, for a string, and playbooks rely on that.
fn quote_bare_literals(query: &str) -> String {
    let quote = |(index, piece): (usize, &str)| match index % 2 {
        1 if json::parse(piece).is_err() => format!("\"{}\"", piece.trim_start()),
        _ => piece.into(),
    };
    query.split('`').enumerate().map(quote).collect::<Vec<_>>().join("`")
}

/// In JMESPath every number is true.
fn is_true(val: &Val) -> Outcome<bool> {
    Ok(matches!(val, Val::Int(_) | Val::Float(_)) || val.truth()?)
}

fn search(ast: &Ast, val: &Val) -> Outcome<Val> {
    let _level = limits::descend()?;
    let on_list =
        |val: &Val, change: &dyn Fn(&Val) -> Outcome<Val>| if val.is_sequence() { change(val) } else { Ok(Val::None) };
    match ast {
        Ast::Identity { .. } => Ok(val.clone()),
        Ast::Literal { value, .. } => Val::from_data(&json::parse(&value.to_string())?),
        Ast::Field { name, .. } => {
            if let Val::Dict(dict) = val {
                dict.field(name).map(Val::from)
            } else {
                Ok(Val::None)
            }
        }
        Ast::Index { idx, .. } => {
            on_list(val, &|list| subscript::member(list, &Val::Int((*idx).into())).map(Val::from))
        }
        Ast::Slice { start, stop, step, .. } => {
            on_list(val, &|list| subscript::slice(list, [*start, *stop, Some(*step)].map(|bound| bound.map(i64::from))))
        }
        Ast::Subexpr { lhs, rhs, .. } => search(rhs, &search(lhs, val)?),
        Ast::Projection { lhs, rhs, .. } => on_list(&search(lhs, val)?, &|list| {
            list.items()?.iter().map(|item| search(rhs, item)).filter(|found| !matches!(found, Ok(Val::None))).collect()
        }),
        Ast::Flatten { node, .. } => {
            on_list(&search(node, val)?, &|list| super::flattened(&list.items()?, Some(1), false).map(Val::from))
        }
        Ast::ObjectValues { node, .. } => {
            Ok(if let Val::Dict(dict) = search(node, val)? { dict.values() } else { Val::None })
        }
        Ast::Condition { predicate, then, .. } => {
            if is_true(&search(predicate, val)?)? {
                search(then, val)
            } else {
                Ok(Val::None)
            }
        }
        Ast::Not { node, .. } => Ok((!is_true(&search(node, val)?)?).into()),
        Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => {
            let left = search(lhs, val)?;
            if is_true(&left)? == matches!(ast, Ast::Or { .. }) { Ok(left) } else { search(rhs, val) }
        }
        Ast::Comparison { comparator, lhs, rhs, .. } => comparison(comparator, &search(lhs, val)?, &search(rhs, val)?),
        Ast::MultiList { .. } | Ast::MultiHash { .. } if val.is_none() => Ok(Val::None),
        Ast::MultiList { elements, .. } => elements.iter().map(|element| search(element, val)).collect(),
        Ast::MultiHash { elements, .. } => {
            let fields = elements.iter().map(|field| Ok((field.key.as_str().into(), search(&field.value, val)?)));
            Dict::from_pairs(fields.collect::<Outcome<Vec<_>>>()?).map(Val::Dict)
        }
        Ast::Function { name, args, .. } => functions::call(name, args, val),
        Ast::Expref { .. } => Err(Fault::new("only map, sort_by, min_by and max_by take an expression with &")),
    }
}

fn comparison(comparator: &Comparator, left: &Val, right: &Val) -> Outcome<Val> {
    let (kind, is_same_kind) = (functions::type_of(left), functions::type_of(left) == functions::type_of(right));
    let ordered = |how| (is_same_kind && matches!(kind, "number" | "string")).then(|| compare::holds(how, left, right));
    let verdict = match comparator {
        Comparator::Equal => Some(compare::equal(left, right).map(|equal| equal && is_same_kind)),
        Comparator::NotEqual => Some(compare::equal(left, right).map(|equal| !(equal && is_same_kind))),
        Comparator::LessThan => ordered(Comparison::Less),
        Comparator::LessThanEqual => ordered(Comparison::LessOrEqual),
        Comparator::GreaterThan => ordered(Comparison::Greater),
        Comparator::GreaterThanEqual => ordered(Comparison::GreaterOrEqual),
    };
    verdict.transpose().map(Val::from)
}
