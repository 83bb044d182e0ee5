//! YAML 1.1, as Ansible reads and writes it.

mod advice;
mod compose;
mod dump;
mod json;
mod libyaml;
mod scalar;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use dump::{Style, dump, dump_with_aliases};

use super::limits::MAX_NESTING;
use super::vault::{Keyring, Vaulted};
use super::{Diagnostic, Kind, Limits, Marks, Origin, Result, Source, Value};

/// What to do about a key that a mapping has twice. The last value wins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DuplicateKeys {
    #[default]
    Warn,
    Error,
    Ignore,
}

/// The documents in a text that is data, as for `from_yaml`: nothing is trusted, nothing has an origin.
pub fn parse_data(text: &str) -> Result<Vec<Value>> {
    compose::documents(&Input::new(text, None))
}

/// The same for Kubernetes' files, whose plain scalars have Go's types. Errors about a secret text quote none of it.
pub fn parse_manifests(text: &str, is_secret: bool) -> Result<Vec<Value>> {
    let input = Input { types: Types::Kubernetes, hides_text: is_secret, ..Input::new(text, None) };
    json::document(&input)?.map_or_else(|| compose::documents(&input), |only| Ok(vec![only]))
}

/// Python's `json.loads`, with integers of any size, `NaN` and `Infinity`. None if the text is not JSON.
pub(super) fn parse_json(text: &str) -> Result<Option<Value>> {
    json::document(&Input::new(text, None))
}

/// The single document in one of the user's files. JSON is tried first, because YAML reads some of it differently.
pub(super) fn parse_file(file: File) -> Result<Value> {
    let input = Input::new(file.source.text(), Some(file));
    if let Some(value) = json::document(&input)? {
        return Ok(value);
    }
    let mut documents = compose::documents(&input)?.into_iter();
    let first = documents.next().unwrap_or_default();
    match documents.next() {
        None => Ok(first),
        Some(second) => Err(second
            .error("YAML parsing failed: expected a single document, but found another")
            .help("'---' may only stand at the top of the file")),
    }
}

pub(super) struct File<'a> {
    pub source: &'static Source,
    pub keyring: &'a Arc<Keyring>,
    pub duplicate_keys: DuplicateKeys,
}

/// A text to read, and what its values are marked with.
struct Input<'a> {
    /// Without its byte order mark.
    text: &'a str,
    file: Option<File<'a>>,
    types: Types,
    hides_text: bool,
    most_values: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Types {
    Ansible,
    Kubernetes,
}

impl<'a> Input<'a> {
    fn new(text: &'a str, file: Option<File<'a>>) -> Input<'a> {
        let text = text.trim_start_matches('\u{feff}');
        Input { text, file, types: Types::Ansible, hides_text: false, most_values: Limits::default().items }
    }

    fn origin(&self, offset: usize) -> Option<Origin> {
        let source = self.file.as_ref()?.source;
        Some(source.at(source.text().len() - self.text.len() + offset))
    }

    fn is_secret(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.source.is_secret())
    }

    fn may_be_quoted(&self) -> bool {
        !self.hides_text && !self.is_secret()
    }

    /// Gives a value its place and its marks.
    fn place(&self, mut value: Value, offset: usize, trusted: bool) -> Value {
        if trusted && self.file.is_some() && value.as_str().is_some() {
            value.marks |= Marks::TRUSTED;
        }
        if self.is_secret() {
            value.marks |= Marks::SECRET;
        }
        value.at(self.origin(offset))
    }

    /// Only the user's own files may ask for something to be decrypted.
    fn vaulted(&self, ciphertext: &str, offset: usize) -> Option<Value> {
        let vaulted = Vaulted::new(ciphertext.into(), self.file.as_ref()?.keyring.clone(), self.origin(offset));
        Some(Kind::Vaulted(vaulted.into()).into())
    }

    /// Whether there may be a value this deep, after `count` others.
    fn admit(&self, count: usize, depth: usize, offset: usize) -> Result<()> {
        let excess = if depth > MAX_NESTING {
            format!("values are nested more than {MAX_NESTING} deep")
        } else if count > self.most_values {
            format!("a text may hold at most {} values", self.most_values)
        } else {
            return Ok(());
        };
        Err(self.complaint(format!("Limit exceeded: {excess}"), offset))
    }

    fn error(&self, problem: impl std::fmt::Display, offset: usize) -> Diagnostic {
        self.complaint(format!("YAML parsing failed: {problem}"), offset)
    }

    fn complaint(&self, message: String, offset: usize) -> Diagnostic {
        match self.origin(offset) {
            Some(origin) => Diagnostic::new(message).at(origin),
            None => {
                let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
                Diagnostic::new(format!("{message} (line {line})"))
            }
        }
    }
}

/// A vault hides values. The names that they go by stay printable.
fn as_key(mut key: Value) -> Value {
    key.marks = if key.is_trusted() { Marks::TRUSTED } else { Marks::NONE };
    key
}
