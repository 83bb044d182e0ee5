//! Sizes in bytes and bits, to and from what people write.

use super::Family;
use crate::template::python::number;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[("filesizeformat", file_size), ("human_readable", readable), ("human_to_bytes", to_bytes)],
};

/// By powers of 1024.
const UNITS: [(&str, &str); 9] = [
    ("B", ""),
    ("K", "kilo"),
    ("M", "mega"),
    ("G", "giga"),
    ("T", "tera"),
    ("P", "peta"),
    ("E", "exa"),
    ("Z", "zetta"),
    ("Y", "yotta"),
];

fn power_of(letter: &str) -> Option<usize> {
    UNITS.iter().position(|(unit, _)| unit.eq_ignore_ascii_case(letter))
}

fn largest_power(size: f64, base: f64) -> usize {
    (0..UNITS.len()).rfind(|&power| size >= base.powi(power as i32)).unwrap_or(0)
}

fn file_size(val: Val, args: Args) -> Outcome<Val> {
    let binary = args.bind(["binary"])?[0].flag()?;
    let (size, base) =
        (number::to_float(&val).ok_or_else(|| val.mismatch("a number"))?, if binary { 1024.0 } else { 1000.0 });
    Ok(Val::from(match largest_power(size, base) {
        0 if size == 1.0 => "1 Byte".into(),
        0 => format!("{} Bytes", size as i64),
        power => {
            let unit = if power == 1 && !binary { "k" } else { UNITS[power].0 };
            format!("{:.1} {unit}{}B", size / base.powi(power as i32), if binary { "i" } else { "" })
        }
    }))
}

fn readable(val: Val, args: Args) -> Outcome<Val> {
    let [bits, unit] = args.bind(["isbits", "unit"])?;
    let Some(size) = val.as_float() else { fail!("human_readable() failed on bad input") };
    let power = unit.optional_text()?.map_or(largest_power(size, 1024.0), |unit| power_of(unit).unwrap_or(0));
    let word = if bits.flag()? { "bits" } else { "Bytes" };
    let unit = if power == 0 { word.into() } else { [UNITS[power].0, &word[..1]].concat() };
    Ok(format!("{:.2} {unit}", size / 1024f64.powi(power as i32)).into())
}

fn to_bytes(val: Val, args: Args) -> Outcome<Val> {
    let [default_unit, bits] = args.bind(["default_unit", "isbits"])?;
    let (text, default_unit) = (val.to_text()?, default_unit.text_or("B")?);
    let (digits, unit) = text.split_at(text.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = Some(unit.trim()).filter(|unit| !unit.is_empty()).unwrap_or(default_unit);
    let (symbol, word) = if bits.flag()? { ("b", "bit") } else { ("B", "byte") };
    let is_spelled_right = |&power: &usize| {
        let (letter, prefix) = UNITS[power];
        unit.len() == 1
            || unit.eq_ignore_ascii_case(&[prefix, word].concat())
            || power > 0 && unit == [letter, symbol].concat()
    };
    match (digits.parse::<f64>(), unit.get(..1).and_then(power_of).filter(is_spelled_right)) {
        (Ok(size), Some(power)) if !digits.ends_with('.') => {
            number::truncate((size * 1024f64.powi(power as i32)).round_ties_even()).map(Val::from)
        }
        _ => fail!("human_to_bytes() can't interpret the input: '{text}'"),
    }
}
