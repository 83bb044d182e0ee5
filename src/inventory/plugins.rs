//! Inventory and vars plugins, which run in Python.

use std::path::Path;
use std::sync::Arc;

use super::variable_files::Subject;
use crate::clients::python::{self, Conversation};
use crate::data::{Kind, Loader, Map, Result, Value};

/// What the plugin finds, in the form that an inventory script prints.
pub fn listing(plugin: &Value, file: &Path, loader: &Loader) -> Result<Value> {
    let arguments = Map::new().with("name", plugin.clone()).with("file", &*file.to_string_lossy());
    call("inventory.read_inventory", arguments, loader).map_err(|error| error.at(plugin.origin))
}

/// One map for each vars plugin that has something below `folder` for a host or a group.
pub fn variables(folder: &Path, subject: Subject, name: &str, loader: &Loader) -> Result<Vec<Arc<Map>>> {
    let is_host = matches!(subject, Subject::Host);
    let arguments = Map::new().with("folder", &*folder.to_string_lossy()).with("name", name).with("is_host", is_host);
    let found =
        call("inventory.read_variables", arguments, loader).map_err(|error| error.context("A vars plugin failed"))?;
    let map = |value: &Value| if let Kind::Map(map) = &value.kind { Some(map.clone()) } else { None };
    Ok(found.as_items().iter().filter_map(map).collect())
}

fn call(operation: &str, arguments: Map, loader: &Loader) -> Result<Value> {
    python::share_passwords(loader)?;
    python::converse(&mut Conversation::trusting(), operation, arguments)
}
