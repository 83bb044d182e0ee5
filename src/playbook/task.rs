//! One task, and reading it from its YAML.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::call::split_action;
use super::catalog::is_command;
use super::keyword::Reach;
use super::level::unknown_keyword;
use super::reader::{directory_of, expect_map};
use super::{Arguments, Keyword, Level, Module, NativeModule, Reader};
use crate::data::{Diagnostic, Map, Origin, Result, Value};
use crate::settings::short_name;
use crate::template::{PluginKind, is_template, lookup_names};

const OWN_KEYS: [&str; 7] = ["name", "action", "local_action", "args", "loop", "loop_control", "register"];
const LOOP_CONTROL_KEYS: [&str; 7] =
    ["loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when"];

pub struct Task {
    /// Holds the task's own keywords and variables.
    pub level: Rc<Level>,
    /// Its YAML.
    pub written: Value,
    pub origin: Option<Origin>,
    pub name: Option<Value>,
    /// The module's name as it was written.
    pub action: Value,
    pub operation: Operation,
    pub arguments: Arguments,
    pub looping: Option<Loop>,
    pub register: Vec<Registration>,
    pub is_handler: bool,
    pub listen: Vec<Arc<str>>,
}

#[derive(Clone)]
pub enum Operation {
    Module(Module),
    /// `action: "{{ name }}"`, which each host resolves for itself.
    TemplatedModule,
    Meta(Meta),
    IncludeTasks,
    IncludeRole,
    /// These two exist only while loading, which puts what they name in their place.
    ImportTasks,
    ImportRole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meta {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
}

const META_NAMES: [(&str, Meta); 10] = [
    ("clear_facts", Meta::ClearFacts),
    ("clear_host_errors", Meta::ClearHostErrors),
    ("end_batch", Meta::EndBatch),
    ("end_host", Meta::EndHost),
    ("end_play", Meta::EndPlay),
    ("end_role", Meta::EndRole),
    ("flush_handlers", Meta::FlushHandlers),
    ("noop", Meta::Noop),
    ("refresh_inventory", Meta::RefreshInventory),
    ("reset_connection", Meta::ResetConnection),
];

impl Meta {
    pub fn name(self) -> &'static str {
        META_NAMES[self as usize].0
    }
}

pub struct Loop {
    pub items: Value,
    /// What follows `with_`.
    pub lookup: Option<String>,
    /// `loop_control`, whose keys have been checked.
    pub control: Map,
}

pub struct Registration {
    pub name: Value,
    /// From `register: {name: expression}`; otherwise the whole result is kept.
    pub expression: Option<Value>,
}

impl Task {
    /// The name that banners and `notify` use, given the task's own rendered one.
    pub fn title(&self, name: Option<&str>) -> String {
        let action = self.action.to_text();
        let own = name.filter(|name| !name.is_empty());
        match (&self.operation, own, &self.level.role) {
            (Operation::IncludeRole, Some(name), _) => name.into(),
            (Operation::IncludeRole, None, _) => {
                let role = ["name", "role"].iter().find_map(|key| self.arguments.named.get(*key));
                format!("{action} : {}", role.cloned().unwrap_or_default())
            }
            (_, _, Some(role)) => format!("{} : {}", role.full_name(), own.unwrap_or(&action)),
            (_, _, None) => own.unwrap_or(&action).into(),
        }
    }

    /// The title with its templates as they are written.
    pub fn written_title(&self) -> String {
        self.title(self.name.as_ref().map(Value::to_text).as_deref())
    }

    pub fn native_module(&self) -> Option<NativeModule> {
        if let Operation::Module(Module::Native(module)) = self.operation { Some(module) } else { None }
    }

    /// The variables that it sets, if it is a `set_fact`.
    pub fn fact_names(&self) -> impl Iterator<Item = Arc<str>> {
        let is_set_fact = self.native_module().is_some_and(|module| module.declaration.name == "set_fact");
        let names = self.arguments.named.keys().filter(move |name| is_set_fact && !is_template(name));
        names.map(Value::to_text).filter(|name| &**name != "cacheable")
    }

