//! Reading and rounding numbers.

use num_bigint::BigInt;
use num_traits::{FromPrimitive, Num, ToPrimitive};

use crate::data::limits::MAX_DIGITS;
use crate::template::runtime::{Outcome, Val, fail, fault};

impl Val {
    pub fn is_number(&self) -> bool {
        matches!(self, Val::Bool(_) | Val::Int(_) | Val::BigInt(_) | Val::Float(_))
    }

    pub fn as_big(&self) -> Option<BigInt> {
        if let Val::BigInt(number) = self { Some(BigInt::clone(number)) } else { self.as_int().map(BigInt::from) }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Val::Float(number) => Some(*number),
            Val::BigInt(number) => number.to_f64(),
            _ => self.as_int().map(|number| number as f64),
        }
    }

    pub fn expect_float(&self) -> Outcome<f64> {
        self.as_float().ok_or_else(|| self.mismatch("a number"))
    }
}

/// `int(float)`.
pub fn truncate(number: f64) -> Outcome<BigInt> {
    BigInt::from_f64(number.trunc()).ok_or_else(|| fault!("cannot convert float {number} to integer"))
}

/// `int(text, base)`.
pub fn parse_int(text: &str, base: u32) -> Option<BigInt> {
    let text = text.trim().to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix).filter(|_| base == radix || base == 0)?;
        Some((digits.strip_prefix('_').unwrap_or(digits), radix))
    });
    let (digits, radix) = prefixed.unwrap_or((unsigned, if base == 0 { 10 } else { base }));
    let is_valid = (2..=36).contains(&radix)
        && (digits.len() <= MAX_DIGITS || radix.is_power_of_two())
        && digits.split('_').all(|run| !run.is_empty() && run.chars().all(|c| c.is_digit(radix)));
    let number = is_valid.then(|| BigInt::from_str_radix(digits, radix))?.ok()?;
    Some(if text.starts_with('-') { -number } else { number })
}

/// `float(value)`.
pub fn to_float(val: &Val) -> Option<f64> {
    let Some(text) = val.as_str().map(str::trim) else { return val.as_float() };
    let is_digit = |c: char| c.is_ascii_digit();
    let between_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(between_digits).then(|| text.replace('_', "").parse().ok())?
}

/// `round(number, digits)`: to even on a tie, judged by the exact value.
pub fn round(val: &Val, digits: i64) -> Outcome<Val> {
    match (val, val.as_big()) {
        (Val::Float(number), _) if !number.is_finite() || digits > 330 => Ok(val.clone()),
        (Val::Float(number), _) if digits >= 0 => {
            Ok(format!("{number:.*}", digits as usize).parse::<f64>().ok().into())
        }
        (Val::Float(number), _) => {
            let unit = 10f64.powi(digits.max(-308).unsigned_abs() as i32);
            Ok(((number / unit).round_ties_even() * unit).into())
        }
        (_, Some(number)) if digits >= 0 => Ok(number.into()),
        (_, Some(number)) => {
            let unit = BigInt::from(10).pow(digits.max(-5000).unsigned_abs() as u32);
            let (quotient, remainder) = super::arithmetic::divide_floor(&number, &unit);
            let twice = remainder * 2;
            let up = twice > unit || twice == unit && quotient.bit(0);
            Ok(((quotient + u8::from(up)) * unit).into())
        }
        _ => fail!("type {} doesn't define __round__ method", val.type_name()),
    }
}
