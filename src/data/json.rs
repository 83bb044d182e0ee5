//! JSON as Python writes it, and the conversions to and from what crosses the wire.

use std::fmt::Write;

use super::{Kind, Map, Result, Value};
use crate::compat::text::float_repr;

/// The options of Python's `json.dumps`.
#[derive(Clone, Debug)]
pub struct Style {
    /// One level of indentation; none keeps everything on a line.
    pub indent: Option<String>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// Between items, and after a key.
    pub separators: Option<(String, String)>,
}

impl Default for Style {
    fn default() -> Style {
        Style { indent: None, sort_keys: false, ensure_ascii: true, separators: None }
    }
}

pub fn dump(value: &Value, style: &Style) -> String {
    let mut writer = Writer { out: String::new(), style, depth: 0 };
    writer.value(value);
    writer.out
}

struct Writer<'a> {
    out: String,
    style: &'a Style,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value) {
        match &value.kind {
            Kind::Null | Kind::Bool(_) | Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_) => {
                self.out.push_str(&scalar_text(value));
            }
            Kind::Str(text) => self.string(text),
            Kind::Bytes(_) | Kind::Date(_) | Kind::DateTime(_) => self.string(&scalar_text(value)),
            Kind::Vaulted(vaulted) => self.value(&Map::new().with("__ansible_vault", vaulted.ciphertext()).into()),
            Kind::List(items) => self.members(('[', ']'), items.iter().map(|item| (None, item))),
            Kind::Map(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                if self.style.sort_keys {
                    entries.sort_by_cached_key(|(key, _)| (key.as_int(), scalar_text(key)));
                }
                self.members(('{', '}'), entries.into_iter().map(|(key, item)| (Some(key), item)));
            }
        }
    }

    fn members<'v>(&mut self, brackets: (char, char), members: impl Iterator<Item = (Option<&'v Value>, &'v Value)>) {
        let (comma, colon) = match (&self.style.separators, &self.style.indent) {
            (Some((comma, colon)), _) => (comma.as_str(), colon.as_str()),
            (None, Some(_)) => (",", ": "),
            (None, None) => (", ", ": "),
        };
        self.out.push(brackets.0);
        self.depth += 1;
        let mut empty = true;
        for (key, item) in members {
            self.out.push_str(if empty { "" } else { comma });
            empty = false;
            self.new_line();
            if let Some(key) = key {
                self.string(&scalar_text(key));
                self.out.push_str(colon);
            }
            self.value(item);
        }
        self.depth -= 1;
        if !empty {
            self.new_line();
        }
        self.out.push(brackets.1);
    }

    fn new_line(&mut self) {
        if let Some(indent) = &self.style.indent {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent.as_str(), self.depth));
        }
    }

    fn string(&mut self, text: &str) {
        let quoted = serde_json::to_string(text).expect("a string is valid JSON");
        if !self.style.ensure_ascii || quoted.bytes().all(|byte| byte < 0x7f) {
            return self.out.push_str(&quoted);
        }
        for unit in quoted.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => self.out.push(byte.into()),
                _ => write!(self.out, "\\u{unit:04x}").expect("a string takes any text"),
            }
        }
    }
}

/// A scalar as JSON spells it, without quotes.
fn scalar_text(value: &Value) -> String {
    match &value.kind {
        Kind::Null => "null".into(),
        Kind::Bool(value) => value.to_string(),
        Kind::Float(number) => float_repr(*number).replace("inf", "Infinity").replace("nan", "NaN"),
        Kind::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
        Kind::DateTime(moment) => moment.iso_format('T'),
        _ => value.to_string(),
    }
}

/// Python's `json.loads`. Nothing in the result is trusted.
pub fn parse(text: &str) -> Result<Value> {
    if let Some(value) = super::yaml::parse_json(text)? {
        return Ok(value);
    }
    // For the error, which says what is wrong and where.
    let json: serde_json::Value =
        serde_json::from_str(text).map_err(|error| super::Diagnostic::new(error.to_string()))?;
    Ok(json.into())
}

/// What a host returned: data, with no marks.
impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Value {
        use serde_json::Value as Json;
        match json {
            Json::Null => Value::NULL,
            Json::Bool(value) => value.into(),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(small), _) => small.into(),
                (None, Some(large)) => num_bigint::BigInt::from(large).into(),
                (None, None) => number.as_f64().into(),
            },
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(entries) => entries.into_iter().collect::<Map>().into(),
        }
    }
}

/// What JSON cannot hold becomes text.
impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> serde_json::Value {
        match &value.kind {
            Kind::Null => Self::Null,
            Kind::Bool(value) => (*value).into(),
            Kind::Int(number) => (*number).into(),
            Kind::Float(number) if number.is_finite() => (*number).into(),
            Kind::List(items) => items.iter().map(Self::from).collect(),
            Kind::Map(map) => Self::Object(to_fields(map)),
            _ => scalar_text(value).into(),
        }
    }
}

pub fn to_fields(map: &Map) -> serde_json::Map<String, serde_json::Value> {
    map.iter().map(|(key, value)| (scalar_text(key), value.into())).collect()
}
