//! The dry run's reasoning: which results are only stand-ins, and which failures a real run would not have.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::pending::{Footprint, Pending, Title, message_of};
use crate::actions::{Effect, TaskResult};
use crate::data::{Diagnostic, Map, Marks, Origin};
use crate::engine::task::looping::Job;
use crate::engine::{Status, Verdict};
use crate::modules::Effects;
use crate::playbook::{Keyword, Task};

/// What a value reads as when only a real run can tell.
const STAND_IN: &str = "(known after apply)";

/// The names by which tasks are delegated to the controller.
const CONTROLLER: [&str; 2] = ["localhost", "127.0.0.1"];

/// How actions and lookups say that a file is not on the controller.
const SIGNS_OF_LOCAL_ABSENCE: [&str; 2] = ["Could not find or access", "Unable to access the file"];

const CHECK_MODE_VARIABLE: &str = "ansible_check_mode";

/// How modules and tools say that something is not there, in lower case.
const SIGNS_OF_ABSENCE: &[&str] = &[
    "not found",
    "not exist",
    "doesn't exist",
    "no such ",
    "is absent",
    "is missing",
    "could not find",
    "could not be found",
    "cannot find",
    "failed to find",
    "unable to find",
    "unable to locate",
    "failed to look up",
    "no package",
    "no available",
    "no match for",
    "not satisfiable",
    "must exist",
    "must be an existing",
    "non-existent",
    "unknown user",
    "unable to open",
    "failed to import",
    "has no database",
    "not available",
    "connection refused",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Forecast {
    Change,
    /// A command, or another module that check mode cannot try.
    Command,
    /// It failed only for want of what the named task would have done.
    KnownAfterApply(Arc<str>),
    /// It was skipped or found nothing to do, but that rests on the named task.
    Undecided(Arc<str>),
}

/// For each host, the tasks that a real run would or might act on.
pub type Plan = BTreeMap<Arc<str>, Vec<(Arc<str>, Forecast)>>;

#[derive(Default)]
pub(crate) struct DryRun {
    pub plan: RefCell<Plan>,
    /// By the machine that a task ran on, which `delegate_to` may have chosen.
    pub pending: RefCell<HashMap<Arc<str>, Pending>>,
    pub hosts: RefCell<HashMap<Arc<str>, Unknowns>>,
    /// The task behind each placeholder, by the origin that the placeholder was given.
    pub sources: RefCell<HashMap<Origin, Title>>,
    /// Some host has gone on where Ansible's check run would have stopped.
    is_beyond_ansible: Cell<bool>,
}

/// What a dry run has had to pass over for one host.
#[derive(Default)]
pub(crate) struct Unknowns {
    /// A task that could have set any variable.
    pub opaque_task: Option<Title>,
    /// The latest task whose facts are placeholders, which do not name it when read through `ansible_facts`.
    latest_facts: Option<Title>,
    /// What tasks that would change something have registered. A user who is not yet made has no `uid`.
    partial_results: HashMap<Arc<str>, Title>,
    /// Tasks that are in the plan only because another might lead to them.
    pub unreached: HashSet<Title>,
    /// The task whose doubtful failure has just led to a `rescue`.
    pub rescued: Option<(Option<Origin>, Title)>,
}

impl DryRun {
    pub fn with_unknowns<T>(&self, host: &Arc<str>, work: impl FnOnce(&mut Unknowns) -> T) -> T {
        work(self.hosts.borrow_mut().entry(host.clone()).or_default())
    }
}

impl Job<'_> {
    /// Settles what the plan says of a verdict, and turns a failure that a real run would not have into a skip.
    pub fn forecast(&self, verdict: &mut Verdict) {
        let Some(dry_run) = &self.engine.dry_run else { return };
        let title: Title = self.round.label.title.as_str().into();
        let machine = self.machine_changed(verdict);
        let mut machines = dry_run.pending.borrow_mut();
        let pending = machines.entry(machine.clone()).or_default();
        verdict.footprint.iter().for_each(|footprint| pending.add_refresh(&title, footprint));

        // A command that did not run is the source of its own placeholder, whatever else it read.
        let was_left_out = verdict.is_placeholder;
        let read = self.placeholder_source(dry_run).or_else(|| check_mode_condition(verdict)).filter(|_| !was_left_out);
        let pending = &machines[&machine];
        let outdated = verdict.footprint.as_ref().and_then(|footprint| pending.outdating(footprint)).cloned();
        let rests_on = read.clone().or(outdated.clone());
        let stops_host = verdict.status() == Status::Failed && !verdict.is_ignored && !self.round.is_rescuable;
        let excuse = || match verdict.error.as_ref().filter(|error| error.undefined) {
            Some(error) => self.setter_of_undefined(error, dry_run, read.clone()).or(outdated.clone()),
            None if lacks_local_file(verdict) => read.clone().or_else(|| maker_of_local_file(verdict, &machines)),
            None => read.clone().or_else(|| maker_of_missing(verdict, pending)).or(outdated.clone()),
        };
        verdict.forecast = match verdict.status() {
            _ if was_left_out && (stops_host || !verdict.result.failed) => Some(Forecast::Command),
            Status::Failed if stops_host => excuse().map(Forecast::KnownAfterApply),
            Status::Failed => excuse().map(Forecast::Undecided),
            Status::Changed => Some(Forecast::Change),
            Status::Ok if is_quiet(self.task) => None,
            Status::Ok | Status::Skipped => {
                rests_on.clone().or_else(|| doubt(verdict, pending)).map(Forecast::Undecided)
            }
            Status::Unreachable => None,
        };

        if would_act(verdict) {
            add_pending(machines.entry(machine).or_default(), &title, self.task, verdict.footprint.as_ref());
        }
        verdict.is_placeholder |=
            rests_on.is_some() || verdict.forecast.as_ref().is_some_and(|it| *it != Forecast::Change);
        if stops_host && verdict.forecast.is_some() {
            self.stand_in(verdict);
            dry_run.is_beyond_ansible.set(true);
        }
        if verdict.is_placeholder {
            self.mark_placeholders(verdict, dry_run, read.unwrap_or(title));
        } else if verdict.result.changed {
            let names = self.task.register.iter().map(|registration| (registration.name.to_text(), title.clone()));
            dry_run.with_unknowns(&self.host_name, |unknowns| unknowns.partial_results.extend(names));
        }
    }

    fn machine_changed(&self, verdict: &Verdict) -> Arc<str> {
        if self.task.native_module().is_some_and(|module| module.declaration.name == "fetch") {
            return CONTROLLER[0].into();
        }
        verdict.delegate.as_ref().map_or(&self.host_name, |delegate| &delegate.name).clone()
    }

    /// Past the point where Ansible's check run ends, a task with `check_mode: false` must not act on a stand-in.
    pub fn refuse_to_act_on_placeholder(&self) -> Result<(), Diagnostic> {
        let is_beyond_ansible = self.engine.dry_run.as_ref().is_some_and(|dry_run| dry_run.is_beyond_ansible.get());
        if is_beyond_ansible && self.vars.reads.include(Marks::PLACEHOLDER) {
            return Err(Diagnostic::new("this task would run for real with values that are known only after apply"));
        }
        Ok(())
    }

    /// The task behind a placeholder that this task has read.
    fn placeholder_source(&self, dry_run: &DryRun) -> Option<Title> {
        let reads = Some(&self.vars.reads).filter(|reads| reads.include(Marks::PLACEHOLDER))?;
        let named = reads.stand_in().and_then(|origin| dry_run.sources.borrow().get(&origin).cloned());
        let latest = || dry_run.with_unknowns(&self.host_name, |unknowns| unknowns.latest_facts.clone());
        Some(named.or_else(latest).unwrap_or("an earlier command".into()))
    }

    /// The task that might have defined what is undefined. If there is none, it is the user's own mistake.
    fn setter_of_undefined(&self, error: &Diagnostic, dry_run: &DryRun, read: Option<Title>) -> Option<Title> {
        let is_in_doubt = |name: &Arc<str>| self.engine.store.is_in_doubt(self.host, name);
        dry_run.with_unknowns(&self.host_name, |unknowns| {
            let setter = if error.message.ends_with("' is undefined") {
                // No placeholder explains a whole variable, unless a task that was passed over would have set it.
                read.filter(|_| error.missing_name.as_ref().is_some_and(is_in_doubt))
            } else {
                let mut words = error.origin.map_or("", Origin::line).split(|c: char| !c.is_alphanumeric() && c != '_');
                read.or_else(|| words.find_map(|word| unknowns.partial_results.get(word)).cloned())
            };
            setter.or(unknowns.opaque_task.clone())
        })
    }

    /// Gives a task that cannot be tried the empty result of a skipped command.
    fn stand_in(&self, verdict: &mut Verdict) {
        let fields = Map::new().with("rc", 0).with("stdout", "").with("stderr", "").with("msg", STAND_IN);
        verdict.result = TaskResult { skipped: true, ..TaskResult::of(fields) };
        let facts: Map = self.task.fact_names().map(|name| (name, STAND_IN)).collect();
        verdict.result.effects.extend((!facts.is_empty()).then_some(Effect::SetFacts { facts, cacheable: false }));
        (verdict.error, verdict.is_placeholder, verdict.is_bare) = (None, true, false);
    }

    fn mark_placeholders(&self, verdict: &mut Verdict, dry_run: &DryRun, source: Title) {
        dry_run.sources.borrow_mut().extend(self.task.origin.map(|origin| (origin, source.clone())));
        if verdict.result.facts.is_some() {
            dry_run.with_unknowns(&self.host_name, |unknowns| unknowns.latest_facts = Some(source));
        }
        let set = verdict.result.effects.iter_mut().filter_map(|effect| match effect {
            Effect::SetFacts { facts, .. } => Some(facts),
            _ => None,
        });
        for value in set.chain(&mut verdict.result.facts).flat_map(|facts| facts.values_mut()) {
            *value = std::mem::take(value).marked(Marks::PLACEHOLDER).at(self.task.origin);
        }
    }
}

