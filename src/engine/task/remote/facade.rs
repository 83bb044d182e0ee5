//! The host and the terminal, as an action sees them.

use futures::future::LocalBoxFuture;

use super::{Ran, Remote};
use crate::actions::{Console, Host, TaskResult};
use crate::engine::Event;
use crate::transport::{Dialer, Endpoint, Payload, RawOutput, Target};
use crate::wire::{Call, Fields};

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
        let own = self.job.own_target()?;
        Ok((own, self.is_delegated().then(|| self.target()).transpose()?))
    }

    fn call_at<'a>(&'a self, target: Target, module: &'a str, args: Fields) -> LocalBoxFuture<'a, Ran<TaskResult>> {
        Box::pin(async move {
            self.take_fork().await;
            self.send_to(target, self.prepare(module, args)).await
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
