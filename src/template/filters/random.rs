//! `random` and `shuffle`.

use num_bigint::BigInt;
use num_traits::Signed;

use super::Family;
use crate::template::python::random::Random;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Fault, Outcome, Val, fail};

pub const FAMILY: Family = Family { collections: BUILTIN, members: &[("random", random), ("shuffle", shuffle)] };

fn random(val: Val, args: Args) -> Outcome<Val> {
    let [start, step, seed] = args.bind(["start", "step", "seed"])?;
    let mut random = Random::new(seed.given())?;
    let number = |arg: &Arg, usual: i64| Ok::<_, Fault>(BigInt::from(if arg.flag()? { arg.int()? } else { usual }));
    if let Some(end) = val.as_big() {
        let (start, step) = (number(&start, 0)?, number(&step, 1)?);
        let count = (end - &start + &step - step.signum()) / &step;
        if !count.is_positive() {
            fail!("empty range for randrange()");
        }
        return Ok((start + step * random.below(&count)).into());
    }
    if !val.is_iterable() || matches!(val, Val::Dict(_)) {
        fail!("random can only be used on sequences and integers");
    }
    if start.flag()? || step.flag()? {
        fail!("start and step can only be used with integer values");
    }
    random.choose(&val.members()?).cloned().ok_or_else(|| Fault::new("Cannot choose from an empty sequence"))
}

fn shuffle(val: Val, args: Args) -> Outcome<Val> {
    let [seed] = args.bind(["seed"])?;
    if !val.is_iterable() {
        return Ok(val);
    }
    let mut items = val.items()?;
    Random::new(if seed.flag()? { seed.given() } else { None })?.shuffle(&mut items);
    Ok(items.into())
}