pub(crate) fn add_pending(pending: &mut Pending, title: &Title, task: &Task, footprint: Option<&Footprint>) {
    // Only an attempt tells which module a templated `action` names.
    let module = footprint.map(|footprint| footprint.module).or(task.native_module().map(|module| module.declaration));
    if let Some(module) = module.filter(|module| module.effects != Effects::None) {
        pending.add(title, module.name, footprint, is_quiet(task));
    }
}

/// It has `changed_when: false`.
fn is_quiet(task: &Task) -> bool {
    task.level.entries(Keyword::ChangedWhen).iter().any(|condition| condition.as_bool() == Some(false))
}

/// A task that found nothing to do adds nothing to what its own doubt rests on.
fn would_act(verdict: &Verdict) -> bool {
    match &verdict.footprint {
        Some(footprint) if footprint.was_real || footprint.is_guarded => false,
        Some(footprint) if footprint.changed => true,
        _ => verdict.forecast.is_some() && verdict.status() != Status::Ok,
    }
}

/// `when: not ansible_check_mode` says nothing of a real run.
fn check_mode_condition(verdict: &Verdict) -> Option<Title> {
    let condition = verdict.result.fields.get("false_condition")?.as_str()?;
    condition.contains(CHECK_MODE_VARIABLE).then(|| CHECK_MODE_VARIABLE.into())
}

