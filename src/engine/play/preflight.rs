//! What can be done before the first task: finding mistakes, and starting to connect.

use std::rc::Rc;

use super::batch::Batch;
use crate::clients::python;
use crate::data::{Diagnostic, Result, Value, warn};
use crate::engine::task::target::TargetReader;
use crate::engine::{Abort, Engine};
use crate::inventory::HostId;
use crate::playbook::{
    Block, Keyword, Keywords, LoadError, Meta, Module, NativeModule, Operation, Play, Playbook, Step, Task, visit_tasks,
};
use crate::template::{FileOptions, find_file, is_template};
use crate::transport::Target;
use crate::vars::{Place, Subject, TaskVars};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Running,
    /// It starts no Python, and so takes any module or plugin that exists.
    Checking,
    Inspecting,
}

impl Engine {
    /// A mistake in a task that is sure to run and to stop its host refuses the whole run. In a task that may be
    /// skipped or forgiven it is only a warning, because Ansible runs such a playbook.
    pub(crate) fn find_mistakes(&self, playbooks: &[Playbook], purpose: Purpose) -> Result<(), Abort> {
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            // A play's keywords may depend on prompts, and its hosts on earlier plays.
            let hosts =
                if play.hosts.as_items().iter().any(is_template) { Vec::new() } else { self.hosts_as_written(play) };
            let place = Rc::new(Place::new(&play.level, None, None));
            let reading = if purpose == Purpose::Running { &hosts[..] } else { &[] };
            let folders = std::slice::from_ref(&play.level.play.directory);
            self.store.inventory().expect_layers(reading, folders, self.templar().loader());
            for host in reading {
                TaskVars::new(&self.store, &place, Subject::Host(*host)).map_err(LoadError::from)?;
            }
            let mut is_certain = (purpose == Purpose::Checking || !hosts.is_empty())
                && self.options.start_at_task.is_none()
                && !self.options.step;
            for section in &play.sections {
                let steps = self.selected(section).map_err(LoadError::from)?;
                self.check_steps(&steps, &mut is_certain, false, purpose).map_err(LoadError::from)?;
            }
            for handler in play.level.play.handlers.borrow().iter().flatten() {
                self.check_task(handler, purpose).unwrap_or_else(warn_if_reached);
            }
        }
        Ok(())
    }

    /// `--syntax-check`, which also reads each play's own keywords.
    pub fn check_syntax(&self, playbooks: &[Playbook]) -> Result<(), Abort> {
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            self.assume_answers(play);
            self.plan_without_hosts(play)?;
        }
        self.find_mistakes(playbooks, Purpose::Checking)
    }

    fn hosts_as_written(&self, play: &Play) -> Vec<HostId> {
        let patterns: Vec<_> = play.hosts.as_items().iter().map(Value::to_string).collect();
        crate::data::without_warnings(|| self.store.inventory().select(&patterns).unwrap_or_default())
    }

    /// `is_certain` turns false at a task that may end the play early.
    fn check_steps(&self, steps: &[Step], is_certain: &mut bool, is_sheltered: bool, purpose: Purpose) -> Result<()> {
        for step in steps {
            match step {
                Step::Role(_, steps) => self.check_steps(steps, is_certain, is_sheltered, purpose)?,
                Step::Block(Block { body, rescue, always }) => {
                    self.check_steps(body, is_certain, is_sheltered || !rescue.is_empty(), purpose)?;
                    self.check_steps(rescue, is_certain, true, purpose)?;
                    self.check_steps(always, is_certain, is_sheltered, purpose)?;
                }
                Step::Task(task) => {
                    match self.check_task(task, purpose) {
                        Err(mistake) if *is_certain && !is_sheltered && stops_its_host(task) => return Err(mistake),
                        checked => checked.unwrap_or_else(warn_if_reached),
                    }
                    *is_certain &= !matches!(
                        task.operation,
                        Operation::Meta(Meta::EndBatch | Meta::EndHost | Meta::EndPlay | Meta::EndRole)
                    );
                }
            }
        }
        Ok(())
    }

    pub(crate) fn check_task(&self, task: &Task, purpose: Purpose) -> Result<()> {
        let templar = self.templar();
        task.level
            .chain()
            .flat_map(|level| &level.keywords)
            .try_for_each(|(keyword, value)| keyword.check(value, templar))?;
        task.looping.iter().try_for_each(|looping| templar.check(&looping.items))?;
        let conditions = self.action_of(task).and_then(|action| action.conduct.conditions);
        for (name, value) in task.arguments.named.iter() {
            match conditions {
                Some(conditions) if name.as_str() == Some(conditions) => Keyword::When.check(value, templar)?,
                _ => templar.check(value)?,
            }
        }
        task.arguments.free_form.iter().chain(&task.arguments.template).try_for_each(|text| templar.check(text))?;
        if let Some(module) = task.native_module() {
            self.check_arguments(task, module)?;
        }
        if purpose == Purpose::Running { self.check_python(task) } else { Ok(()) }
    }

    /// Python starts loading now for a task that is sure to need it, while the hosts are being reached.
    fn check_python(&self, task: &Task) -> Result<()> {
        let is_python = matches!(task.operation, Operation::Module(Module::Foreign(module)) if module.standalone_program().is_none());
        let what = match self.catalog.plugins.take_need() {
            _ if is_python => format!("the module '{}'", task.action),
            true => "a plugin in this task".into(),
            false => return Ok(()),
        };
        let start = if is_python { python::start_for_modules } else { python::start };
        let ready = if stops_its_host(task) { start() } else { python::locate().map(drop) };
        ready.map_err(|error| error.context(format!("{what} needs Ansible's Python library")).at(task.action.origin))
    }

    fn check_arguments(&self, task: &Task, module: NativeModule) -> Result<()> {
        let (declaration, arguments) = (module.declaration, &task.arguments);
        if let (Some(words), None) =
            (arguments.free_form.as_ref().filter(|words| !is_template(words)), module.free_form)
        {
            return Err(module.refuse_free_form(words));
        }
        if self.action_of(task).is_some_and(|action| action.conduct.takes_any_parameter) {
            return Ok(());
        }
        // A templated value may turn out to be `omit`.
        let is_unknown =
            |(name, value): &(&Value, &Value)| declaration.parameter(&name.to_text()).is_none() && !is_template(value);
        if let Some((name, _)) = arguments.named.iter().find(is_unknown) {
            let error = name.error(declaration.unsupported([&*name.to_text()]).unwrap_or_default());
            return Err(
                error.suggest(&name.to_text(), declaration.parameters.iter().flat_map(|parameter| parameter.names()))
            );
        }
        if declaration.name == "template" { self.check_template_file(task) } else { Ok(()) }
    }

    /// A file that is not there yet may be made by an earlier task.
    fn check_template_file(&self, task: &Task) -> Result<()> {
        let named = &task.arguments.named;
        let changes_syntax = |name: &Value| name.to_text().ends_with("_string");
        let is_plain = task.arguments.template.is_none() && task.level.values(Keyword::ModuleDefaults).next().is_none();
        let source =
            named.get("src").filter(|source| is_plain && !is_template(source) && !named.keys().any(changes_syntax));
        let Some(source) = source else { return Ok(()) };
        let scope =
            TaskVars::new(&self.store, &Rc::new(Place::new(&task.level, None, Some(task))), Subject::Nobody)?.scope();
        find_file("templates", &source.to_text(), &scope)
            .map_or(Ok(()), |path| self.templar().check_file(&path, &FileOptions::default()))
    }
}

