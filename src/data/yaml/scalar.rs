//! The types of YAML 1.1 scalars, with PyYAML's departures from the standard: `y` and `1e3` are strings.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use fancy_regex::Regex;
use jiff::civil;
use num_bigint::BigInt;

use crate::data::limits::MAX_DIGITS;
use crate::data::{DateTime, Kind, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Null,
    Bool,
    Int,
    Float,
    Timestamp,
    Binary,
    Str,
}

impl Type {
    /// By its name after `!!`.
    pub fn named(name: &str) -> Option<Type> {
        Some(match name {
            "null" => Type::Null,
            "bool" => Type::Bool,
            "int" => Type::Int,
            "float" => Type::Float,
            "timestamp" => Type::Timestamp,
            "binary" => Type::Binary,
            "str" | "python/unicode" => Type::Str,
            _ => return None,
        })
    }

    /// The type of a scalar written without quotes.
    pub fn of_plain(text: &str) -> Type {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Type::Null,
            "yes" | "Yes" | "YES" | "no" | "No" | "NO" | "on" | "On" | "ON" | "off" | "Off" | "OFF" => Type::Bool,
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Type::Bool,
            _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => Type::Str,
            _ if is_int(unsigned(text).1) => Type::Int,
            _ if is_float(text) => Type::Float,
            _ if is_timestamp(text) => Type::Timestamp,
            _ => Type::Str,
        }
    }

    /// None if the text is no value of this type.
    pub fn read(self, text: &str) -> Option<Value> {
        match self {
            Type::Null => Some(Value::NULL),
            Type::Str => Some(text.into()),
            Type::Bool => match text.to_ascii_lowercase().as_str() {
                "yes" | "true" | "on" => Some(true.into()),
                "no" | "false" | "off" => Some(false.into()),
                _ => None,
            },
            Type::Int => read_int(text),
            Type::Float => read_float(text).map(Value::from),
            Type::Timestamp => read_timestamp(text).map(Value::from),
            Type::Binary => {
                let packed: String = text.split_whitespace().collect();
                Some(Kind::Bytes(base64::prelude::BASE64_STANDARD.decode(packed).ok()?.into()).into())
            }
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Type::Null => "null",
            Type::Bool => "boolean",
            Type::Int => "integer",
            Type::Float => "number",
            Type::Timestamp => "date",
            Type::Binary => "base64 text",
            Type::Str => "string",
        }
    }
}

/// A plain scalar in a Kubernetes manifest. Dates and `22:22` are text there, while `y`, `1e3` and `0o17` are not.
pub fn as_kubectl_reads(text: &str) -> Value {
    let number = || match (text.strip_prefix("0o"), text.replace('_', "").parse::<f64>().ok()) {
        (Some(octal), _) => i64::from_str_radix(octal, 8).ok().map(Value::from),
        (None, Some(whole)) if whole.fract() == 0.0 && whole.abs() < i64::MAX as f64 => Some((whole as i64).into()),
        (None, number) => number.filter(|number| number.is_finite()).map(Value::from),
    };
    let read = match Type::of_plain(text) {
        _ if matches!(text, "y" | "Y" | "n" | "N") => Some(matches!(text, "y" | "Y").into()),
        _ if text.contains(':') || text.starts_with('_') => None,
        Type::Timestamp => None,
        Type::Str | Type::Float => number(),
        kind => kind.read(text),
    };
    read.unwrap_or_else(|| text.into())
}

/// Whether there is a minus sign, and what follows the sign.
fn unsigned(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn all_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c.is_digit(radix) || c == '_')
}

fn radix_and_digits(text: &str) -> (u32, &str) {
    match text.as_bytes() {
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', _, ..] => (8, text),
        _ => (10, text),
    }
}

/// Digits, then any number of base 60 places such as `:30`.
fn is_whole_part(text: &str) -> bool {
    let mut places = text.split(':');
    places.next().is_some_and(|first| first.starts_with(|c: char| c.is_ascii_digit()) && all_digits(first, 10))
        && places.all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(text: &str) -> bool {
    match radix_and_digits(text) {
        (10, _) => is_whole_part(text),
        (radix, digits) => !digits.is_empty() && all_digits(digits, radix),
    }
}

fn is_float(text: &str) -> bool {
    let Some((whole, rest)) = unsigned(text).1.split_once('.') else { return false };
    let (fraction, exponent) = rest.split_at(rest.find(['e', 'E']).unwrap_or(rest.len()));
    let exponent_fits = match exponent.as_bytes() {
        [] => true,
        [_, b'+' | b'-', digits @ ..] => {
            !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) && !whole.contains(':')
        }
        _ => false,
    };
    let whole_fits = match whole {
        "" if matches!(rest, "inf" | "Inf" | "INF") || matches!(text, ".nan" | ".NaN" | ".NAN") => return true,
        "" => text.starts_with('.') && fraction.starts_with(|c: char| c.is_ascii_digit()),
        _ => is_whole_part(whole),
    };
    whole_fits && all_digits(fraction, 10) && exponent_fits
}

fn read_int(text: &str) -> Option<Value> {
    let text = text.replace('_', "");
    let (negative, magnitude) = unsigned(&text);
    let (radix, digits) = radix_and_digits(magnitude);
    if digits.len() > MAX_DIGITS {
        return None;
    }
    let mut number = BigInt::ZERO;
    for place in digits.split(':') {
        number = number * 60 + BigInt::parse_bytes(place.as_bytes(), radix)?;
    }
    Some(if negative { -number } else { number }.into())
}

fn read_float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (negative, magnitude) = unsigned(&text);
    let number = match magnitude {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        _ => magnitude.split(':').try_fold(0.0, |sum, place| Some(sum * 60.0 + place.parse::<f64>().ok()?))?,
    };
    Some(if negative { -number } else { number })
}

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let date = "([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})";
    let time = r"([0-9]{1,2}):([0-9]{2}):([0-9]{2})(?:\.([0-9]*))?";
    let zone = "(Z|[-+][0-9]{1,2})(?::([0-9]{2}))?";
    Regex::new(&format!("^{date}(?:(?:[Tt]|[ \t]+){time}(?:[ \t]*{zone})?)?$")).expect("the pattern is valid")
});

/// A date by itself needs all its leading zeros.
fn is_timestamp(text: &str) -> bool {
    text.len() >= "2000-01-01".len() && text.as_bytes()[4] == b'-' && TIMESTAMP.is_match(text).unwrap_or(false)
}

fn read_timestamp(text: &str) -> Option<Kind> {
    let parts = TIMESTAMP.captures(text).ok()??;
    let part = |index| parts.get(index).map(|found| found.as_str());
    let number = |index| part(index)?.parse::<i8>().ok();
    let date = civil::Date::new(part(1)?.parse().ok().filter(|&year| year > 0)?, number(2)?, number(3)?).ok()?;
    let Some(hour) = number(4) else { return Some(Kind::Date(date)) };
    let microseconds: i32 = format!("{:0<6.6}", part(7).unwrap_or("")).parse().ok()?;
    let time = civil::Time::new(hour, number(5)?, number(6)?, microseconds * 1000).ok()?;
    let offset = match part(8).map(unsigned) {
        None => None,
        Some((west, hours)) => {
            let minutes = hours.parse::<i32>().unwrap_or(0) * 60 + i32::from(number(9).unwrap_or(0));
            Some(jiff::tz::Offset::from_seconds(minutes * if west { -60 } else { 60 }).ok()?)
        }
    };
    Some(Kind::DateTime(Arc::new(DateTime { civil: date.to_datetime(time), offset })))
}
