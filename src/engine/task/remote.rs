//! Running a task's module once: on the controller, or on its host through the connection.

use std::rc::Rc;
use std::time::Duration;

use futures::future::LocalBoxFuture;

use super::live::Watcher;
use super::lookahead::Nature;
use super::looping::Job;
use crate::actions::python::{self, Foreign};
use crate::actions::{Action, ActionError, Console, Host, Invocation, TaskResult, Verbosity};
use crate::data::{Diagnostic, Map, Marks, Result, json, secrets};
use crate::engine::dry_run::pending::Footprint;
use crate::engine::{AsyncState, Engine, Event, Verdict};
use crate::modules::Effects;
use crate::playbook::{ForeignModule, Keyword, Module, NativeModule, Task, is_command};
use crate::transport::{Activity, Dialer, Endpoint, Payload, RawOutput, Target, TransportError};
use crate::vars::{GATHERED_BY_PLAY, TaskVars};
use crate::wire::{Call, Diff, Fields};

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
    /// Its time has not come: it is only tried, in case the answer still holds when it does.
    is_guess: bool,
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
            is_guess: false,
            job,
            vars,
            module,
            action,
            foreign,
        })
    }

    /// Nothing if the arguments are not known yet, or if the task does not run on `target`.
    pub fn guessing(job: &'r Job<'j>, target: &Target) -> Option<Remote<'r, 'j>> {
        let remote = Remote { is_guess: true, ..Remote::new(job).ok()? };
        (remote.timeout.is_none() && remote.target().ok()? == *target).then_some(remote)
    }

    /// A guess that fails is no failure: the task finds that out for itself.
    pub async fn probe(&self) {
        let _ = self.invoke().await;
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

    /// Polls a background job to its end, unless `poll: 0` leaves it running.
    async fn await_job(&self, started: TaskResult, limit: u64) -> Ran<TaskResult> {
        let interval =
            self.job.keywords().int(Keyword::Poll)?.unwrap_or(self.job.engine.settings().poll_interval as i64);
        let (Ok(interval @ 1..), Some(job)) = (u64::try_from(interval), started.fields.get("ansible_job_id")) else {
            return Ok(started);
        };
        let job = job.to_text();
        let status = |mode: &str| {
            let args = [("jid".into(), (*job).into()), ("mode".into(), mode.into())].into_iter().collect();
            self.send(Call { module: "async_status".into(), args, ..Call::default() }, Vec::new())
        };
        let report = |state| self.job.engine.emit(Event::AsyncJob { host: &self.job.host_name, job: &job, state });
        let mut latest = started.clone();
        for _ in 0..limit.div_ceil(interval) {
            tokio::time::sleep(Duration::from_secs(interval)).await;
            latest = match status("status").await {
                // The job may be restarting the network or sshd.
                Err(ActionError::Transport(TransportError::Unreachable(_))) => continue,
                polled => polled?,
            };
            if latest.failed || latest.fields.get("finished").is_some_and(|finished| finished.is_truthy()) {
                status("cleanup").await?;
                report(if latest.failed { AsyncState::Failed } else { AsyncState::Succeeded });
                return Ok(latest);
            }
            report(AsyncState::Running);
        }
        report(AsyncState::Failed);
        let message = format!("async task did not complete within the requested time - {limit}s");
        let fields = Map::new().with("msg", message).with("async_result", latest.fields);
        Ok(TaskResult { failed: true, fields, ..TaskResult::default() })
    }

    fn target(&self) -> Result<Target> {
        self.job.target_reader(&self.vars).target()
    }

    fn is_delegated(&self) -> bool {
        !Rc::ptr_eq(&self.vars, &self.job.vars)
    }

    fn prepare(&self, module: &str, args: Fields) -> Call {
        let (check, diff, background) = (self.check, self.diff, self.background);
        Call { module: module.into(), args, check, diff, background, ..Call::default() }
    }

    async fn send(&self, call: Call, payloads: Vec<Payload>) -> Ran<TaskResult> {
        self.send_to(self.target()?, call, payloads).await
    }

    async fn send_to(&self, target: Target, call: Call, payloads: Vec<Payload>) -> Ran<TaskResult> {
        self.exchange(&target, self.complete(&target, call)?, payloads).await
    }

    /// Adds what the task's keywords and variables say about any of its calls.
    fn complete(&self, target: &Target, mut call: Call) -> Result<Call> {
        call.environment = self.job.environment()?;
        if let Some(folder) = self.vars.defined("ansible_async_dir") {
            let folder = self.job.templar().render(&folder, &self.vars.scope())?;
            call.environment.extend(folder.map(|folder| ("ANSIBLE_ASYNC_DIR".into(), folder.to_string())));
        }
        if target.endpoint == Endpoint::Local {
            call.directory = Some(self.vars.playbook_dir().to_string_lossy().into());
        }
        call.live = self.job.engine.options.is_watched && !self.job.is_no_log();
        Ok(call)
    }

    async fn exchange(&self, target: &Target, call: Call, payloads: Vec<Payload>) -> Ran<TaskResult> {
        let (job, engine, is_real) = (self.job, self.job.engine, !call.check);
        job.check_reads()?;
        engine.emit(Event::HostWorking { task: &job.round.label, host: &job.host_name });
        let watcher = Watcher::new(job);
        let see = |activity: Activity| watcher.see(activity);
        let sent = engine.connections.call_watched(target, call, payloads, &see);
        let is_observing = engine.nature(job.task) == Nature::Observing;
        let outcome = match is_observing && self.timeout.is_none() {
            true => futures::future::join(sent, Box::pin(job.look_ahead(target))).await.0,
            false => sent.await,
        };
        watcher.finish();
        let may_have_acted = is_real && !outcome.as_ref().is_ok_and(|outcome| !outcome.changed && !outcome.failed);
        if may_have_acted || outcome.as_ref().is_ok_and(|outcome| outcome.disturbed) {
            engine.drop_answers();
        }
        let outcome = outcome?;
        engine.note_answer(target.clone(), is_observing && may_have_acted);
        Ok(outcome.into())
    }

    /// Sends a guess in check mode, with hashes and no content, and keeps an answer that the real call would get too.
    async fn ask_ahead(&self, target: &Target, call: Call) -> Ran<TaskResult> {
        if self.job.vars.reads.include(Marks::WITHHELD) {
            return Ok(TaskResult::default());
        }
        let asked = self.job.engine.epoch();
        let outcome = self.job.engine.connections.call(target, call.to_probe(), Vec::new()).await?;
        if !outcome.failed && !outcome.skipped && (call.check || !outcome.changed) {
            self.job.engine.keep_answer(target, call, outcome, asked);
        }
        Ok(TaskResult::default())
    }

    /// Only a host that runs a command or makes a change counts against `forks`. One that would have to wait for
    /// its turn first asks whether there is anything to change.
    async fn call_in_turn(&self, call: Call, payloads: Vec<Payload>) -> Ran<TaskResult> {
        let (engine, effects, target) = (self.job.engine, self.module.declaration.effects, self.target()?);
        let call = self.complete(&target, call)?;
        if self.is_guess {
            return self.ask_ahead(&target, call).await;
        }
        if let Some(outcome) = engine.take_answer(&target, &call) {
            tracing::debug!("{}: {} was answered ahead", self.job.host_name, call.module);
            return Ok(outcome.into());
        }
        if effects == Effects::None || (effects == Effects::Converges && call.check) {
            return self.exchange(&target, call, payloads).await;
        }
        let must_wait = self.job.fork.borrow().is_none() && engine.forks.available_permits() == 0;
        if effects == Effects::Converges && call.background.is_none() && engine.settings().forks > 1 && must_wait {
            let probe = self.exchange(&target, call.to_probe(), payloads.clone()).await?;
            if !probe.changed && !probe.failed && !probe.skipped {
                return Ok(probe);
            }
        }
        self.take_fork().await;
        self.job.record_sending(!is_command(self.module.declaration.name));
        self.exchange(&target, call, payloads).await
    }

    async fn take_fork(&self) {
        if self.job.fork.borrow().is_none() {
            let permit = self.job.engine.forks.acquire().await.ok();
            self.job.fork.replace(permit);
        }
    }
}

