//! Running a task's module once: on the controller, or on its host through the connection.

mod background;
mod facade;
mod sending;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::lookahead::Nature;
use super::looping::Job;
use crate::actions::python::{self, Foreign};
use crate::actions::{Action, ActionError, Host, Invocation, TaskResult, Verbosity};
use crate::data::{Diagnostic, Map, Marks, Result, json, secrets};
use crate::engine::dry_run::pending::Footprint;
use crate::engine::{Engine, Verdict};
use crate::modules::Effects;
use crate::playbook::{ForeignModule, Keyword, Module, NativeModule, Task, is_command};
use crate::transport::{Parcel, Target};
use crate::vars::{GATHERED_BY_PLAY, TaskVars};
use crate::wire::Diff;

type Ran<T> = Result<T, ActionError>;

/// A task's module with its arguments rendered, ready to be attempted.
pub(crate) struct Remote<'r, 'j> {
    job: &'r Job<'j>,
    /// The variables to connect with.
    vars: Rc<TaskVars>,
    module: NativeModule,
    action: Option<&'static Action>,
    foreign: Option<&'static ForeignModule>,
    arguments: Map,
    check: bool,
    diff: bool,
    timeout: Option<u64>,
    /// `async`: the seconds that the module may run in the background.
    background: Option<u64>,
    /// In a rehearsal, where the call goes instead of to the host.
    rehearsed: Option<Cell<Option<(Target, Parcel)>>>,
}

impl Engine {
    pub(crate) fn action_of(&self, task: &Task) -> Option<&'static Action> {
        self.action(task.native_module()?)
    }

    pub(crate) fn action(&self, module: NativeModule) -> Option<&'static Action> {
        self.actions.get(module.declaration.name).copied()
    }
}

impl<'r, 'j> Remote<'r, 'j> {
    pub fn new(job: &'r Job<'j>) -> Result<Remote<'r, 'j>> {
        let (engine, keywords) = (job.engine, job.keywords());
        let vars = job.vars.delegate().unwrap_or_else(|| job.vars.clone());
        let module = job.module()?;
        let foreign = if let Module::Foreign(foreign) = module { Some(foreign) } else { None };
        let module = module.interface();
        let action = engine.action(module);
        let positive = |seconds: Option<i64>| {
            seconds.and_then(|seconds| u64::try_from(seconds).ok()).filter(|seconds| *seconds > 0)
        };
        Ok(Remote {
            arguments: job.module_arguments(module, action.and_then(|action| action.conduct.conditions))?,
            check: keywords.bool(Keyword::CheckMode)?.unwrap_or(engine.options.check),
            diff: keywords.bool(Keyword::Diff)?.unwrap_or(engine.options.diff),
            timeout: positive(keywords.int(Keyword::Timeout)?.or(Some(engine.settings().task_timeout as i64))),
            background: positive(keywords.int(Keyword::Async)?),
            rehearsed: None,
            job,
            vars,
            module,
            action,
            foreign,
        })
    }

    /// The call that the job would make on `target`, which is not sent. Nothing if its arguments are not known yet.
    pub async fn rehearse(job: &'r Job<'j>, target: &Target) -> Option<Parcel> {
        let remote = Remote { rehearsed: Some(Cell::default()), ..Remote::new(job).ok()? };
        if remote.timeout.is_some() {
            return None;
        }
        // What fails here is no failure: the task finds that out for itself.
        let _ = remote.invoke().await;
        let (own, parcel) = remote.rehearsed?.take()?;
        (own == *target && !job.vars.reads.include(Marks::WITHHELD)).then_some(parcel)
    }

