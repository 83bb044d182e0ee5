//! Values as they cross to and from Python, in the form that `python/controller/values.py` describes.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use crate::data::{DateTime, Kind, Map, Marks, Value};

/// Python has no secret mark, so this remembers what went there.
#[derive(Default)]
pub struct Codec {
    /// Those of all that was sent.
    pub marks: Marks,
    /// A string that comes back with one of these in it is secret too.
    pub secrets: Vec<Arc<str>>,
    /// Whether Python may say that a string is a template.
    pub believes_trust: bool,
}

impl Codec {
    pub fn encode(&mut self, value: &Value) -> Json {
        self.encode_within(value, Marks::NONE)
    }

    fn encode_within(&mut self, value: &Value, outer: Marks) -> Json {
        let marks = outer | value.marks.inherited();
        self.marks |= marks;
        let mut inner = |member| self.encode_within(member, marks);
        match &value.kind {
            Kind::Null | Kind::Bool(_) | Kind::Int(_) => value.into(),
            Kind::Str(text) => {
                self.secrets.extend((marks.contains(Marks::SECRET) && !text.is_empty()).then(|| text.clone()));
                if value.is_trusted() { json!({"trusted": **text}) } else { (**text).into() }
            }
            Kind::BigInt(_) => json!({"int": value.to_string()}),
            Kind::Float(_) => json!({"float": value.to_string()}),
            Kind::Bytes(bytes) => json!({"bytes": STANDARD.encode(bytes)}),
            Kind::Date(_) => json!({"date": value.to_string()}),
            Kind::DateTime(moment) => json!({"datetime": moment.iso_format('T')}),
            Kind::List(items) => items.iter().map(inner).collect(),
            Kind::Map(map) => {
                json!({"map": map.iter().map(|(key, item)| [inner(key), inner(item)]).collect::<Vec<_>>()})
            }
            Kind::Vaulted(vaulted) => match vaulted.reveal() {
                Ok(plain) => self.encode_within(&plain, marks),
                Err(_) => vaulted.ciphertext().into(),
            },
        }
    }

    pub fn decode(&self, json: &Json) -> Option<Value> {
        let (tag, content) = match json {
            Json::String(text) => return Some(self.text(text)),
            Json::Array(items) => return items.iter().map(|item| self.decode(item)).collect(),
            Json::Object(tagged) => tagged.iter().next()?,
            scalar => return Some(scalar.clone().into()),
        };
        if tag == "map" {
            let entry = |pair: &Json| Some((self.decode(pair.get(0)?)?, self.decode(pair.get(1)?)?));
            return Some(content.as_array()?.iter().map(entry).collect::<Option<Map>>()?.into());
        }
        let text = content.as_str()?;
        Some(match tag.as_str() {
            "trusted" => self.text(text).marked(if self.believes_trust { Marks::TRUSTED } else { Marks::NONE }),
            "int" => text.parse::<num_bigint::BigInt>().ok()?.into(),
            "float" => text.parse::<f64>().ok()?.into(),
            "bytes" => Kind::Bytes(STANDARD.decode(text).ok()?.into()).into(),
            "date" => Kind::Date(text.parse().ok()?).into(),
            "datetime" => {
                let offset = jiff::fmt::temporal::Pieces::parse(text).ok()?.to_numeric_offset();
                Kind::DateTime(DateTime { civil: text.parse().ok()?, offset }.into()).into()
            }
            _ => return None,
        })
    }

    fn text(&self, text: &str) -> Value {
        let is_secret = self.secrets.iter().any(|secret| text.contains(&**secret));
        Value::from(text).marked(if is_secret { Marks::SECRET } else { Marks::NONE })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_equal() {
        let text = "[1, 1.0, .inf, 99999999999999999999, ~, {1: a, trusted: b}, 2020-01-02, 2020-01-02T03:04:05+02:00]";
        let value = crate::data::yaml::parse_data(text).unwrap().remove(0);
        let mut codec = Codec::default();
        let sent = codec.encode(&value);
        assert_eq!(codec.decode(&sent).unwrap().repr(), value.repr());
    }

    #[test]
    fn secrecy_comes_back_and_trust_does_not() {
        let mut codec = Codec::default();
        codec.encode(&Value::from(vec!["pin".into()]).marked(Marks::SECRET));
        assert_eq!(codec.decode(&json!("the pin")).unwrap().marks, Marks::SECRET);
        assert_eq!(codec.decode(&json!({"trusted": "{{ x }}"})).unwrap().marks, Marks::NONE);
    }
}
