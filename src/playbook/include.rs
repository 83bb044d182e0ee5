//! `import_*` while loading and `include_*` while running: both put a file's or a role's steps in a task's place.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::reader::{Loaded, expect_map};
use super::steps::block_level;
use super::{FREE_FORM, Level, LoadError, Operation, Reader, Step, Task};
use crate::data::{Diagnostic, Map, Result, Value, path, warn};

const FILE_OPTIONS: [&str; 2] = ["file", "apply"];
const ROLE_OPTIONS: [&str; 11] = [
    "name",
    "role",
    "tasks_from",
    "vars_from",
    "defaults_from",
    "handlers_from",
    "apply",
    "public",
    "allow_duplicates",
    "rolespec_validate",
    "rescuable",
];

/// All that a dynamic include accepts. Other keywords would have nothing to act on.
const INCLUDE_KEYWORDS: &str = "action args collections debugger ignore_errors listen loop loop_control name no_log register run_once tags timeout vars when";

/// What one host asks an include for. Hosts that ask for the same go through it together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Inclusion {
    /// The include's rendered arguments, as a map.
    pub arguments: Value,
    /// The loop's variables, as a map.
    pub loop_vars: Value,
}

/// How a role is asked for by `include_role` or `import_role`.
pub struct RoleRequest<'a> {
    pub options: &'a Map,
    pub is_static: bool,
}

pub(super) fn check_include(task: &Task, written: &Value) -> Result<()> {
    let is_stray = |key: &&Value| {
        let name = key.to_text();
        **key != task.action && !name.starts_with("with_") && !INCLUDE_KEYWORDS.split(' ').any(|known| known == &*name)
    };
    if let Some(key) = written.as_map().and_then(|entries| entries.keys().find(is_stray)) {
        let owner = if matches!(task.operation, Operation::IncludeRole) { "IncludeRole" } else { "TaskInclude" };
        let error = key.error(format!("'{key}' is not a valid attribute for a {owner}"));
        return Err(error.help("to give it to the included tasks, put it under 'apply'"));
    }
    check_options(task)
}

fn check_options(task: &Task) -> Result<()> {
    let is_role = matches!(task.operation, Operation::IncludeRole | Operation::ImportRole);
    let (known, named) = (if is_role { &ROLE_OPTIONS[..] } else { &FILE_OPTIONS }, &task.arguments.named);
    let is_known = |key: &Value| {
        key.as_str()
            .is_some_and(|key| known.contains(&key) && (task.is_include() || !["apply", "rescuable"].contains(&key)))
    };
    if let Some(key) = named.keys().find(|key| !is_known(key)) {
        let error = key.error(format!("Invalid options for {}: {key}", task.action));
        return Err(if known.contains(&&*key.to_text()) {
            error
        } else {
            error.suggest(&key.to_text(), known.iter().copied())
        });
    }
    if let Some(apply) = named.get("apply") {
        block_level(expect_map(apply, "'apply'")?, &task.level)?;
    }
    let missing = match is_role {
        true if !named.contains_key("name") && !named.contains_key("role") => "'name' is a required field for",
        false if task.arguments.free_form.is_none() && named.get("file").is_none_or(|file| !file.is_truthy()) => {
            "No file specified for"
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("{missing} {}", task.action)).at(task.origin))
}

