//! `key=value` arguments: nothing is lost or gains trust, and any text can be written as a value.

use runbook::data::{Map, Marks, Value};
use runbook::playbook::parse_key_values;

use super::parts;

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let source = Value::from(text).marked(Marks::SECRET);
    let [module, command] = [false, true].map(|is_command| parse_key_values(&source, is_command).ok());
    assert_eq!(module.is_some(), command.is_some());
    if let Some(((all_options, _), (options, line))) = module.zip(command) {
        assert!(options.keys().all(|key| all_options.contains_key(key)));
        if options.is_empty() {
            assert_eq!(visible(line.as_ref().and_then(Value::as_str).unwrap_or_default()), visible(text));
        }
        let everything = Value::from(vec![all_options.into(), options.into(), line.into()]);
        assert!(parts(&everything).filter(|part| part.as_str().is_some()).all(|part| part.marks == Marks::SECRET));
    }
    // As in Ansible, no escape lets a quoted value end in a backslash.
    if !text.ends_with('\\') {
        let written = format!("a=\"{}\" b=1", text.chars().map(escaped).collect::<String>());
        let expected = Map::new().with("a", text).with("b", "1");
        assert_eq!(parse_key_values(&written.into(), false).unwrap(), (expected, None));
    }
}

/// Without what only lays a command out.
fn visible(text: &str) -> String {
    text.replace([' ', '\n', '\\'], "")
}

fn escaped(c: char) -> String {
    if "\\\"{".contains(c) { format!("\\x{:02x}", c as u32) } else { c.into() }
}
