//! JSON files, read as Python reads them and with a place for every value, which serde_json does not give.

use super::scalar::Type;
use super::{Input, as_key};
use crate::data::{Map, Result, Value};

/// None if the text is not JSON. The YAML parser then has its turn, and reports any mistake.
pub fn document(input: &Input) -> Result<Option<Value>> {
    let mut reader = Reader { input, rest: input.text, count: 0, admitted: Ok(()) };
    let value = reader.value(0);
    reader.skip_space();
    reader.admitted.map(|()| value.filter(|_| reader.rest.is_empty()))
}

struct Reader<'a> {
    input: &'a Input<'a>,
    rest: &'a str,
    count: usize,
    admitted: Result<()>,
}

impl Reader<'_> {
    fn value(&mut self, depth: usize) -> Option<Value> {
        self.skip_space();
        let offset = self.input.text.len() - self.rest.len();
        self.admitted = self.input.admit(self.count, depth, offset);
        self.count += 1;
        let value = match self.rest.as_bytes().first().filter(|_| self.admitted.is_ok())? {
            b'"' => self.string()?,
            b'[' => self.list(depth)?,
            b'{' => {
                let map = self.map(depth)?;
                if let Some(text) = map.get("__ansible_unsafe").and_then(Value::as_str) {
                    return Some(self.input.place(text.into(), offset, false));
                }
                match map.get("__ansible_vault").and_then(Value::as_str) {
                    Some(ciphertext) => self.input.vaulted(ciphertext, offset)?,
                    None => map.into(),
                }
            }
            _ => self.word()?,
        };
        Some(self.input.place(value, offset, true))
    }

    fn list(&mut self, depth: usize) -> Option<Value> {
        let mut items = Vec::new();
        self.members(']', |this| this.value(depth + 1).map(|item| items.push(item)))?;
        Some(items.into())
    }

    fn map(&mut self, depth: usize) -> Option<Map> {
        let mut map = Map::new();
        self.members('}', |this| {
            let key = this.value(depth + 1).filter(|key| key.as_str().is_some())?;
            this.take(':')?;
            this.value(depth + 1).map(|value| map.set(as_key(key), value))
        })?;
        Some(map)
    }

    fn members(&mut self, close: char, mut member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.rest = &self.rest[1..];
        if self.take(close).is_some() {
            return Some(());
        }
        loop {
            member(self)?;
            if self.take(',').is_none() {
                return self.take(close);
            }
        }
    }

    fn string(&mut self) -> Option<Value> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let text = strings.next()?.ok()?;
        self.rest = &self.rest[strings.byte_offset()..];
        Some(text.into())
    }

    fn word(&mut self) -> Option<Value> {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        match word {
            "null" => Some(Value::NULL),
            "true" | "false" => Type::Bool.read(word),
            "NaN" | "Infinity" | "-Infinity" => Type::Float.read(word),
            _ if serde_json::from_str::<serde::de::IgnoredAny>(word).is_err() => None,
            _ if word.contains(['.', 'e', 'E']) => Type::Float.read(word),
            _ => Type::Int.read(word),
        }
    }

    fn take(&mut self, punctuation: char) -> Option<()> {
        self.skip_space();
        self.rest = self.rest.strip_prefix(punctuation)?;
        Some(())
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n']);
    }
}