    /// Those, and the ones that it registers.
    pub fn variable_names(&self) -> impl Iterator<Item = Arc<str>> {
        self.fact_names().chain(self.register.iter().map(|registration| registration.name.to_text()))
    }

    pub fn directory(&self) -> Option<&'static Path> {
        directory_of(self.origin)
    }

    pub fn is_include(&self) -> bool {
        matches!(self.operation, Operation::IncludeTasks | Operation::IncludeRole)
    }
}

impl Reader<'_> {
    pub(super) fn task(&self, written: &Value, parent: &Rc<Level>, is_handler: bool) -> Result<Task> {
        let entries = expect_map(written, "a task")?;
        let mut level = parent.child();
        let mut others = Vec::new();
        for (key, value) in entries.iter() {
            let name = key.to_text();
            let is_own = OWN_KEYS.contains(&&*name) || name.starts_with("with_") || (is_handler && &*name == "listen");
            if !is_own && !level.accept(&name, value, Reach::Task)? {
                others.push((key, value));
            }
        }
        if entries.contains_key("local_action") {
            level.keywords.insert(0, (Keyword::DelegateTo, "localhost".into()));
        }
        let (action, operation, arguments) = self.call(written, &others, &level)?;
        level.vars_are_parameters = matches!(operation, Operation::IncludeTasks | Operation::IncludeRole);
        let listen = entries.get("listen").map_or(&[][..], Value::as_items);
        Ok(Task {
            level: Rc::new(level),
            written: written.clone(),
            origin: written.origin,
            name: entries.get("name").filter(|name| !name.is_null()).cloned(),
            action,
            operation,
            arguments,
            looping: read_loop(entries)?,
            register: entries.get("register").map_or(Ok(Vec::new()), read_register)?,
            is_handler,
            listen: listen.iter().map(Value::to_text).collect(),
        })
    }

    /// `others` are the task's entries that are no keywords. Exactly one must name a module, unless `action` does.
    fn call(&self, task: &Value, others: &[(&Value, &Value)], level: &Level) -> Result<(Value, Operation, Arguments)> {
        let (action, value, named) = match (task.get("action"), task.get("local_action")) {
            (Some(_), Some(second)) => return Err(second.error("action and local_action are mutually exclusive")),
            (Some(line), None) | (None, Some(line)) => split_action(line)?,
            (None, None) => {
                let known = others.iter().find(|(key, _)| self.operation(&key.to_text(), level).is_some());
                let (key, value) = known.or(others.first()).ok_or_else(|| {
                    task.error("no module/action detected in task.").help("a task names one module, such as 'command'")
                })?;
                ((*key).clone(), (*value).clone(), Map::new())
            }
        };
        let name = action.to_text();
        let operation =
            if is_template(&action) { Some(Operation::TemplatedModule) } else { self.operation(&name, level) };
        let operation = operation.map_or_else(|| self.catalog.absent(&action).map(Operation::Module), Ok)?;
        if let Some((stray, _)) = others.iter().find(|(key, _)| key.origin != action.origin || **key != action) {
            return Err(self.stray_key(stray, &name, &operation, level));
        }
        let mut arguments = Arguments::read(&value, task.get("args"), is_command(&name))?;
        arguments.named.update(&named);
        let operation = match operation {
            Operation::Meta(_) => Operation::Meta(read_meta(arguments.free_form.as_ref().unwrap_or(&value))?),
            other => other,
        };
        Ok((action, operation, arguments))
    }

    fn operation(&self, name: &str, level: &Level) -> Option<Operation> {
        Some(match short_name(name) {
            "meta" => Operation::Meta(Meta::Noop),
            "include_tasks" => Operation::IncludeTasks,
            "include_role" => Operation::IncludeRole,
            "import_tasks" => Operation::ImportTasks,
            "import_role" => Operation::ImportRole,
            _ => Operation::Module(self.catalog.find(name, level)?),
        })
    }

    fn stray_key(&self, key: &Value, action: &str, operation: &Operation, level: &Level) -> Diagnostic {
        let name = key.to_text();
        let unknown = unknown_keyword(key, "Task", Reach::Task, &OWN_KEYS);
        if let Operation::Module(Module::Native(module)) = operation
            && module.declaration.parameter(&name).is_some()
        {
            return unknown.help(format!("it is a parameter of {action}; indent it under that"));
        }
        if self.operation(&name, level).is_some() {
            let error = key.error(format!("conflicting action statements: {action}, {name}"));
            return error.help("a task runs one module; start the next task with '- '");
        }
        unknown
    }
}

