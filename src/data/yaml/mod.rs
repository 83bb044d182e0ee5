//! YAML 1.1, as Ansible reads and writes it.

use super::{Diagnostic, Result, Value};

/// The documents in a text that is data, as for `from_yaml`: nothing is trusted, nothing has an origin.
pub fn parse_data(_text: &str) -> Result<Vec<Value>> {
    Err(Diagnostic::new("YAML is not supported"))
}

/// The options of PyYAML's `dump`.
#[derive(Clone, Debug, Default)]
pub struct Style {
    pub indent: Option<usize>,
    pub width: Option<usize>,
    /// None puts only the innermost collections on one line.
    pub flow: Option<bool>,
    /// `'`, `"`, `|` or `>` for every scalar.
    pub scalar_style: Option<char>,
    pub sort_keys: bool,
    pub allow_unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
}

pub fn dump(_value: &Value, _style: &Style) -> Result<String> {
    Err(Diagnostic::new("YAML is not supported"))
}
