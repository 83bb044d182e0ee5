//! Puts a dry run's forecasts into the plan, with the tasks that a real run might reach from them.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use super::forecast::{DryRun, add_pending};
use super::pending::Title;
use crate::actions::{Effect, included_names};
use crate::data::{Map, Origin, Value, without_warnings};
use crate::engine::play::batch::Batch;
use crate::engine::play::round::{Finished, Round};
use crate::engine::play::walk::Frame;
use crate::engine::task::looping::Job;
use crate::engine::{Forecast, Verdict};
use crate::inventory::HostId;
use crate::modules::Effects;
use crate::playbook::{Inclusion, Operation, Step, Task, visit_tasks};
use crate::template::is_template;

impl Batch<'_> {
    /// `audience` are the hosts that get what the task sets.
    pub fn add_to_plan(&self, round: &Round, finished: &Finished, audience: &[HostId]) {
        let Some(dry_run) = &self.engine.dry_run else { return };
        let (task, verdict, title) = (&round.task, &finished.verdict, Title::from(round.label.title.as_str()));
        let host = self.engine.store.name(finished.host);
        dry_run.plan.borrow_mut().entry(host.clone()).or_default();
        self.revise_doubts(task, verdict, audience);
        let Some(forecast) = firmest_forecast(verdict) else { return };
        if *forecast == Forecast::Change || acts(task) {
            dry_run.add(&host, title.clone(), forecast.clone());
        }
        if verdict.result.failed && !verdict.is_ignored && round.is_rescuable {
            dry_run.with_unknowns(&host, |unknowns| unknowns.rescued = Some((task.origin, title.clone())));
        }
        let Ok(job) = Job::new(self.engine, round, finished.host) else { return };
        let mut outlook = Outlook::new(self, dry_run, finished.host, audience, (task.origin, title));
        without_warnings(|| {
            if verdict.parts().iter().chain([verdict]).any(|part| part.result.skipped && part.forecast.is_some()) {
                outlook.follow_contents(&job, task.fact_names().collect());
            }
            if !verdict.result.changed {
                outlook.follow_notifications(&job);
            }
        });
    }

    /// A real run might not have failed where this one did, and would then go on with the block.
    pub fn add_rest_to_plan(&self, body: &[Step], host: HostId) {
        let Some(dry_run) = &self.engine.dry_run else { return };
        let rescued = dry_run.with_unknowns(&self.engine.store.name(host), |unknowns| unknowns.rescued.take());
        let Some((origin, title)) = rescued else { return };
        let mut tasks = Vec::new();
        visit_tasks(body, &mut |task| tasks.push(task));
        let next = tasks.iter().position(|task| task.origin == origin).map_or(0, |failed| failed + 1);
        let audience = [host];
        let mut outlook = Outlook::new(self, dry_run, host, &audience, (origin, title));
        without_warnings(|| tasks[next..].iter().for_each(|task| outlook.visit(task)));
    }

    /// A variable that is set for certain is no longer in doubt. One that is loaded on the word of a placeholder is.
    fn revise_doubts(&self, task: &Task, verdict: &Verdict, audience: &[HostId]) {
        let store = &self.engine.store;
        for host in audience {
            if !verdict.is_placeholder && !verdict.result.skipped {
                task.variable_names().for_each(|name| store.end_doubt(*host, &name));
            }
            for effect in
                verdict.parts().iter().filter(|part| part.is_placeholder).flat_map(|part| &part.result.effects)
            {
                if let Effect::IncludeVars(vars) = effect {
                    vars.keys().for_each(|name| store.doubt(*host, name.to_text(), task.origin));
                }
            }
        }
    }
}

impl DryRun {
    fn add(&self, host: &Arc<str>, title: Title, forecast: Forecast) {
        let mut plan = self.plan.borrow_mut();
        let entries = plan.entry(host.clone()).or_default();
        if self.with_unknowns(host, |unknowns| unknowns.unreached.remove(&title)) {
            let guess = entries.iter().rposition(|(other, _)| *other == title);
            guess.into_iter().for_each(|index| drop(entries.remove(index)));
        }
        let entry = (title, forecast);
        if entries.last() != Some(&entry) {
            entries.push(entry);
        }
    }

    /// Such a task is listed once, and gives way to its own forecast if the dry run does reach it.
    fn add_unreached(&self, host: &Arc<str>, title: Title, cause: Title) {
        if self.with_unknowns(host, |unknowns| unknowns.unreached.insert(title.clone())) {
            self.plan.borrow_mut().entry(host.clone()).or_default().push((title, Forecast::Undecided(cause)));
        }
    }
}

