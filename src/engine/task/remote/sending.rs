//! How a call reaches its host: in its turn, or by an answer that was asked for earlier.

use super::{Ran, Remote};
use crate::actions::TaskResult;
use crate::data::{Diagnostic, Result};
use crate::engine::Event;
use crate::engine::task::live::Watcher;
use crate::engine::task::lookahead::Nature;
use crate::modules::Effects;
use crate::playbook::is_command;
use crate::transport::{Activity, Endpoint, Payload, Target, TransportError};
use crate::wire::{Call, Fields, Outcome};

impl Remote<'_, '_> {
    pub(super) fn prepare(&self, module: &str, args: Fields) -> Call {
        let (check, diff, background) = (self.check, self.diff, self.background);
        Call { module: module.into(), args, check, diff, background, ..Call::default() }
    }

    pub(super) async fn send_to(&self, target: Target, call: Call) -> Ran<TaskResult> {
        self.exchange(&target, self.complete(&target, call)?, Vec::new()).await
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
        let looks_ahead = engine.nature(job.task) == Nature::Observing && self.timeout.is_none();
        let sent = self.watch(async |see| engine.connections.call_watched(target, call, payloads, see).await);
        let outcome = match looks_ahead {
            true => futures::future::join(sent, Box::pin(job.look_ahead(target))).await.0,
            false => sent.await,
        };
        self.accept(target, is_real, outcome)
    }

    async fn watch<T>(&self, wait: impl AsyncFnOnce(&dyn Fn(Activity)) -> T) -> T {
        let job = self.job;
        job.engine.emit(Event::HostWorking { task: &job.round.label, host: &job.host_name });
        let watcher = Watcher::new(job);
        let result = wait(&|activity| watcher.see(activity)).await;
        watcher.finish();
        result
    }

    fn accept(&self, target: &Target, is_real: bool, outcome: Result<Outcome, TransportError>) -> Ran<TaskResult> {
        let engine = self.job.engine;
        let may_have_acted = is_real && !outcome.as_ref().is_ok_and(|outcome| !outcome.changed && !outcome.failed);
        if may_have_acted || outcome.as_ref().is_ok_and(|outcome| outcome.disturbed) {
            engine.drop_answers();
        }
        let outcome = outcome?;
        engine.note_answer(target, may_have_acted && engine.nature(self.job.task) == Nature::Observing);
        Ok(outcome.into())
    }

    /// Only a host that runs a command or makes a change counts against `forks`. One that would have to wait for
    /// its turn first asks whether there is anything to change.
    pub(super) async fn call_in_turn(&self, call: Call, payloads: Vec<Payload>) -> Ran<TaskResult> {
        let (engine, effects, target) = (self.job.engine, self.module.declaration.effects, self.target()?);
        let call = self.complete(&target, call)?;
        if let Some(rehearsed) = &self.rehearsed {
            rehearsed.set(Some((target, (call, payloads))));
            return Err(Diagnostic::new("a rehearsal ends at its call").into());
        }
        if let Some(pending) = self.job.take_sent_ahead() {
            self.job.record_sending(true);
            if let Some(outcome) = self.watch(async |see| pending.outcome(see).await).await.transpose() {
                tracing::debug!("{}: {} was sent with its loop", self.job.host_name, call.module);
                return self.accept(&target, !call.check, outcome);
            }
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

    pub(super) async fn take_fork(&self) {
        if self.job.fork.borrow().is_none() {
            let permit = self.job.engine.forks.acquire().await.ok();
            self.job.fork.replace(permit);
        }
    }
}
