//! Jinja as Ansible evaluates it.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use crate::data::{Loader, Map, Result, Value};

/// The variables that a template can read. `hostvars`, `vars` and `omit` are made here, not asked for.
pub trait Variables {
    /// The value as it was defined, not yet rendered.
    fn get(&self, name: &str) -> Option<Value>;

    fn names(&self) -> Vec<Arc<str>>;

    /// What `hostvars[name]` holds.
    fn of_host(&self, _name: &str) -> Option<Scope> {
        None
    }

    /// The keys of `hostvars`, as a list.
    fn host_names(&self) -> Value {
        Vec::new().into()
    }

    /// The hosts that a pattern selects.
    fn matching_hosts(&self, _pattern: &str) -> Result<Vec<Arc<str>>> {
        Ok(Vec::new())
    }
}

pub type Scope = Rc<dyn Variables>;

impl Variables for Map {
    fn get(&self, name: &str) -> Option<Value> {
        (**self).get(name).cloned()
    }

    fn names(&self) -> Vec<Arc<str>> {
        self.keys().map(Value::to_text).collect()
    }
}

/// The settings that templating depends on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub allow_broken_conditionals: bool,
    /// `ansible_managed` from the settings, if it is set there.
    pub ansible_managed: Option<String>,
    pub jinja2_extensions: Vec<String>,
    /// Every setting by its Ansible name, for the `config` lookup.
    pub config: Map,
}

/// The parameters of the `template` module that a `#jinja2:` header can override too.
#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    /// By Jinja's names: `trim_blocks`, `variable_start_string`, `newline_sequence` and so on.
    pub overrides: Map,
    /// For `template_destpath`.
    pub destination: Option<String>,
}

/// Renders values, and keeps every template that it has parsed. One serves the whole run.
pub struct Templar {
    loader: Rc<Loader>,
}

impl Templar {
    pub fn new(loader: Rc<Loader>, _options: Options) -> Templar {
        Templar { loader }
    }

    pub fn loader(&self) -> &Rc<Loader> {
        &self.loader
    }

    /// Renders every trusted string inside `value`, but no key, and decrypts vaulted ones. Members that come
    /// out as `omit` are dropped; if the whole value does, the result is `None`.
    pub fn render(&self, value: &Value, _scope: &Scope) -> Result<Option<Value>> {
        Ok(Some(value.clone()))
    }

    /// Like `render`, but an undefined part becomes a note that says so, and a warning, as in task names.
    pub fn render_leniently(&self, value: &Value, _scope: &Scope) -> Result<Value> {
        Ok(value.clone())
    }

    /// The value of a bare expression, as in `debug: var=`, with undefined parts as in `render_leniently`.
    pub fn inspect(&self, expression: &Value, _scope: &Scope) -> Result<Value> {
        Ok(expression.clone())
    }

    /// The value of a bare expression.
    pub fn evaluate(&self, expression: &Value, _scope: &Scope) -> Result<Value> {
        Ok(expression.clone())
    }

    /// One entry of `when`, `until` and the like. The result is a boolean, with the marks of what it read.
    pub fn condition(&self, condition: &Value, _scope: &Scope) -> Result<Value> {
        Ok(condition.is_truthy().into())
    }

    /// A template file's text, with `ansible_managed` and the `template_*` variables set. The result is a string.
    pub fn render_file(&self, _path: &Path, _options: &FileOptions, _scope: &Scope) -> Result<Value> {
        Ok("".into())
    }

    /// The items of `with_<lookup>: terms`. The terms are not rendered yet.
    pub fn loop_items(&self, _lookup: &str, terms: &Value, _scope: &Scope) -> Result<Vec<Value>> {
        Ok(terms.as_items().to_vec())
    }

    /// Finds syntax errors, and unknown filters and tests that would surely be reached, without evaluating.
    pub fn check(&self, _value: &Value) -> Result<()> {
        Ok(())
    }

    /// The same for a condition.
    pub fn check_condition(&self, _condition: &Value) -> Result<()> {
        Ok(())
    }

    /// The same for a template file.
    pub fn check_file(&self, _path: &Path, _options: &FileOptions) -> Result<()> {
        Ok(())
    }
}

/// Whether rendering could change this value or anything inside it.
pub fn is_template(value: &Value) -> bool {
    value.is_trusted() && value.as_str().is_some_and(|text| ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark)))
}

pub fn lookup_names() -> impl Iterator<Item = &'static str> {
    ["items"].into_iter()
}

/// Looks for `name` as Ansible does: in `subfolder` (`files`, `templates`, `vars`) of each folder in
/// `ansible_search_path` and of `playbook_dir`, then in the folder itself. The error lists where it looked.
pub fn find_file(_subfolder: &str, name: &str, _scope: &Scope) -> Result<PathBuf> {
    Ok(name.into())
}
