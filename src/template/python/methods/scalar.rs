//! The methods of numbers and bytes.

use num_bigint::BigInt;

use super::Table;
use crate::compat::encoding::Encoding;
use crate::template::runtime::{Args, Fault, Outcome, Val, limits};

/// Jinja has no bitwise operators, so Ansible lets these few hidden methods through.
pub(super) const OF_INTEGERS: Table<Val> = &[
    ("__and__", |a, args| Ok((big(a)? & big(&args.only("value")?)?).into())),
    ("__or__", |a, args| Ok((big(a)? | big(&args.only("value")?)?).into())),
    ("__xor__", |a, args| Ok((big(a)? ^ big(&args.only("value")?)?).into())),
    ("__lshift__", |a, args| Ok((big(a)? << shift(args)?).into())),
    ("__rshift__", |a, args| Ok((big(a)? >> shift(args)?).into())),
    ("bit_length", |a, _| Ok((big(a)?.bits() as i64).into())),
    ("bit_count", |a, _| Ok((big(a)?.magnitude().count_ones() as i64).into())),
    ("is_integer", |_, _| Ok(true.into())),
];

pub(super) const OF_FLOATS: Table<Val> = &[("is_integer", |a, _| Ok((a.expect_float()?.fract() == 0.0).into()))];

pub(super) const OF_BYTES: Table<Val> = &[("decode", decode), ("hex", |a, _| Ok(hex::encode(a.to_bytes()?).into()))];

fn big(val: &Val) -> Outcome<BigInt> {
    val.as_big().ok_or_else(|| val.mismatch("an integer"))
}

fn shift(args: Args) -> Outcome<u64> {
    let count = args.only("value")?.expect_int()?.try_into().map_err(|_| Fault::new("negative shift count"))?;
    limits::check_integer(count).map(|()| count)
}

fn decode(bytes: &Val, args: Args) -> Outcome<Val> {
    let [encoding] = args.bind(["encoding"])?;
    let encoding = Encoding::named(encoding.text_or("utf-8")?).map_err(Fault::from_error)?;
    encoding.decode(bytes.to_bytes()?.to_vec()).map(Val::from).map_err(Fault::from_error)
}
