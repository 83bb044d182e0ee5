//! The layers that come with a place in a playbook. They are collected once and serve every host.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::PlayVars;
use crate::data::{Diagnostic, Kind, Map, Result, Value, warn};
use crate::playbook::{Exports, Level, Role, Task, distinct_layers};
use crate::template::{Scope, Templar, find_file, is_template};

/// Each list of layers has the highest first.
pub struct Place {
    pub level: Rc<Level>,
    pub(super) play: Option<Rc<PlayVars>>,
    pub(super) task_directory: Option<&'static Path>,
    pub(super) action: Option<Arc<str>>,
    /// Of dynamic includes and of roles.
    pub(super) parameters: Vec<Arc<Map>>,
    /// Of the task, its blocks and roles.
    pub(super) vars: Vec<Arc<Map>>,
    pub(super) play_vars: Arc<Map>,
    pub(super) defaults: Vec<Arc<Map>>,
    /// These come below `vars` and `defaults`.
    pub(super) exports: Rc<Exports>,
    /// The content of `vars_files`, when no name among them is a template.
    fixed_files: OnceCell<Vec<Arc<Map>>>,
}

impl Place {
    pub fn new(level: &Rc<Level>, play: Option<Rc<PlayVars>>, task: Option<&Task>) -> Place {
        let own = level.role.as_deref();
        let parents = || own.into_iter().flat_map(|role| role.chain().skip(1));
        let of_levels = |only_parameters: bool| {
            level
                .chain()
                .filter(move |level| level.vars_are_parameters || !only_parameters)
                .flat_map(|level| &level.vars)
        };

        let parameters = of_levels(true).chain(own.into_iter().flat_map(Role::chain).map(|role| &role.parameters));
        let vars = of_levels(false)
            .chain(own.into_iter().flat_map(|role| &role.call_vars))
            .chain(own.into_iter().flat_map(Role::with_dependencies).map(|role| &role.vars))
            .chain(parents().flat_map(|role| std::iter::once(&role.vars).chain(&role.call_vars)));
        let defaults = own.into_iter().chain(parents()).chain(own.into_iter().flat_map(Role::with_dependencies));
        Place {
            parameters: distinct_layers(parameters),
            vars: distinct_layers(vars),
            play_vars: level.play.vars.borrow().clone(),
            defaults: distinct_layers(defaults.map(|role| &role.defaults)),
            exports: level.play.exports(),
            level: level.clone(),
            fixed_files: OnceCell::new(),
            play,
            task_directory: task.and_then(Task::directory),
            action: task.map(|task| task.action.to_text()),
        }
    }

    /// The place of another task in the same play.
    pub fn of_sibling(&self, task: &Task) -> Place {
        Place::new(&task.level, self.play.clone(), Some(task))
    }

    /// Gives `add` each layer of `vars_files`, lowest first, so that a name can use what earlier files define.
    pub(super) fn read_files(
        &self,
        templar: &Templar,
        scope: &Scope,
        strict: bool,
        mut add: impl FnMut(&Arc<Map>),
    ) -> Result<()> {
        if let Some(layers) = self.fixed_files.get() {
            layers.iter().for_each(add);
            return Ok(());
        }
        let entries = &self.level.play.vars_files;
        let mut layers = Vec::new();
        for entry in entries {
            match read_first(entry, &self.level.play.directory, templar, scope) {
                Ok(found) => layers.extend(found.into_iter().inspect(&mut add)),
                // The name may depend on a host, or on facts that are still to be gathered.
                Err(error) if error.undefined && !strict => {}
                Err(error) => return Err(error),
            }
        }
        if !entries.iter().flat_map(Value::as_items).any(is_template) {
            self.fixed_files.get_or_init(|| layers);
        }
        Ok(())
    }
}

/// An entry of `vars_files` is a name, or a list of names of which the first that exists counts.
fn read_first(entry: &Value, playbook_dir: &Path, templar: &Templar, scope: &Scope) -> Result<Vec<Arc<Map>>> {
    let beside_playbook: Scope = Rc::new(Map::new().with("playbook_dir", super::magic::path_value(playbook_dir)));
    let mut tried = Vec::new();
    for written in entry.as_items() {
        let name = templar.render(written, scope)?.unwrap_or_default();
        let name = name
            .as_str()
            .ok_or_else(|| written.error(format!("Invalid `vars_files` value of type '{}'.", name.type_name())))?;
        let Ok(path) = find_file("vars", name, &beside_playbook) else {
            tried.push(name.to_owned());
            continue;
        };
        let as_layer = |content: &Value| match &content.kind {
            Kind::Map(vars) => Ok(vars.clone()),
            _ => Err(content.error(format!("{} must hold a dictionary of variables", path.display()))),
        };
        return templar.loader().load(&path)?.as_items().iter().map(as_layer).collect();
    }
    warn(
        Diagnostic::new(format!("the vars file {} was not found, so it sets nothing", tried.join(" or ")))
            .at(entry.origin),
    );
    Ok(Vec::new())
}
