//! `+`, `-`, `*`, `/`, `//`, `%` and `**`.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::{printf, time};
use crate::template::runtime::{List, Outcome, Val, fail, limits};
use crate::template::syntax::tree::Operator::{self, *};

pub fn negate(val: &Val) -> Outcome<Val> {
    match (val.clone().usable()?, val.as_big()) {
        (Val::Float(number), _) => Ok(Val::Float(-number)),
        (Val::Duration(duration), _) => Ok(Val::Duration(-duration)),
        (_, Some(number)) => Ok((-number).into()),
        _ => fail!("bad operand type for unary -: '{}'", val.type_name()),
    }
}

pub fn apply(operator: Operator, left: &Val, right: &Val) -> Outcome<Val> {
    left.check()?;
    right.check()?;
    if let Some(result) = left.as_int().zip(right.as_int()).and_then(|(a, b)| small(operator, a, b)) {
        return Ok(Val::Int(result));
    }
    if let Some((a, b)) = left.as_big().zip(right.as_big())
        && operator != Divide
        && !(operator == Power && b.is_negative())
    {
        return integers(operator, a, b).map(Val::from);
    }
    if let Some((a, b)) = left.as_float().zip(right.as_float()) {
        return floats(operator, a, b).map(Val::Float);
    }
    let result = match (operator, left, left.as_int(), right.as_int()) {
        (Remainder, Val::Str(format), ..) => Some(printf::format(format, right)?.into()),
        (Add, ..) => concatenate(left, right)?,
        (Multiply, _, _, Some(count)) => repeat(left, count)?,
        (Multiply, _, Some(count), _) => repeat(right, count)?,
        _ => None,
    };
    result.map_or_else(
        || time::arithmetic(operator, left, right).unwrap_or_else(|| unsupported(operator, left, right)),
        Ok,
    )
}

fn unsupported(operator: Operator, left: &Val, right: &Val) -> Outcome<Val> {
    let (a, b) = (left.type_name(), right.type_name());
    let sign = match operator {
        Add if matches!(a, "str" | "list" | "tuple") => fail!("can only concatenate {a} (not \"{b}\") to {a}"),
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        FloorDivide => "//",
        Remainder => "%",
        Power => "** or pow()",
    };
    fail!("unsupported operand type(s) for {sign}: '{a}' and '{b}'")
}

/// The common cases, where nothing overflows.
fn small(operator: Operator, a: i64, b: i64) -> Option<i64> {
    match operator {
        Add => a.checked_add(b),
        Subtract => a.checked_sub(b),
        Multiply => a.checked_mul(b),
        FloorDivide if b > 0 => Some(a.div_euclid(b)),
        Remainder if b > 0 => Some(a.rem_euclid(b)),
        _ => None,
    }
}

fn integers(operator: Operator, a: BigInt, b: BigInt) -> Outcome<BigInt> {
    Ok(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => limits::check_integer(a.bits() + b.bits()).map(|()| a * b)?,
        Power => {
            let exponent = b.to_u32().unwrap_or(u32::MAX - u32::from(!b.bit(0)));
            limits::check_integer(a.bits().saturating_sub(1) * u64::from(exponent))?;
            a.pow(exponent)
        }
        _ if b.is_zero() => fail!("integer division or modulo by zero"),
        Remainder => divide_floor(&a, &b).1,
        Divide | FloorDivide => divide_floor(&a, &b).0,
    })
}

/// `divmod`.
pub fn divide_floor(a: &BigInt, b: &BigInt) -> (BigInt, BigInt) {
    let (quotient, remainder) = (a / b, a % b);
    let is_off = !remainder.is_zero() && remainder.is_negative() != b.is_negative();
    if is_off { (quotient - 1, remainder + b) } else { (quotient, remainder) }
}

fn floats(operator: Operator, a: f64, b: f64) -> Outcome<f64> {
    let remainder = || if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { (a % b).copysign(b) };
    Ok(match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Power => match a.powf(b) {
            result if result.is_finite() || !(a.is_finite() && b.is_finite()) => result,
            _ => fail!("the power of {a} to {b} is not a finite real number"),
        },
        _ if b == 0.0 => fail!("division by zero"),
        Divide => a / b,
        FloorDivide => ((a - remainder()) / b).round(),
        Remainder => remainder(),
    })
}

fn concatenate(left: &Val, right: &Val) -> Outcome<Option<Val>> {
    Ok(Some(match (left, right) {
        (Val::Str(a), Val::Str(b)) => limits::check_text(a.len() + b.len()).map(|()| [&**a, &**b].concat().into())?,
        (Val::Bytes(a), Val::Bytes(b)) => {
            limits::check_text(a.len() + b.len())?;
            Val::Bytes([&**a, &**b].concat().into())
        }
        (Val::List(a), Val::List(b)) => {
            limits::check_items(a.len() + b.len())?;
            Val::List(List::of(a.each_slot().chain(b.each_slot()).collect()))
        }
        (Val::Tuple(a), Val::Tuple(b)) => {
            limits::check_items(a.len() + b.len())?;
            Val::tuple(a.iter().chain(b.iter()).cloned())
        }
        _ => return Ok(None),
    }))
}

fn repeat(val: &Val, count: i64) -> Outcome<Option<Val>> {
    let total = |length: usize| {
        let total = length.saturating_mul(count.try_into().unwrap_or(0));
        limits::check_items(total).map(|()| total)
    };
    Ok(Some(match val {
        Val::Str(text) => limits::repeat(text, count)?.into(),
        Val::List(list) => Val::List(List::of(list.slots().iter().cycle().take(total(list.len())?).cloned().collect())),
        Val::Tuple(items) => Val::tuple(items.iter().cycle().take(total(items.len())?).cloned()),
        _ => return Ok(None),
    }))
}
