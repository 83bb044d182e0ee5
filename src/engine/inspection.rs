//! `runbook inspect` and `runbook explain`: answers that need no connection.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::Engine;
use super::play::preflight::Purpose;
use crate::data::{Diagnostic, Map, Origin, Result, Value};
use crate::inventory::HostId;
use crate::playbook::{
    FREE_FORM, ForeignModule, Home, Inclusion, Level, Module, Operation, PlayShared, Playbook, Step, Task, visit_tasks,
};
use crate::template::is_template;
use crate::vars::{Definition, Place, Subject, TaskVars};

#[derive(Default)]
pub struct Inspection {
    /// How many tasks use each module.
    pub native: BTreeMap<&'static str, usize>,
    /// The same, by name and by where the module comes from.
    pub foreign: BTreeMap<(String, String), usize>,
    /// The filters and tests that run in Python, and where each comes from.
    pub plugins: BTreeMap<String, String>,
    pub problems: Vec<Diagnostic>,
    /// Includes and actions whose names are known only during a run.
    pub unseen: Vec<Origin>,
}

/// A variable as one host sees it, from some task on.
pub struct Explanation {
    /// None for the inventory alone.
    pub from: Option<String>,
    pub value: Option<Result<Value>>,
    /// The first one wins.
    pub definitions: Vec<Definition>,
    /// The tasks that set it as they run.
    pub setters: Vec<(String, Option<Origin>)>,
}

impl Engine {
    pub fn inspect(&self, playbook: &Playbook) -> Inspection {
        let mut inspection = Inspection::default();
        let mut needs_ansible = false;
        for play in &playbook.plays {
            self.assume_answers(play);
            inspection.problems.extend(self.plan_without_hosts(play).err().map(Diagnostic::from));
            let tasks = self.reachable_tasks(&play.sections.concat(), &play.level, &mut inspection);
            for task in tasks {
                inspection.problems.extend(self.check_task(&task, Purpose::Inspecting).err());
                match &task.operation {
                    Operation::Module(Module::Native(module)) => {
                        *inspection.native.entry(module.declaration.name).or_default() += 1
                    }
                    Operation::Module(Module::Foreign(ForeignModule { home: Home::Nowhere, .. })) => {
                        inspection.problems.push(self.catalog.unknown(&task.action));
                    }
                    Operation::Module(Module::Foreign(module)) => {
                        *inspection.foreign.entry((task.action.to_string(), module.home.to_string())).or_default() += 1;
                        needs_ansible |= module.standalone_program().is_none();
                    }
                    Operation::TemplatedModule => inspection.unseen.extend(task.origin),
                    _ => {}
                }
            }
        }
        inspection.plugins = self.catalog.plugins.named();
        if needs_ansible || !inspection.plugins.is_empty() {
            inspection.problems.extend(crate::clients::python::locate().err());
        }
        inspection
    }

    /// Every task once: those written, those that includes with plain names bring, and the handlers of both.
    fn reachable_tasks(&self, steps: &[Step], play: &Level, inspection: &mut Inspection) -> Vec<Rc<Task>> {
        let (mut tasks, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
        let mut add = |tasks: &mut Vec<_>, steps: &[Step]| {
            let handlers: Vec<_> = play.play.handlers.borrow().iter().flatten().cloned().map(Step::Task).collect();
            for steps in [steps, &handlers] {
                visit_tasks(steps, &mut |task| tasks.extend(seen.insert(task.origin).then(|| task.clone())));
            }
        };
        add(&mut tasks, steps);
        while let Some(task) = tasks.get(next).cloned() {
            next += 1;
            let file = task.arguments.free_form.iter().map(|file| (FREE_FORM.into(), file.clone()));
            let arguments: Map = task.arguments.named.clone().into_iter().chain(file).collect();
            if !task.is_include() {
                continue;
            } else if arguments.values().any(is_template) {
                inspection.unseen.extend(task.origin);
                continue;
            }
            match self.reading(|reader| {
                reader.include(&task, &Inclusion { arguments: arguments.into(), loop_vars: Map::new().into() })
            }) {
                Ok((_, included)) => add(&mut tasks, &included),
                Err(error) => inspection.problems.push(error.into()),
            }
        }
        tasks
    }

    /// One explanation for each stretch of the playbook in which other definitions compete.
    pub fn explain(&self, host: HostId, name: &str, playbook: Option<&Playbook>) -> Result<Vec<Explanation>> {
        let mut explanations: Vec<Explanation> = Vec::new();
        for play in playbook.iter().flat_map(|playbook| &playbook.plays) {
            self.assume_answers(play);
            if !self.plan(play).map_err(Diagnostic::from)?.hosts.contains(&host) {
                continue;
            }
            let tasks = self.reachable_tasks(&play.sections.concat(), &play.level, &mut Inspection::default());
            for task in play.gathering.iter().filter_map(Step::as_task).filter(|_| tasks.is_empty()).chain(&tasks) {
                let here = self.explain_at(&task.level, host, name, Some(task.written_title()))?;
                if explanations.last().is_none_or(|last| last.definitions != here.definitions) {
                    explanations.push(here);
                }
                if let Some(last) = explanations.last_mut().filter(|_| task.variable_names().any(|set| *set == *name)) {
                    last.setters.push((task.written_title(), task.origin));
                }
            }
        }
        if explanations.is_empty() {
            let directory = playbook
                .and_then(|playbook| playbook.path.parent())
                .map(Into::into)
                .or(self.settings().playbook_dir.clone());
            let level = Level::root(PlayShared {
                directory: directory.unwrap_or_else(|| crate::data::path::absolute(".")),
                ..PlayShared::default()
            });
            explanations.push(self.explain_at(&Rc::new(level), host, name, None)?);
        }
        Ok(explanations)
    }

    fn explain_at(&self, level: &Rc<Level>, host: HostId, name: &str, from: Option<String>) -> Result<Explanation> {
        let vars = TaskVars::new(&self.store, &Rc::new(Place::new(level, None, None)), Subject::Host(host))?;
        let scope = vars.scope();
        let value = scope.get(name).map(|value| self.templar().render(&value, &scope).map(Option::unwrap_or_default));
        Ok(Explanation { from, value, definitions: vars.definitions(name), setters: Vec::new() })
    }
}
