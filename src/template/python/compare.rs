//! Equality, order and membership.

use std::cmp::Ordering;

use super::time;
use crate::template::runtime::{Dict, Outcome, Val, fail, limits};
use crate::template::syntax::tree::Comparison;

pub fn holds(comparison: Comparison, left: &Val, right: &Val) -> Outcome<bool> {
    let ordered = |sign, accepts: fn(Ordering) -> bool| Ok(order(sign, left, right)?.is_some_and(accepts));
    match comparison {
        Comparison::Equal => equal(left, right),
        Comparison::NotEqual => equal(left, right).map(|equal| !equal),
        Comparison::Less => ordered("<", Ordering::is_lt),
        Comparison::LessOrEqual => ordered("<=", Ordering::is_le),
        Comparison::Greater => ordered(">", Ordering::is_gt),
        Comparison::GreaterOrEqual => ordered(">=", Ordering::is_ge),
        Comparison::In => contains(right, left),
        Comparison::NotIn => contains(right, left).map(|found| !found),
    }
}

fn spend_on(left: &Val, right: &Val) -> Outcome<()> {
    limits::spend(limits::MEMBER + limits::weight(left).min(limits::weight(right)))
}

pub fn equal(left: &Val, right: &Val) -> Outcome<bool> {
    spend_on(left, right)?;
    Ok(match (left, right) {
        (Val::Str(a), Val::Str(b)) => a.text == b.text,
        (Val::Fault(fault), _) | (_, Val::Fault(fault)) => return Err(fault.clone()),
        (Val::None, Val::None) | (Val::Omit, Val::Omit) => true,
        (Val::List(_), Val::List(_)) | (Val::Tuple(_), Val::Tuple(_)) | (Val::Range(_), Val::Range(_)) => {
            left.length()? == right.length()? && first_difference(left, right)?.is_none()
        }
        (Val::Dict(a), Val::Dict(b)) => a.len() == b.len() && same_entries(a, b)?,
        (Val::Object(a), Val::Object(b)) => a.is_same(b) || left.is_no_else() && right.is_no_else(),
        _ => scalar_order(left, right) == Some(Some(Ordering::Equal)),
    })
}

fn same_entries(a: &Dict, b: &Dict) -> Outcome<bool> {
    let _level = limits::descend()?;
    for (key, slot) in a.slots() {
        if !b.slot(&key).map_or(Ok(false), |other| equal(&slot.get()?, &other.get()?))? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn first_difference(left: &Val, right: &Val) -> Outcome<Option<(Val, Val)>> {
    let _level = limits::descend()?;
    for (a, b) in left.members()?.into_iter().zip(right.members()?) {
        if !equal(&a, &b)? {
            return Ok(Some((a, b)));
        }
    }
    Ok(None)
}

/// Nothing if the types cannot be compared; an inner nothing for NaN.
fn scalar_order(left: &Val, right: &Val) -> Option<Option<Ordering>> {
    Some(Some(match (left, right) {
        (Val::Int(a), Val::Int(b)) => a.cmp(b),
        (Val::Str(a), Val::Str(b)) => a.text.cmp(&b.text),
        (Val::Bytes(a), Val::Bytes(b)) => a.cmp(b),
        (Val::Date(a), Val::Date(b)) => a.cmp(b),
        (Val::Duration(a), Val::Duration(b)) => a.cmp(b),
        (Val::DateTime(a), Val::DateTime(b)) => time::between(b, a)?.cmp(&jiff::SignedDuration::ZERO),
        (Val::Float(_), _) | (_, Val::Float(_)) => return Some(left.as_float()?.partial_cmp(&right.as_float()?)),
        _ => left.as_big()?.cmp(&right.as_big()?),
    }))
}

fn order(sign: &str, left: &Val, right: &Val) -> Outcome<Option<Ordering>> {
    spend_on(left, right)?;
    match (left, right, scalar_order(left, right)) {
        (_, _, Some(order)) => Ok(order),
        (Val::Fault(fault), ..) | (_, Val::Fault(fault), _) => Err(fault.clone()),
        (Val::List(_), Val::List(_), _) | (Val::Tuple(_), Val::Tuple(_), _) => match first_difference(left, right)? {
            Some((a, b)) => order(sign, &a, &b),
            None => Ok(Some(left.length()?.cmp(&right.length()?))),
        },
        _ => fail!("'{sign}' not supported between instances of '{}' and '{}'", left.type_name(), right.type_name()),
    }
}

pub fn contains(container: &Val, wanted: &Val) -> Outcome<bool> {
    if let (Val::List(list), Val::Str(text)) = (container, wanted)
        && let Some(found) = list.find_text(text)
    {
        return limits::spend(list.len() * limits::MEMBER).map(|()| found);
    }
    match (container, wanted) {
        (Val::Str(text), Val::Str(part)) => Ok(text.contains(&**part)),
        (Val::Str(_), _) => Err(wanted.mismatch("a string on the left of 'in <string>'")),
        (Val::Bytes(bytes), Val::Bytes(part)) => Ok(memchr::memmem::find(bytes, part).is_some()),
        (Val::Dict(dict), _) => Ok(dict.slot(&wanted.to_key()?).is_some()),
        (Val::Range(range), Val::Int(number)) => {
            let (distance, step) = (i128::from(*number) - i128::from(range.start), i128::from(range.step));
            Ok(distance % step == 0 && (0..range.count() as i128).contains(&(distance / step)))
        }
        (Val::List(list), _) => Ok(position(list.each_member(), wanted)?.is_some()),
        _ if container.is_iterable() => Ok(position(container.members()?.into_iter().map(Ok), wanted)?.is_some()),
        _ => container.check().and_then(|()| fail!("argument of type '{}' is not iterable", container.type_name())),
    }
}

pub fn position(members: impl Iterator<Item = Outcome<Val>>, wanted: &Val) -> Outcome<Option<usize>> {
    for (index, member) in members.enumerate() {
        if equal(&member?, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A stable sort of items by their keys. The standard one may panic on an order that is not total, as Python's is not.
pub fn sort<T>(mut keyed: Vec<(Val, T)>, reverse: bool) -> Outcome<Vec<(Val, T)>> {
    if keyed.len() < 2 {
        return Ok(keyed);
    }
    let mut merged = Vec::with_capacity(keyed.len());
    let mut right = sort(keyed.split_off(keyed.len() / 2), reverse)?.into_iter().peekable();
    let comes_first = if reverse { Comparison::Greater } else { Comparison::Less };
    for left in sort(keyed, reverse)? {
        while right.peek().map_or(Ok(false), |next| holds(comes_first, &next.0, &left.0))? {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}
