//! Dates to and from text.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::Family;
use crate::data::DateTime;
use crate::template::python::{number, time};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail};

pub const FAMILY: Family = Family { collections: BUILTIN, members: &[("strftime", format), ("to_datetime", parse)] };

fn format(val: Val, args: Args) -> Outcome<Val> {
    let [second, utc] = args.bind(["second", "utc"])?;
    let at = match second.given().map(|second| (second, number::to_float(second))) {
        None => Timestamp::now(),
        Some((_, Some(seconds))) => time::instant(seconds)?,
        Some((second, None)) => fail!("Invalid value for epoch value ({})", second.to_text()?),
    };
    let moment = DateTime { offset: utc.flag()?.then_some(Offset::UTC), ..time::naive(at, utc.flag()?) };
    time::strftime(&moment, val.expect_str()?).map(Val::from)
}

fn parse(val: Val, args: Args) -> Outcome<Val> {
    let [format] = args.bind(["format"])?;
    time::strptime(val.expect_str()?, format.text_or("%Y-%m-%d %H:%M:%S")?).map(Val::from)
}