/// The task that might have made what a failure on the host says is not there.
fn maker_of_missing(verdict: &Verdict, pending: &Pending) -> Option<Title> {
    let says_absent = ["msg", "stderr", "stdout"].into_iter().any(|field| {
        let text = verdict.result.fields.get(field).map(|text| text.to_text().to_lowercase()).unwrap_or_default();
        SIGNS_OF_ABSENCE.iter().any(|sign| text.contains(sign))
    });
    let is_missing = match &verdict.footprint {
        // A program may say so in any words.
        Some(footprint) => footprint.failed && (says_absent || footprint.was_real),
        None => verdict.is_transport_failure && says_absent,
    };
    is_missing.then(|| pending.maker(verdict.footprint.as_ref()))?.cloned()
}

fn lacks_local_file(verdict: &Verdict) -> bool {
    let message = message_of(&verdict.result);
    SIGNS_OF_LOCAL_ABSENCE.iter().any(|sign| message.contains(sign))
}

fn maker_of_local_file(verdict: &Verdict, machines: &HashMap<Arc<str>, Pending>) -> Option<Title> {
    // The later lines list the folders that were searched.
    let message = message_of(&verdict.result);
    let first_line = message.lines().next()?;
    CONTROLLER.into_iter().find_map(|name| machines.get(name)?.maker_of_named(first_line)).cloned()
}

/// Why a module that found nothing to change, or whose failure `failed_when` forgave, might yet change something.
fn doubt(verdict: &Verdict, pending: &Pending) -> Option<Title> {
    let footprint = verdict.footprint.as_ref()?;
    maker_of_missing(verdict, pending)
        .or_else(|| pending.unsettling(footprint).filter(|_| !footprint.only_reads()).cloned())
}
