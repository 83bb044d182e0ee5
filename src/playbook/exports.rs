//! The variables and defaults that public roles lend to the whole play.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use super::Role;
use crate::data::{Map, Value};

#[derive(Default)]
pub struct Exports {
    pub vars: Stack,
    pub defaults: Stack,
}

/// Layers with an index, so that a search takes no longer in a play of many roles.
#[derive(Default)]
pub struct Stack {
    /// Highest first.
    layers: Vec<Arc<Map>>,
    holders: foldhash::HashMap<Arc<str>, Vec<Arc<Map>>>,
}

impl Exports {
    pub(super) fn of(roles: &[Rc<Role>]) -> Exports {
        let public = || roles.iter().rev().filter(|role| role.is_public).flat_map(|role| role.with_dependencies());
        Exports {
            vars: Stack::of(public().map(|role| &role.vars)),
            defaults: Stack::of(public().map(|role| &role.defaults)),
        }
    }
}

impl Stack {
    fn of<'a>(layers: impl Iterator<Item = &'a Arc<Map>>) -> Stack {
        let mut stack = Stack { layers: distinct_layers(layers), ..Stack::default() };
        for layer in &stack.layers {
            layer
                .keys()
                .map(Value::to_text)
                .for_each(|name| stack.holders.entry(name).or_default().push(layer.clone()));
        }
        stack
    }

    /// Those that define `name`, or all of them.
    pub fn layers(&self, name: Option<&str>) -> &[Arc<Map>] {
        name.map_or(&self.layers, |name| self.holders.get(name).map_or(&[], Vec::as_slice))
    }
}

pub fn distinct_layers<'a>(layers: impl Iterator<Item = &'a Arc<Map>>) -> Vec<Arc<Map>> {
    let mut seen = HashSet::new();
    layers.filter(|layer| !layer.is_empty() && seen.insert(Arc::as_ptr(layer))).cloned().collect()
}