impl Reader<'_> {
    /// The imported steps inherit all of the importing task's keywords.
    pub(super) fn import(&self, task: &Task) -> Loaded<Vec<Step>> {
        check_options(task)?;
        if task.looping.is_some() {
            let dynamic = task.action.to_text().replace("import_", "include_");
            let error = Diagnostic::new(format!("You cannot use loops on '{}' statements.", task.action));
            return Err(error.at(task.origin).help(format!("use '{dynamic}' instead")).into());
        }
        let free_form = task.arguments.free_form.iter().map(|file| (Value::from(FREE_FORM), file));
        let written = task.arguments.named.iter().map(|(key, value)| (key.clone(), value)).chain(free_form);
        let options = written.map(|(key, value)| Ok((key, self.render_early(value, &task.level)?)));
        let options = options.collect::<Result<Map>>()?;
        match task.operation {
            Operation::ImportRole => {
                self.requested_role(&RoleRequest { options: &options, is_static: true }, task, &task.level)
            }
            _ => Ok(self.task_file(task, &options, &task.level)?.1),
        }
    }

    /// The name to report, and the steps. They inherit the include's variables and `apply`, but not its keywords.
    pub fn include(&self, task: &Task, inclusion: &Inclusion) -> Loaded<(String, Vec<Step>)> {
        let options = expect_map(&inclusion.arguments, "an include's arguments")?;
        let mut vars = task.level.vars.as_deref().cloned().unwrap_or_default();
        vars.update(expect_map(&inclusion.loop_vars, "a loop's variables")?);
        let mut level = Rc::new(Level { keywords: Vec::new(), vars: Some(Arc::new(vars)), ..(*task.level).clone() });
        if let Some(apply) = task.arguments.named.get("apply").and_then(Value::as_map) {
            level = Rc::new(block_level(apply, &level)?);
        }
        if matches!(task.operation, Operation::IncludeTasks) {
            let (path, steps) = self.task_file(task, options, &level)?;
            return Ok((path.display().to_string(), steps));
        }
        let request = RoleRequest { options, is_static: false };
        match self.requested_role(&request, task, &level) {
            Err(LoadError::Missing(error)) if request.flag("rescuable") == Some(false) => Err(error.into()),
            steps => Ok((request.name().to_string(), steps?)),
        }
    }

    fn task_file(&self, task: &Task, options: &Map, parent: &Rc<Level>) -> Loaded<(PathBuf, Vec<Step>)> {
        let name = options.get(FREE_FORM).or(options.get("file")).cloned().unwrap_or_default();
        let path =
            find_task_file(task, name.to_text().trim()).map_err(|error| LoadError::Missing(error.at(task.origin)))?;
        let list = self.load(&path)?;
        if !list.is_truthy() && !task.is_include() {
            warn(Diagnostic::new(format!("file {} is empty and had no tasks to include", path.display())));
        }
        let mut level = parent.child();
        level.included_directory = path.parent().map(Into::into);
        let steps = self.steps(&list, &Rc::new(level), task.is_handler)?;
        Ok((path, steps))
    }
}

impl RoleRequest<'_> {
    pub(super) fn name(&self) -> &Value {
        self.options.get("name").or(self.options.get("role")).unwrap_or(&Value::NULL)
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.options.get(name)?.to_bool()
    }
}

fn find_task_file(task: &Task, name: &str) -> Result<PathBuf> {
    let level = &task.level;
    let subfolder = if task.is_handler { "handlers" } else { "tasks" };
    let of_role = level.role.as_ref().map(|role| role.path.join(subfolder));
    let is_own = |folder: &&Path| level.role.as_ref().is_none_or(|role| folder.starts_with(&role.path));
    let mut folders: Vec<PathBuf> = level.included_directories().take_while(is_own).map(Into::into).collect();
    // An include in a role looks in the role's folder first; an import looks beside the importing file first.
    folders.splice(if task.is_include() { 0..0 } else { folders.len()..folders.len() }, of_role);
    folders.extend(level.role.iter().flat_map(|role| [role.path.join("tasks"), role.path.clone()]));
    folders.extend(task.directory().into_iter().chain(level.included_directories()).map(Into::into));
    folders.extend([level.play.directory.clone(), level.play.directory.join(subfolder)]);
    folders.iter().map(|folder| path::within(folder, name)).find(|path| path.is_file()).ok_or_else(|| {
        let expected = path::within(&folders[0], name);
        let error =
            Diagnostic::new(format!("Could not find or access '{}' on the Ansible Controller.", expected.display()));
        super::file::suggest_sibling(error, &expected)
    })
}
