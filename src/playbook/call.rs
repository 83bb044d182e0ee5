//! Which module a task names, and its arguments, in any of the ways that they can be written.

use std::fmt;

use super::key_value::parse_key_values;
use crate::data::{Kind, Map, Result, Value};
use crate::template::is_template;

/// Ansible's name for the words of `module: some words` that are not options.
pub const FREE_FORM: &str = "_raw_params";

/// A task's arguments, not yet rendered.
#[derive(Clone, Default)]
pub struct Arguments {
    pub named: Map,
    /// What is left of a string once its options are removed.
    pub free_form: Option<Value>,
    /// `args: "{{ a_map }}"`, which the named ones override.
    pub template: Option<Value>,
}

impl Arguments {
    /// `value` stands after the module's name, and `extra` after `args`.
    pub(super) fn read(value: &Value, extra: Option<&Value>, is_command: bool) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        match extra {
            None | Some(Value { kind: Kind::Null, .. }) => {}
            Some(Value { kind: Kind::Map(map), .. }) => arguments.named.update(map),
            Some(template) if is_template(template) => arguments.template = Some(template.clone()),
            Some(other) => return Err(other.error("'args' must be a dictionary, or a template that gives one")),
        }
        match &value.kind {
            Kind::Null => {}
            Kind::Map(map) => arguments.named.update(map),
            Kind::Vaulted(_) => arguments.free_form = Some(value.clone()),
            Kind::Str(_) => {
                let (options, rest) = parse_key_values(value, is_command)?;
                arguments.named.update(&options);
                arguments.free_form = rest;
            }
            _ => {
                let error = value.error(format!("unexpected parameter type in action: {}", value.type_name()));
                return Err(error.help("give the module a dictionary of parameters, or a string in quotes"));
            }
        }
        if let Some(name) = arguments.named.keys().find(|name| name.to_text().starts_with("_ansible_")) {
            return Err(name.error(format!(
                "Invalid parameter '{name}'. The prefix '_ansible_' is reserved for internal use only."
            )));
        }
        arguments.free_form = arguments.free_form.or(arguments.named.take(FREE_FORM));
        Ok(arguments)
    }
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let named = self.named.iter().map(|(name, value)| format!("{name}={value}"));
        let free_form = self.free_form.iter().map(|words| format!("{FREE_FORM}={words}"));
        f.write_str(&named.chain(free_form).collect::<Vec<_>>().join(", "))
    }
}

/// Splits the value of `action` or `local_action` into the module's name, its words and its named arguments.
pub(super) fn split_action(action: &Value) -> Result<(Value, Value, Map)> {
    let mut named = action.as_map().cloned().unwrap_or_default();
    let line = if action.as_map().is_some() { named.take("module").unwrap_or_default() } else { action.clone() };
    let text = line.as_str().map(str::trim_start).filter(|text| !text.is_empty());
    let text = text.ok_or_else(|| action.error("the action must start with a module's name"))?;
    // A name may be a template with blanks inside.
    let ends_name = |&(at, c): &(usize, char)| {
        c.is_whitespace() && text[..at].matches("{{").count() == text[..at].matches("}}").count()
    };
    let (name, words) = text.split_at(text.char_indices().find(ends_name).map_or(text.len(), |(at, _)| at));
    let part = |text: &str| Value { kind: Kind::Str(text.into()), ..line };
    if let Some(nested) = named.take("args") {
        match nested.as_map() {
            Some(nested) => named.update(nested),
            None => named.update(&parse_key_values(&nested, false)?.0),
        }
    }
    Ok((part(name), part(words), named))
}
