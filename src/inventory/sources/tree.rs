//! Inventories that are mappings of groups, each with `hosts`, `vars` and `children`: YAML, JSON and TOML.

use std::sync::Arc;

use super::{map_of, name_of, plugin};
use crate::data::{Diagnostic, Kind, Map, Marks, Result, Source, Value, warn};
use crate::inventory::definition::Definition;

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

pub fn read_yaml(document: &Value) -> Result<Vec<Definition>> {
    if let Some(plugin) = plugin(document) {
        return Err(plugin.error("Plugin configuration YAML file, not YAML inventory"));
    }
    let groups = map_of(document, "an inventory")?.ok_or_else(|| document.error("the file is empty"))?;
    let mut definitions = Vec::new();
    for (name, content) in groups.iter() {
        if content.is_null() || content.as_map().is_some() {
            group(name, content, &mut definitions)?;
        } else {
            warn(name.error(format!("Skipping '{name}' as this is not a valid group definition")));
        }
    }
    Ok(definitions)
}

fn group(name: &Value, content: &Value, definitions: &mut Vec<Definition>) -> Result<Arc<str>> {
    let name = name_of(name, "Group name")?;
    definitions.push(Definition::group(&name));
    for (key, section) in map_of(content, "a group")?.unwrap_or_default().iter() {
        let Some(kind) = key.as_str().filter(|key| SECTIONS.contains(key)) else {
            let valid = r#"only "vars", "children" and "hosts" are valid"#;
            let warning = key.error(format!("Skipping unexpected key ({key}) in group ({name}), {valid}"));
            warn(warning.suggest(&key.to_text(), SECTIONS));
            continue;
        };
        let entries = entries(section, kind)?;
        if kind == "vars" {
            definitions.push(Definition::Group { name: name.clone(), variables: Some(entries) });
            continue;
        }
        for (key, value) in entries.iter() {
            if kind == "children" {
                let child = group(key, value, definitions)?;
                definitions.push(Definition::child(&name, &child, key.origin));
            } else {
                let (entry, variables) = (name_of(key, "Host pattern")?, map_of(value, "a host's variables")?);
                Definition::add_hosts(definitions, &entry, &name, variables).map_err(|error| error.at(key.origin))?;
            }
        }
    }
    Ok(name)
}

/// A single name may stand for a mapping with just that key.
fn entries(section: &Value, kind: &str) -> Result<Arc<Map>> {
    if section.as_str().is_some() {
        return Ok(Map::new().with(section.clone(), Value::NULL).into());
    }
    let entries = map_of(section, &format!("'{kind}'"));
    Ok(entries.map_err(|error| error.help("write each entry as 'name:', without a dash"))?.unwrap_or_default())
}

pub fn read_toml(source: &'static Source) -> Result<Vec<Definition>> {
    let table: toml::Table = source.text().parse().map_err(|error: toml::de::Error| {
        Diagnostic::new(format!("TOML parsing failed: {}", error.message()))
            .at(error.span().map(|span| source.at(span.start)))
    })?;
    let mut groups = Map::new();
    for (name, content) in table {
        let mut content = from_toml(content, source);
        // Where YAML nests its children, TOML lists their names.
        if let Kind::Map(sections) = &mut content.kind
            && let Some(children) = Arc::make_mut(sections).get_mut("children")
        {
            *children = Map::from_iter(children.as_items().iter().map(|child| (child.clone(), Value::NULL))).into();
        }
        groups.set(name, content);
    }
    read_yaml(&groups.into())
}

fn from_toml(value: toml::Value, source: &Source) -> Value {
    let value = match value {
        toml::Value::String(text) => Value::trusted(text, None),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(|item| from_toml(item, source)).collect(),
        toml::Value::Table(table) => {
            Map::from_iter(table.into_iter().map(|(key, item)| (key, from_toml(item, source)))).into()
        }
    };
    if source.is_secret() { value.marked(Marks::SECRET) } else { value }
}