/// A host sends a secret argument back without its mark, and a diff may show the secret that it replaces.
fn hide_echoes(result: &mut TaskResult) {
    result.fields.get_mut("cmd").into_iter().for_each(|command| command.marks |= Marks::SECRET);
    for diff in result.diffs.iter_mut().filter(|diff| matches!(diff, Diff::Text { .. })) {
        *diff = Diff::Note("diff skipped: it holds a secret".into());
    }
}

impl Host for Remote<'_, '_> {
    fn environment(&self) -> Ran<Vec<(String, String)>> {
        Ok(self.job.environment()?)
    }

    fn take_turn(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(self.take_fork())
    }

    fn call<'a>(
        &'a self,
        module: &'a str,
        args: Fields,
        payloads: Vec<Payload>,
    ) -> LocalBoxFuture<'a, Ran<TaskResult>> {
        Box::pin(self.call_in_turn(self.prepare(module, args), payloads))
    }

    fn call_directly<'a>(
        &'a self,
        module: &'a str,
        args: Fields,
        payloads: Vec<Payload>,
    ) -> LocalBoxFuture<'a, Ran<TaskResult>> {
        Box::pin(self.call_in_turn(Call { module: module.into(), args, ..Call::default() }, payloads))
    }

    fn targets(&self) -> Ran<(Target, Option<Target>)> {
        let own = self.job.target_reader(&self.job.vars).target()?;
        Ok((own, self.is_delegated().then(|| self.target()).transpose()?))
    }

    fn call_at<'a>(&'a self, target: Target, module: &'a str, args: Fields) -> LocalBoxFuture<'a, Ran<TaskResult>> {
        Box::pin(async move {
            self.take_fork().await;
            self.send_to(target, self.prepare(module, args), Vec::new()).await
        })
    }

    fn raw<'a>(&'a self, command: &'a str, executable: Option<&'a str>) -> LocalBoxFuture<'a, Ran<RawOutput>> {
        Box::pin(async move {
            self.take_fork().await;
            self.job.record_sending(false);
            Ok(self.job.engine.connections.raw(&self.target()?, command, executable).await?)
        })
    }

    fn dialer(&self) -> Ran<Dialer> {
        Ok(self.job.engine.connections.dialer(self.target()?))
    }

    fn disconnect(&self) -> LocalBoxFuture<'_, Ran<()>> {
        Box::pin(async move {
            self.job.engine.connections.reset(&self.target()?.endpoint).await;
            Ok(())
        })
    }

    fn is_controller(&self) -> Ran<bool> {
        Ok(self.target()?.endpoint == Endpoint::Local)
    }
}

impl Console for Remote<'_, '_> {
    fn task_title(&self) -> &str {
        &self.job.round.label.title
    }

    fn say(&self, text: &str) {
        self.job.engine.emit(Event::Notice(text));
    }

    fn ask(&self, prompt: String, echo: bool) -> LocalBoxFuture<'_, Option<String>> {
        Box::pin(self.job.engine.ask(prompt, echo))
    }
}
