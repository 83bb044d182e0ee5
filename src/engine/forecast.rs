//! The dry run's reasoning: which results are only stand-ins, and which failures a real run would not have.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::looping::Job;
use super::{Status, Verdict};
use crate::actions::{Effect, TaskResult};
use crate::data::{Diagnostic, Map, Marks, Origin};
use crate::modules::{Declaration, Effects};
use crate::playbook::{Keyword, is_command};

/// What a value reads as when only a real run can tell.
const STAND_IN: &str = "(known after apply)";

/// After these, a host may have any file, user or service.
const INSTALLERS: [&str; 7] = ["apt", "dnf", "package", "pip", "git", "unarchive", "synchronize"];

/// How modules and tools say that something is not there, in lower case.
const SIGNS_OF_ABSENCE: [&str; 16] = [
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
    "no package ",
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

/// What an attempt was about.
#[derive(Clone)]
pub(super) struct Footprint {
    pub module: &'static Declaration,
    pub path: Option<Arc<str>>,
    /// The task has `check_mode: false`.
    pub was_real: bool,
}

#[derive(Default)]
pub(super) struct DryRun {
    pub plan: RefCell<Plan>,
    /// By the machine that a task ran on, which `delegate_to` may have chosen.
    pending: RefCell<HashMap<Arc<str>, Pending>>,
    /// The task behind each placeholder, whose origin is that task's.
    titles: RefCell<HashMap<Origin, Arc<str>>>,
    /// Variables that an undecided task would have set.
    unset: RefCell<HashMap<Arc<str>, Arc<str>>>,
    /// Hosts that have passed over a task which could have set anything.
    in_the_dark: RefCell<HashMap<Arc<str>, Arc<str>>>,
    /// Hosts on which Ansible's check run would have stopped.
    beyond: RefCell<HashSet<Arc<str>>>,
}

/// The latest tasks that would have changed a machine.
#[derive(Default)]
struct Pending {
    any: Option<Arc<str>>,
    command: Option<Arc<str>>,
    installer: Option<Arc<str>>,
    paths: HashMap<Arc<str>, Arc<str>>,
}

impl Pending {
    /// A task that would have changed the path or a folder above it.
    fn around(&self, path: Option<&str>) -> Option<Arc<str>> {
        Path::new(path?).ancestors().find_map(|path| self.paths.get(path.to_str()?)).cloned()
    }
}

impl DryRun {
    pub fn add(&self, host: &Arc<str>, title: Arc<str>, forecast: Forecast) {
        let mut plan = self.plan.borrow_mut();
        let entries = plan.entry(host.clone()).or_default();
        let entry = (title, forecast);
        if entries.last() != Some(&entry) {
            entries.push(entry);
        }
    }
}

impl Job<'_> {
    /// Settles what the plan says of a verdict, and turns a failure that a real run would not have into a skip.
    pub fn forecast(&self, verdict: &mut Verdict) {
        let Some(dry_run) = &self.engine.dry_run else { return };
        let machine = verdict.delegate.as_ref().map_or(&self.host_name, |delegate| &delegate.name).clone();
        let mut all_pending = dry_run.pending.borrow_mut();
        let pending = all_pending.entry(machine).or_default();
        // A command that did not run is the source of its own placeholder, whatever else it read.
        let read = self
            .placeholder_source(dry_run)
            .filter(|_| !verdict.is_placeholder)
            .map(|source| source.or(pending.any.clone()).unwrap_or("an earlier command".into()));
        let stops_host = verdict.status() == Status::Failed && !verdict.is_ignored && !self.round.is_rescuable;
        verdict.forecast = match verdict.status() {
            _ if verdict.is_placeholder && (stops_host || !verdict.result.failed) => Some(Forecast::Command),
            Status::Failed if stops_host => {
                self.excuse(verdict, dry_run, pending, read.clone()).map(Forecast::KnownAfterApply)
            }
            Status::Changed => Some(Forecast::Change),
            Status::Skipped | Status::Failed => {
                read.clone().or_else(|| stale_by(verdict, pending)).map(Forecast::Undecided)
            }
            Status::Ok => doubt(verdict, pending, read.clone()).map(Forecast::Undecided),
            Status::Unreachable => None,
        };
        verdict.is_placeholder |= read.is_some() || stale_by(verdict, pending).is_some();
        if stops_host && verdict.forecast.is_some() {
            self.stand_in(verdict);
            dry_run.beyond.borrow_mut().insert(self.host_name.clone());
        }
        if verdict.is_placeholder {
            self.mark_placeholders(verdict, dry_run, read);
        }
        self.note_pending(verdict, pending);
    }

    /// Past the point where Ansible's check run ends, a task with `check_mode: false` must not act on a stand-in.
    pub fn refuse_to_act_on_placeholder(&self) -> Result<(), Diagnostic> {
        match &self.engine.dry_run {
            Some(dry_run) if self.placeholder_source(dry_run).is_some() && !dry_run.beyond.borrow().is_empty() => {
                Err(Diagnostic::new("this task would run for real with values that are known only after apply"))
            }
            _ => Ok(()),
        }
    }

    /// None if this task has read no placeholder; otherwise the task that it came from, if that is known.
    fn placeholder_source(&self, dry_run: &DryRun) -> Option<Option<Arc<str>>> {
        let reads = Some(&self.vars.reads).filter(|reads| reads.include(Marks::PLACEHOLDER))?;
        Some(reads.stand_in().and_then(|origin| dry_run.titles.borrow().get(&origin).cloned()))
    }

    /// The task that a failed one waits for, unless the failure is the user's own mistake.
    fn excuse(
        &self,
        verdict: &Verdict,
        dry_run: &DryRun,
        pending: &Pending,
        read: Option<Arc<str>>,
    ) -> Option<Arc<str>> {
        let Some(error) = &verdict.error else {
            let says_absent = |field: &str| {
                let text =
                    verdict.result.fields.get(field).map(|text| text.to_text().to_lowercase()).unwrap_or_default();
                SIGNS_OF_ABSENCE.iter().any(|sign| text.contains(sign))
            };
            let is_on_host = verdict.footprint.is_some() || verdict.is_transport_failure;
            let path = verdict.footprint.as_ref().and_then(|footprint| footprint.path.as_deref());
            let maker = || {
                pending.around(path).or(pending.installer.clone()).or(pending.command.clone()).or(pending.any.clone())
            };
            let is_missing = is_on_host
                && (["msg", "stderr", "stdout"].into_iter().any(says_absent)
                    || ran_for_real(verdict)
                    || verdict.is_transport_failure);
            return read.or_else(|| maker().filter(|_| is_missing));
        };
        let would_be_set = error.missing_name.as_ref().and_then(|name| dry_run.unset.borrow().get(name).cloned());
        let is_misspelt = error.undefined && error.help.as_ref().is_some_and(|help| help.contains("did you mean"));
        let is_unknown_variable = error.undefined && error.message.ends_with("' is undefined");
        let in_the_dark =
            || dry_run.in_the_dark.borrow().get(&self.host_name).cloned().filter(|_| error.undefined && !is_misspelt);
        would_be_set
            .or_else(in_the_dark)
            .or(read.filter(|_| !is_unknown_variable))
            .or_else(|| stale_by(verdict, pending))
    }

    /// Gives a task that cannot be tried the empty result of a skipped command.
    fn stand_in(&self, verdict: &mut Verdict) {
        let fields = Map::new().with("rc", 0).with("stdout", "").with("stderr", "").with("msg", STAND_IN);
        verdict.result = TaskResult { skipped: true, ..TaskResult::of(fields) };
        let facts: Map = self.task.fact_names().map(|name| (name, STAND_IN)).collect();
        verdict.result.effects.extend((!facts.is_empty()).then_some(Effect::SetFacts { facts, cacheable: false }));
        (verdict.error, verdict.is_placeholder, verdict.is_bare) = (None, true, false);
    }

    fn mark_placeholders(&self, verdict: &mut Verdict, dry_run: &DryRun, source: Option<Arc<str>>) {
        let title = source.unwrap_or_else(|| self.round.label.title.as_str().into());
        dry_run.titles.borrow_mut().extend(self.task.origin.map(|origin| (origin, title.clone())));
        let set = verdict.result.effects.iter_mut().filter_map(|effect| match effect {
            Effect::SetFacts { facts, .. } => Some(facts),
            _ => None,
        });
        for value in set.chain(&mut verdict.result.facts).flat_map(|facts| facts.values_mut()) {
            *value = std::mem::take(value).marked(Marks::PLACEHOLDER).at(self.task.origin);
        }
        if verdict.result.skipped {
            dry_run.unset.borrow_mut().extend(self.task.fact_names().map(|name| (name, title.clone())));
            let module = self.task.native_module().map(|module| module.declaration.name);
            if self.task.is_include()
                || module
                    .is_some_and(|name| name.ends_with("_facts") || ["include_vars", "getent", "setup"].contains(&name))
            {
                dry_run.in_the_dark.borrow_mut().insert(self.host_name.clone(), title);
            }
        }
    }

    fn note_pending(&self, verdict: &Verdict, pending: &mut Pending) {
        let module =
            self.task.native_module().map(|module| module.declaration).filter(|module| module.effects != Effects::None);
        let (Some(module), true, false) = (module, verdict.forecast.is_some(), ran_for_real(verdict)) else { return };
        // A task that found nothing to do adds nothing to what its own doubt rests on.
        if verdict.status() == Status::Ok {
            return;
        }
        let title: Arc<str> = self.round.label.title.as_str().into();
        let only_reads =
            self.task.level.entries(Keyword::ChangedWhen).iter().any(|condition| condition.as_bool() == Some(false));
        if is_command(module.name) && !only_reads {
            pending.command = Some(title.clone());
        }
        if INSTALLERS.contains(&module.name) {
            pending.installer = Some(title.clone());
        }
        let path = verdict.footprint.as_ref().and_then(|footprint| footprint.path.as_deref());
        pending.paths.extend(path.map(|path| (path.trim_end_matches('/').into(), title.clone())));
        pending.any = Some(title);
    }
}

fn ran_for_real(verdict: &Verdict) -> bool {
    verdict.footprint.as_ref().is_some_and(|footprint| footprint.was_real)
}

/// The task that would have changed what a reading task has just read.
fn stale_by(verdict: &Verdict, pending: &Pending) -> Option<Arc<str>> {
    let Footprint { module, path, was_real } = verdict.footprint.as_ref()?;
    if !(*was_real || module.effects == Effects::None) || ["setup", "ping"].contains(&module.name) {
        return None;
    }
    match path {
        Some(path) => pending.around(Some(path)).or(pending.installer.clone()).or(pending.command.clone()),
        None => pending.any.clone(),
    }
}

/// Why a module that found nothing to change might yet change something.
fn doubt(verdict: &Verdict, pending: &Pending, read: Option<Arc<str>>) -> Option<Arc<str>> {
    let Footprint { path, .. } =
        verdict.footprint.as_ref().filter(|footprint| footprint.module.effects != Effects::None)?;
    let found_nothing = verdict.result.fields.get("state").is_some_and(|state| state.as_str() == Some("absent"));
    read.or_else(|| pending.around(path.as_deref()))
        .or(pending.installer.clone())
        .or(pending.command.clone().filter(|_| found_nothing))
}