    /// Fills in the verdict of one attempt.
    pub async fn run(&self, verdict: &mut Verdict) -> Ran<()> {
        let declaration = self.module.declaration;
        verdict.result = TaskResult::default();
        // A command that check mode skips does nothing, but another module may wait or read from afar even then.
        let disturbs = self.job.engine.nature(self.job.task) == Nature::Disturbing
            && !(self.check && is_command(declaration.name));
        let mind_answers = || disturbs.then(|| self.job.engine.drop_answers());
        mind_answers();
        let result = self.run_to_end(&mut verdict.result.fields).await;
        mind_answers();
        verdict.result = result?;
        if self.arguments.values().any(secrets::are_in) && !secrets::are_shown() {
            hide_echoes(&mut verdict.result);
        }
        if self.job.engine.dry_run.is_some()
            && self.action.is_none_or(|action| action.conduct.needs_helper || declaration.effects != Effects::None)
        {
            let footprint = Footprint::new(declaration, &self.arguments, &verdict.result, !self.check);
            let was_left_out = verdict.result.skipped && !footprint.is_guarded;
            verdict.is_placeholder =
                self.check && (was_left_out || (verdict.result.changed && is_command(declaration.name)));
            verdict.footprint = Some(footprint);
        }
        Ok(())
    }

    /// What is known of a run that ends in an error goes into `details`.
    async fn run_to_end(&self, details: &mut Map) -> Ran<TaskResult> {
        self.job.check_reads()?;
        if !self.check && self.module.declaration.effects != Effects::None {
            self.job.refuse_to_act_on_placeholder()?;
        }
        if self.background.is_some() && self.action.is_some_and(|action| !action.conduct.can_run_in_background) {
            let message = format!("This action ({}) does not support async.", self.module.declaration.name);
            return Ok(TaskResult { failed: true, fields: Map::new().with("msg", message), ..TaskResult::default() });
        }
        let mut result = match self.timeout {
            None => self.invoke().await?,
            Some(limit) => {
                // Waiting for a turn is not the task's time.
                self.take_fork().await;
                tokio::time::timeout(Duration::from_secs(limit), self.invoke()).await.map_err(|_| {
                    // No outcome says what it did until then.
                    self.job.engine.drop_answers();
                    details.set("timedout", Map::new().with("period", limit as i64));
                    Diagnostic::new(format!("Timed out after {limit} second(s)."))
                })??
            }
        };
        if self.job.task.action.to_text().ends_with("gather_facts") {
            result.verbosity = Verbosity::Never;
            result.facts.iter_mut().for_each(|facts| facts.set(GATHERED_BY_PLAY, true));
        }
        match self.background {
            Some(limit) if !result.failed && !result.skipped => self.await_job(result, limit).await,
            _ => Ok(result),
        }
    }

    async fn invoke(&self) -> Ran<TaskResult> {
        match (self.foreign, self.action) {
            (Some(module), _) => {
                let task = Foreign {
                    module,
                    action: &self.job.task.action.to_text(),
                    connection: &self.vars.scope(),
                    is_delegated: self.is_delegated(),
                    no_log: self.job.is_no_log(),
                    settings: self.job.engine.settings(),
                    background: self.background,
                };
                Box::pin(python::run(&self.invocation(), &task)).await
            }
            (None, Some(action)) => (action.run)(&self.invocation()).await,
            (None, None) => self.call(self.module.declaration.name, json::to_fields(&self.arguments), Vec::new()).await,
        }
    }

    fn invocation(&self) -> Invocation<'_> {
        Invocation {
            args: self.arguments.clone(),
            check: self.check,
            diff: self.diff,
            templar: self.job.templar(),
            scope: &self.job.scope,
            host: self,
            console: self,
            shared: &self.job.engine.shared,
        }
    }

    fn target(&self) -> Result<Target> {
        if self.is_delegated() { self.job.target_reader(&self.vars).target() } else { self.job.own_target() }
    }

    fn is_delegated(&self) -> bool {
        !Rc::ptr_eq(&self.vars, &self.job.vars)
    }
}

/// A host sends a secret argument back without its mark, and a diff may show the secret that it replaces.
fn hide_echoes(result: &mut TaskResult) {
    result.fields.get_mut("cmd").into_iter().for_each(|command| command.marks |= Marks::SECRET);
    for diff in result.diffs.iter_mut().filter(|diff| matches!(diff, Diff::Text { .. })) {
        *diff = Diff::Note("diff skipped: it holds a secret".into());
    }
}
