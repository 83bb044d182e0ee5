//! Conversions to numbers, and mathematics.

use num_traits::Signed;

use super::Family;
use crate::template::python::number;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("int", integer),
        ("float", float),
        ("abs", absolute),
        ("round", round),
        ("log", logarithm),
        ("pow", |val, args| real(val.expect_float()?.powf(args.only("y")?.expect_float()?))),
        ("root", root),
    ],
};

fn integer(val: Val, args: Args) -> Outcome<Val> {
    let [default, base] = args.bind(["default", "base"])?;
    let base = base.int_or(10)?.try_into().unwrap_or(1);
    let val = if let Val::Bytes(bytes) = val { Val::from_bytes(bytes.to_vec()) } else { val };
    let exact = val.as_str().map_or_else(|| val.as_big(), |text| number::parse_int(text, base));
    let number = exact.or_else(|| number::truncate(number::to_float(&val)?).ok());
    Ok(number.map_or_else(|| default.or(0i64), Val::from))
}

fn float(val: Val, args: Args) -> Outcome<Val> {
    let [default] = args.bind(["default"])?;
    Ok(number::to_float(&val).map_or_else(|| default.or(0.0), Val::Float))
}

fn absolute(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    match (&val, val.as_big()) {
        (Val::Duration(duration), _) => Ok(Val::Duration(duration.abs())),
        (_, Some(number)) => Ok(number.abs().into()),
        _ => Ok(val.expect_float()?.abs().into()),
    }
}

fn round(val: Val, args: Args) -> Outcome<Val> {
    let [precision, method] = args.bind(["precision", "method"])?;
    let precision = precision.int_or(0)?;
    let scale = 10f64.powf(precision as f64);
    // Adding zero removes the sign that Python's integers in between would not have kept.
    match method.choice(&["common", "ceil", "floor"])? {
        "common" => number::round(&val, precision),
        "ceil" => real((val.expect_float()? * scale).ceil() / scale + 0.0),
        _ => real((val.expect_float()? * scale).floor() / scale + 0.0),
    }
}

fn logarithm(val: Val, args: Args) -> Outcome<Val> {
    let [base] = args.bind(["base"])?;
    match (val.expect_float()?, base.or(std::f64::consts::E).expect_float()?) {
        (number, 10.0) => real(number.log10()),
        (number, base) => real(number.ln() / base.ln()),
    }
}

fn root(val: Val, args: Args) -> Outcome<Val> {
    let [base] = args.bind(["base"])?;
    match (val.expect_float()?, base.or(2.0).expect_float()?) {
        (number, 2.0) => real(number.sqrt()),
        (number, base) => real(number.powf(1.0 / base)),
    }
}

fn real(number: f64) -> Outcome<Val> {
    if number.is_finite() { Ok(number.into()) } else { fail!("math domain error") }
}
