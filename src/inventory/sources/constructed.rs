//! The `constructed` plugin: variables and groups computed from the hosts that earlier sources defined.

use std::cell::LazyCell;
use std::rc::Rc;
use std::sync::Arc;

use super::map_of;
use crate::data::{Kind, Map, Result, Value, warn};
use crate::inventory::Inventory;
use crate::inventory::definition::Definition;
use crate::inventory::graph::valid_name;
use crate::template::{Scope, Templar};

pub const OPTIONS: [&str; 8] = [
    "plugin",
    "strict",
    "compose",
    "groups",
    "keyed_groups",
    "leading_separator",
    "use_vars_plugins",
    "use_extra_vars",
];

pub fn read(config: &Value, inventory: &Inventory, templar: &Templar) -> Result<Vec<Definition>> {
    for key in config.as_map().into_iter().flat_map(|map| map.keys()) {
        let name = key.to_text();
        if !OPTIONS.contains(&&*name) {
            warn(key.error(format!("unknown option '{name}' is ignored")).suggest(&name, OPTIONS));
        }
    }
    let constructor = Constructor::new(config, inventory, templar)?;
    let folders = if flag(config, "use_vars_plugins", false)? { &inventory.source_dirs[..] } else { &[] };
    let mut definitions = Vec::new();
    for host in inventory.hosts() {
        let name = inventory.name(host);
        inventory
            .layers_from(host, folders, &[], templar.loader())
            .and_then(|layers| constructor.construct(name, layers, &mut definitions))
            .map_err(|error| error.context(format!("host {name}")))?;
    }
    Ok(definitions)
}

fn flag(config: &Value, name: &str, default: bool) -> Result<bool> {
    let Some(value) = config.get(name) else { return Ok(default) };
    value.to_bool().ok_or_else(|| value.error(format!("'{name}' must be true or false")))
}

pub struct Constructor<'a> {
    inventory: &'a Inventory,
    templar: &'a Templar,
    /// An expression that fails is an error, instead of being passed over.
    strict: bool,
    leading_separator: bool,
    use_extra_variables: bool,
    compose: Arc<Map>,
    groups: Arc<Map>,
    keyed_groups: &'a [Value],
}

impl<'a> Constructor<'a> {
    pub fn new(config: &'a Value, inventory: &'a Inventory, templar: &'a Templar) -> Result<Self> {
        let option = |name| config.get(name).unwrap_or(&Value::NULL);
        Ok(Constructor {
            inventory,
            templar,
            strict: flag(config, "strict", false)?,
            leading_separator: flag(config, "leading_separator", true)?,
            use_extra_variables: flag(config, "use_extra_vars", inventory.settings.use_extra_vars)?,
            compose: map_of(option("compose"), "'compose'")?.unwrap_or_default(),
            groups: map_of(option("groups"), "'groups'")?.unwrap_or_default(),
            keyed_groups: option("keyed_groups").as_items(),
        })
    }

    /// Unless `strict` is set, a filter that cannot be evaluated lets the host pass with a warning.
    pub fn all_hold(&self, filters: &[Value], variables: &Arc<Map>) -> Result<bool> {
        let scope = LazyCell::new(|| self.scope(std::slice::from_ref(variables)));
        for filter in filters {
            match self.templar.evaluate(filter, &scope) {
                Ok(verdict) if !verdict.is_truthy() => return Ok(false),
                Ok(_) => {}
                Err(error) if self.strict => return Err(error),
                Err(error) => warn(error.context("could not evaluate a host filter")),
            }
        }
        Ok(true)
    }

    pub fn compose(&self, name: &Arc<str>, layers: &[Arc<Map>], definitions: &mut Vec<Definition>) -> Result<Arc<Map>> {
        let scope = LazyCell::new(|| self.scope(layers));
        let mut composed = Map::new();
        for (variable, expression) in self.compose.iter() {
            if let Some(value) = self.tolerate(self.templar.evaluate(expression, &scope))? {
                composed.set(variable.clone(), value);
            }
        }
        let composed = Arc::new(composed);
        definitions.push(Definition::host_variables(name, composed.clone()));
        Ok(composed)
    }

