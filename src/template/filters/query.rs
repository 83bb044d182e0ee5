//! `json_query`.

use super::Family;
use crate::data::Value;
use crate::template::runtime::{Args, Fault, Outcome, Val};

pub const FAMILY: Family = Family { collections: &["community.general"], members: &[("json_query", json_query)] };

fn json_query(val: Val, args: Args) -> Outcome<Val> {
    let expression = jmespath::compile(args.only("expr")?.expect_str()?).map_err(Fault::from_error)?;
    let found = expression.search(serde_json::Value::from(&val.to_data()?)).map_err(Fault::from_error)?;
    Val::from_data(&Value::from(serde_json::to_value(&*found).map_err(Fault::from_error)?))
}