/// A walk through the handlers and included tasks that hang on one undecided task. It runs none of them.
struct Outlook<'a> {
    batch: &'a Batch<'a>,
    dry_run: &'a DryRun,
    host: HostId,
    audience: &'a [HostId],
    origin: Option<Origin>,
    cause: Title,
    /// Includes and handlers can lead to themselves.
    seen: HashSet<Option<Origin>>,
}

impl<'a> Outlook<'a> {
    fn new(
        batch: &'a Batch<'a>,
        dry_run: &'a DryRun,
        host: HostId,
        audience: &'a [HostId],
        (origin, cause): (Option<Origin>, Title),
    ) -> Outlook<'a> {
        Outlook { batch, dry_run, host, audience, origin, cause, seen: HashSet::new() }
    }

    fn visit(&mut self, task: &Rc<Task>) {
        if !self.seen.insert(task.origin) {
            return;
        }
        let host = self.batch.engine.store.name(self.host);
        let round = self.batch.round(task, self.host, Frame::default()).ok();
        let title: Title =
            round.as_ref().map_or_else(|| task.written_title().into(), |it| it.label.title.as_str().into());
        if acts(task) {
            self.dry_run.add_unreached(&host, title.clone(), self.cause.clone());
        }
        // A handler would run later, so the next tasks would not see its work.
        if !task.is_handler {
            add_pending(self.dry_run.pending.borrow_mut().entry(host).or_default(), &title, task, None);
        }
        if let Some(job) = round.as_ref().and_then(|round| Job::new(self.batch.engine, round, self.host).ok()) {
            self.follow_contents(&job, task.variable_names().collect());
            self.follow_notifications(&job);
        }
    }

    fn follow_notifications(&mut self, job: &Job) {
        for name in job.notifications().unwrap_or_default() {
            self.batch.answering(&name.to_text()).unwrap_or_default().iter().for_each(|it| self.visit(it));
        }
    }

    /// Takes in the tasks that a task would include, and the variables that it would set besides `names`.
    fn follow_contents(&mut self, job: &Job, mut names: Vec<Arc<str>>) {
        let loaded = if job.task.is_include() { self.follow_include(job) } else { loaded_names(job) };
        let is_opaque = loaded.is_none();
        names.extend(loaded.unwrap_or_default());
        let store = &self.batch.engine.store;
        for host in self.audience {
            names.iter().for_each(|name| store.doubt(*host, name.clone(), self.origin));
            if is_opaque {
                self.dry_run.with_unknowns(&store.name(*host), |it| it.opaque_task = Some(self.cause.clone()));
            }
        }
    }

    /// The variables that the include itself brings, unless they or its tasks cannot be told.
    fn follow_include(&mut self, job: &Job) -> Option<Vec<Arc<str>>> {
        let arguments = job.include_arguments().ok()?;
        let is_public = arguments.get("public").is_some_and(Value::is_truthy);
        let inclusion = Inclusion { arguments: arguments.into(), loop_vars: Map::new().into() };
        let shared = &self.batch.play.level.play;
        let before = shared.extent();
        let steps = self.batch.engine.reading(|reader| reader.include(job.task, &inclusion)).ok();
        steps.iter().for_each(|(_, steps)| visit_tasks(steps, &mut |task| self.visit(task)));
        shared.shrink_to(before);
        steps.filter(|_| !is_public).map(|_| Vec::new())
    }
}

/// The variables that a module would set without the task naming them, unless only running it would tell.
fn loaded_names(job: &Job) -> Option<Vec<Arc<str>>> {
    let Some(module) = job.task.native_module() else { return Some(Vec::new()) };
    match module.declaration.name {
        "include_vars" => included_names(&job.module_arguments(module, None).ok()?, job.templar(), &job.scope),
        "set_fact" if job.task.arguments.named.keys().any(is_template) => None,
        name if name.ends_with("_facts") || ["getent", "setup"].contains(&name) => None,
        _ => Some(Vec::new()),
    }
}

/// One item that would change says more of a loop than any that are undecided.
fn firmest_forecast(verdict: &Verdict) -> Option<&Forecast> {
    let forecasts = verdict.parts().iter().chain([verdict]).filter_map(|part| part.forecast.as_ref());
    forecasts.min_by_key(|forecast| matches!(forecast, Forecast::Undecided(_)))
}

/// Tasks that only read or set variables are left out of the plan.
fn acts(task: &Task) -> bool {
    task.native_module().is_none_or(|module| module.declaration.effects != Effects::None)
        && !matches!(task.operation, Operation::Meta(_))
}