    /// Composes a host's variables, and then puts it in its groups.
    pub fn construct(
        &self,
        name: &Arc<str>,
        mut layers: Vec<Arc<Map>>,
        definitions: &mut Vec<Definition>,
    ) -> Result<()> {
        layers.push(self.compose(name, &layers, definitions)?);
        let scope = self.scope(&layers);
        for (group, condition) in self.groups.iter() {
            if self.tolerate(self.templar.condition(condition, &scope))?.is_some_and(|holds| holds.is_truthy()) {
                definitions.push(Definition::member(&valid_name(&group.to_text()).into(), name));
            }
        }
        self.keyed_groups.iter().try_for_each(|rule| self.keyed(rule, name, &scope, definitions))
    }

    fn scope(&self, layers: &[Arc<Map>]) -> Scope {
        let mut variables = self.inventory.flatten(layers);
        if self.use_extra_variables {
            self.inventory.settings.hash_behaviour.combine(&mut variables, &self.inventory.extra_variables);
        }
        Rc::new(variables)
    }

    fn keyed(&self, rule: &Value, host: &Arc<str>, scope: &Scope, definitions: &mut Vec<Definition>) -> Result<()> {
        let expression = rule.get("key").ok_or_else(|| rule.error("an entry of keyed_groups must have a 'key'"))?;
        let Some(key) = self.tolerate(self.templar.evaluate(expression, scope))? else { return Ok(()) };
        let parent = self.templar.render(rule.get("parent_group").unwrap_or(&Value::NULL), scope);
        let Some(parent) = self.tolerate(parent)? else { return Ok(()) };
        let parent = parent.filter(Value::is_truthy).map(|parent| Arc::from(valid_name(&parent.to_text())));
        let text = |name, default: &str| rule.get(name).map_or(default.into(), Value::to_text);
        let (prefix, separator) = (text("prefix", ""), text("separator", "_"));
        let lead = if prefix.is_empty() && !self.leading_separator { "" } else { &separator };
        for suffix in self.suffixes(rule, &key, &separator)? {
            let group = valid_name(&format!("{prefix}{lead}{suffix}")).into();
            definitions.push(Definition::member(&group, host));
            definitions.extend(parent.iter().map(|parent| Definition::child(parent, &group, rule.origin)));
        }
        Ok(())
    }

    /// One for a string, and one for each member of a list or a mapping.
    fn suffixes(&self, rule: &Value, key: &Value, separator: &str) -> Result<Vec<String>> {
        let option = |name| rule.get(name).filter(|value| !value.is_null());
        let (default, trailing) = (option("default_value"), option("trailing_separator"));
        if default.is_some() && trailing.is_some() {
            return Err(rule.error("default_value and trailing_separator are mutually exclusive"));
        }
        let is_blank = |value: &Value| value.is_null() || value.as_str() == Some("");
        let spell = |value: &Value| default.filter(|_| is_blank(value)).unwrap_or(value).to_string();
        let pair = |(name, value): (&Value, &Value)| match trailing.and_then(Value::as_bool) {
            Some(false) if is_blank(value) => name.to_string(),
            _ => format!("{name}{separator}{}", spell(value)),
        };
        match &key.kind {
            Kind::List(items) => Ok(items.iter().map(spell).collect()),
            Kind::Map(map) => Ok(map.iter().map(pair).collect()),
            _ if is_blank(key) && default.is_some() => Ok(vec![spell(key)]),
            _ if !key.is_truthy() && self.strict => Err(rule.error("No key or key resulted empty")),
            _ if !key.is_truthy() => Ok(Vec::new()),
            Kind::Str(_) => Ok(vec![spell(key)]),
            _ => Err(rule
                .error(format!("a group's key must be a string, a list or a mapping, not a {}", key.type_name()))
                .help("add '| string' to the expression")),
        }
    }

    fn tolerate<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        if self.strict { outcome.map(Some) } else { Ok(outcome.ok()) }
    }
}