fn stops_its_host(task: &Task) -> bool {
    let is_excused = [Keyword::When, Keyword::IgnoreErrors, Keyword::FailedWhen]
        .iter()
        .any(|keyword| task.level.values(*keyword).next().is_some());
    let may_be_empty =
        task.looping.as_ref().is_some_and(|looping| looping.items.as_list().is_none_or(<[Value]>::is_empty));
    !is_excused && !may_be_empty
}

fn warn_if_reached(mistake: Diagnostic) {
    warn(mistake.context("this task will fail if it runs"));
}

impl Batch<'_> {
    /// Starts logging in to the hosts that some selected task will need, while earlier tasks run.
    pub fn connect_early(&self, hosts: &[HostId], gathering: &[Step], sections: &[Vec<Step>]) {
        let first_in = |steps| self.first_needing_host(steps).map(|task| (task, self.place(task)));
        let (gathering, other) = (first_in(gathering), sections.iter().find_map(|steps| first_in(steps)));
        for host in hosts {
            let first = gathering.as_ref().filter(|_| self.needs_facts(*host)).or(other.as_ref());
            // What cannot be worked out yet is reported by the task itself.
            if let Some(Ok(target)) = first.map(|(task, place)| self.early_target(task, place, *host)) {
                self.engine.connections.prepare(&target);
            }
        }
    }

    fn first_needing_host<'s>(&self, steps: &'s [Step]) -> Option<&'s Rc<Task>> {
        let mut first = None;
        visit_tasks(steps, &mut |task| {
            let is_on_host = matches!(task.operation, Operation::Module(_))
                && self.engine.action_of(task).is_none_or(|action| action.conduct.needs_helper);
            let is_elsewhere = || {
                task.level.values(Keyword::DelegateTo).next().is_some()
                    || task.level.values(Keyword::RunOnce).any(Value::is_truthy)
            };
            first = first.or_else(|| (is_on_host && !is_elsewhere()).then_some(task));
        });
        first
    }

    fn early_target(&self, task: &Task, place: &Rc<Place>, host: HostId) -> Result<Target> {
        let vars = TaskVars::new(&self.engine.store, place, Subject::Host(host))?;
        let keywords = Keywords { level: &task.level, templar: self.engine.templar(), scope: &vars.scope() };
        let reader = TargetReader { engine: self.engine, keywords, vars: &vars, has_rendered: false.into() };
        match task.level.values(Keyword::When).next() {
            // Becoming another user leaves a trace, so it waits for a task that really runs.
            Some(_) => Ok(Target { endpoint: reader.endpoint()?, escalation: None }),
            None => reader.target(),
        }
    }
}
