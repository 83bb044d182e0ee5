//! Lenient reading of replies. Releases differ in whether a field is a number, a boolean or a string.

use serde_json::Value as Json;

pub trait Record {
    fn text(&self, key: &str) -> Option<String>;

    fn number(&self, key: &str) -> Option<u64> {
        self.text(key)?.parse().ok()
    }

    fn flag(&self, key: &str) -> bool {
        self.text(key).is_some_and(|text| !matches!(&*text, "" | "0"))
    }

    /// The members of a list, and none of anything else.
    fn items(&self) -> &[Json];
}

impl Record for Json {
    fn text(&self, key: &str) -> Option<String> {
        scalar_text(self.get(key)?)
    }

    fn items(&self) -> &[Json] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// A value as PVE writes it in a configuration.
pub fn scalar_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Bool(truth) => Some(u8::from(*truth).to_string()),
        Json::Number(number) if number.is_f64() => number.as_f64().map(|number| number.to_string()),
        Json::Number(number) => Some(number.to_string()),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}
