//! Hides secrets in values and in text, unless `--show-secrets` was given. Keys are never hidden.

use std::borrow::Cow;

use crate::data::secrets::MASK;
pub(super) use crate::data::secrets::mask as text;
use crate::data::{Kind, Map, Marks, Value, secrets};

pub(super) fn value(value: &Value) -> Value {
    if secrets::are_shown() { value.clone() } else { within(value, false) }
}

pub(super) fn map(values: Map) -> Map {
    values.into_iter().map(|(key, member)| (key, value(&member))).collect()
}

fn within(value: &Value, is_in_secret: bool) -> Value {
    let is_secret = is_in_secret || value.marks.contains(Marks::SECRET);
    match &value.kind {
        Kind::List(items) => items.iter().map(|item| within(item, is_secret)).collect(),
        Kind::Map(map) => {
            map.iter().map(|(key, member)| (key.clone(), within(member, is_secret))).collect::<Map>().into()
        }
        Kind::Vaulted(_) => MASK.into(),
        _ if is_secret => MASK.into(),
        Kind::Str(content) => match text(content) {
            Cow::Borrowed(_) => value.clone(),
            Cow::Owned(masked) => masked.into(),
        },
        _ => value.clone(),
    }
}
