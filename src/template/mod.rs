//! Jinja as Ansible evaluates it.

mod condition;
mod eval;
mod file;
mod filters;
mod lookups;
mod network;
mod plugins;
mod predicates;
mod python;
mod registry;
mod runtime;
mod search;
mod syntax;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

pub use plugins::{PluginKind, Plugins, use_plugins};
use runtime::{Context, Engine, Exporter, Fault, Outcome, Val, limits, marks};
pub use search::find_file;
use syntax::{Mode, Site};

use crate::data::{Diagnostic, Kind, Limits, Loader, Map, Result, Value, json};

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

    /// Hears the marks of all that a render has read, whether or not it succeeded.
    fn note_read(&self, _marks: crate::data::Marks) {}

    /// The name of the task's module, by which `first_found` chooses between `files`, `templates` and `vars`.
    fn action(&self) -> Option<Arc<str>> {
        None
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
    pub limits: Limits,
}

/// The parameters of the `template` module that a `#jinja2:` header can override too.
#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    /// By Jinja's names: `trim_blocks`, `variable_start_string`, `newline_sequence` and so on.
    pub overrides: Map,
    /// For `template_path`: the name that the file was asked for by.
    pub name: String,
    /// For `template_destpath`.
    pub destination: Option<String>,
}

/// Renders values, and keeps every template that it has parsed. One serves the whole run.
pub struct Templar {
    engine: Rc<Engine>,
}

impl Templar {
    pub fn new(loader: Rc<Loader>, options: Options) -> Templar {
        Templar { engine: Engine::new(loader, options).into() }
    }

    pub fn lookups_so_far(&self) -> u64 {
        self.engine.lookups.get()
    }

    /// Grows with each lookup that may have had an effect, such as `pipe`.
    pub fn effects_so_far(&self) -> u64 {
        self.engine.effects.get()
    }

    /// Makes those lookups fail while `work` lasts.
    pub fn without_effects<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.engine.forbids_effects.replace(true);
        let result = work();
        self.engine.forbids_effects.set(before);
        result
    }

    pub fn loader(&self) -> &Rc<Loader> {
        &self.engine.loader
    }

    /// Renders every trusted string inside `value`, but no key, and decrypts vaulted ones. Members that come
    /// out as `omit` are dropped; if the whole value does, the result is `None`.
    pub fn render(&self, value: &Value, scope: &Scope) -> Result<Option<Value>> {
        self.within(scope, value, |context| {
            Exporter::bounded(Exporter::judged_by(&self.engine).data(value, &context.reader())?)
        })
    }

    /// Like `render`, but a part that fails becomes a note that says so, and a warning, as in task names.
    pub fn render_leniently(&self, value: &Value, scope: &Scope) -> Result<Value> {
        self.engine.leniently(|_| true, || self.render(value, scope)).map(Option::unwrap_or_default)
    }

    /// The value of a bare expression, as in `debug: var=`, with undefined parts as in `render_leniently`.
    pub fn inspect(&self, expression: &Value, scope: &Scope) -> Result<Value> {
        self.engine.leniently(Fault::is_undefined, || self.evaluate(expression, scope))
    }

    /// The value of a bare expression. `omit` is null.
    pub fn evaluate(&self, expression: &Value, scope: &Scope) -> Result<Value> {
        self.within(scope, expression, |context| {
            self.settle(condition::expression(context, expression, Mode::Expression)?)
        })
    }

    /// One entry of `when`, `until` and the like. The result is a boolean, with the marks of what it read.
    pub fn condition(&self, condition: &Value, scope: &Scope) -> Result<Value> {
        let result = self.within(scope, condition, |context| self.settle(condition::holds(context, condition)?.into()));
        result
            .map_err(|error| if error.undefined { error.context("Error while evaluating conditional") } else { error })
    }

    /// A template file's text, with `ansible_managed` and the `template_*` variables set. The result is a string.
    pub fn render_file(&self, path: &Path, options: &FileOptions, scope: &Scope) -> Result<Value> {
        self.within(scope, &Value::NULL, |context| {
            let result = self.settle(file::render(context, path, options, Map::new())?)?;
            let text = match result.kind {
                Kind::Null => "".into(),
                Kind::List(_) | Kind::Map(_) => json::dump(&result, &json::Style::default()).into(),
                _ => result.to_text(),
            };
            Ok(Value::from(text).marked(marks::seen()))
        })
    }

    /// The items of `with_<lookup>: terms`. The terms are not rendered yet.
    pub fn loop_items(&self, lookup: &str, terms: &Value, scope: &Scope) -> Result<Vec<Value>> {
        let items = self.within(scope, terms, |context| {
            self.settle(lookups::for_loop(context, lookup, context.reader().read(terms)?)?)
        })?;
        Ok(items.as_items().iter().map(|item| item.clone().marked(items.marks)).collect())
    }

    /// Finds syntax errors, and unknown filters and tests that would surely be reached, without evaluating.
    pub fn check(&self, value: &Value) -> Result<()> {
        match &value.kind {
            Kind::List(items) => items.iter().try_for_each(|item| self.check(item)),
            Kind::Map(map) => map.values().try_for_each(|item| self.check(item)),
            _ if is_template(value) => self.compile(value, Mode::Inline),
            _ => Ok(()),
        }
    }

    /// The same for a condition.
    pub fn check_condition(&self, condition: &Value) -> Result<()> {
        let condition = condition::trimmed(condition.clone());
        match condition.as_str() {
            Some(text) if self.engine.cache.standard.encloses(text) => self.check(&condition),
            Some(text) if !text.is_empty() && condition.is_trusted() => self.compile(&condition, Mode::Condition),
            _ => Ok(()),
        }
    }

    /// The same for a template file.
    pub fn check_file(&self, path: &Path, options: &FileOptions) -> Result<()> {
        Site::of_file(&self.engine.cache, self.loader().read_source(path)?, &file::dialect(&options.overrides)?)?;
        Ok(())
    }

    fn compile(&self, text: &Value, mode: Mode) -> Result<()> {
        let cache = &self.engine.cache;
        Site::compile(cache, &text.to_text(), text.origin, mode, &cache.standard)?;
        Ok(())
    }

    fn within<T>(&self, scope: &Scope, subject: &Value, work: impl FnOnce(&Context) -> Outcome<T>) -> Result<T> {
        let context = Context { engine: self.engine.clone(), scope: scope.clone(), folders: None };
        let _metered = limits::meter(self.engine.options.limits);
        let (result, read) = marks::isolated(|| work(&context));
        scope.note_read(read);
        result.map_err(|fault| Diagnostic::from(fault).at(subject.origin))
    }

    fn settle(&self, val: Val) -> Outcome<Value> {
        Exporter::bounded(Exporter::judged_by(&self.engine).result(&val)?).map(Option::unwrap_or_default)
    }
}

/// Whether this is a string that rendering would evaluate.
pub fn is_template(value: &Value) -> bool {
    let opens = |text: &str| text.match_indices('{').any(|(at, _)| text[at + 1..].starts_with(['{', '%', '#']));
    value.is_trusted() && value.as_str().is_some_and(|text| opens(text) || text.starts_with(syntax::HEADER))
}

pub fn lookup_names() -> impl Iterator<Item = &'static str> {
    lookups::LOOKUPS.names()
}