fn read_meta(name: &Value) -> Result<Meta> {
    let text = name.to_text();
    let found = META_NAMES.iter().find(|(known, _)| *known == text.trim()).map(|(_, meta)| *meta);
    found.ok_or_else(|| {
        name.error(format!("invalid meta action requested: {text}")).suggest(&text, META_NAMES.map(|(name, _)| name))
    })
}

fn read_loop(task: &Map) -> Result<Option<Loop>> {
    let control = match task.get("loop_control").filter(|control| !control.is_null()) {
        Some(control) => expect_map(control, "'loop_control'")?.clone(),
        None => Map::new(),
    };
    if let Some(key) = control.keys().find(|key| !LOOP_CONTROL_KEYS.contains(&&*key.to_text())) {
        let error = key.error(format!("'{key}' is not a valid attribute for a LoopControl"));
        return Err(error.suggest(&key.to_text(), LOOP_CONTROL_KEYS));
    }
    let is_loop = |(key, items): &(&Value, &Value)| {
        key.as_str().is_some_and(|key| key.starts_with("with_") || (key == "loop" && !items.is_null()))
    };
    let mut loops = task.iter().filter(is_loop);
    let Some((key, items)) = loops.next() else { return Ok(None) };
    if let Some((second, _)) = loops.next() {
        return Err(second.error(format!("duplicate loop in task: {second}")).help(format!("it has '{key}' already")));
    }
    let lookup = key.to_text().strip_prefix("with_").map(String::from);
    match &lookup {
        Some(name)
            if !name.contains('.')
                && !lookup_names().any(|known| known == name)
                && !PluginKind::Lookup.has_plugin(name) =>
        {
            let spellings: Vec<_> = lookup_names().map(|known| format!("with_{known}")).collect();
            let error = key.error(format!("'{key}' is not a valid attribute for a Task"));
            Err(error
                .help(format!("there is no lookup '{name}'"))
                .suggest(&key.to_text(), spellings.iter().map(|s| &**s)))
        }
        _ if items.is_null() => Err(key.error(format!("you must specify a value when using {key}"))),
        _ => Ok(Some(Loop { items: items.clone(), lookup, control })),
    }
}

fn read_register(register: &Value) -> Result<Vec<Registration>> {
    let entry = |name: &Value, expression: Option<&Value>| {
        check_variable_name(name).map_err(|error| error.context("Invalid 'register' specified"))?;
        Ok(Registration { name: name.clone(), expression: expression.cloned() })
    };
    match register.as_map() {
        Some(projections) => projections.iter().map(|(name, expression)| entry(name, Some(expression))).collect(),
        None if register.is_null() => Ok(Vec::new()),
        None => Ok(vec![entry(register, None)?]),
    }
}

pub fn check_variable_name(name: &Value) -> Result<()> {
    let is_valid = name.as_str().is_some_and(|text| {
        text.starts_with(|c: char| !c.is_ascii_digit())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !["true", "false", "none", "True", "False", "None", "not"].contains(&text)
    });
    if is_valid {
        return Ok(());
    }
    Err(name
        .error(format!("Invalid variable name {}.", name.repr()))
        .help("a name is ASCII letters, digits and underscores, and does not start with a digit"))
}
